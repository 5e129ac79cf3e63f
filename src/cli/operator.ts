import { Command, CommanderError, Option } from "commander";
import type { Crd, crdManifest } from "../definitions/crd/manifest.js";
import type { Item } from "../manager/items.js";
import { escapeControls, messageOf } from "../telemetry/logger.js";
import {
  addFlags,
  DEFAULT_PROBE_URL,
  readFlags,
  repeatable,
  UsageError,
  withExplicitBooleans,
} from "./flags.js";
import { COMMAND_GROUPS, examples } from "./help.js";
import { run } from "./run.js";

const DIFF_FLAGS = [
  "kubeconfig",
  "context",
  "namespace",
  "disable",
  "memberSecretSelector",
  "memberSecretNamespace",
  "webhookService",
  "stuckAfterMs",
  "logLevel",
  "logFormat",
] as const;

/** Where `run` gets what it runs. */
export interface Modules {
  /** The name and help of its argument, if it takes paths. */
  readonly argument?: readonly [name: string, help: string];
  load(paths: readonly string[]): Promise<Item[]>;
  /** The CRDs of a built operator, for `diff`, and for `migrate` with no path. */
  crds?(): Crd[];
  /** Otherwise `diff` makes them with this, which must stay out of a built operator. */
  loadGenerator?(): Promise<typeof crdManifest>;
}

/** A program with no commands yet. Each command that is added inherits these settings. */
export function emptyProgram(): Command {
  const program = new Command("oncrd").exitOverride();
  // At 80 columns the longest flags leave less room than commander needs by default, and it would wrap nothing.
  program.configureHelp({ minWidthToWrap: 20 });
  program.configureOutput({
    // The help comes in two writes. Unlike the bare stream, the console ignores a pipe that `head` has closed.
    writeOut: (text) => console.log(text.replace(/\n$/, "")),
    // An unknown option's value may be a secret, as when a kubeconfig's text is given without quotes.
    outputError: (text, write) => write(text.replace(/(unknown option '[^=]*)=.*'/s, "$1'")),
  });
  return program;
}

/** Adds the commands of a running operator, which `oncrd` and a built `operator.mjs` both have. */
export function addOperatorCommands(program: Command, modules: Modules): Command {
  const path = modules.argument ? " controllers" : "";
  const crds = modules.crds ? "" : " build/crds";

  // All commands but `run` are imported when they are chosen, so that `run` holds none of them in memory.
  program.commandsGroup(COMMAND_GROUPS.release);
  const diffing = addFlags(program.command("diff"), DIFF_FLAGS, {
    stuckAfterMs: ["how long one call, or the first list of a kind, may take", "1m"],
    logLevel: ["show the log on standard error: debug, info, warn or error", "no log"],
    webhookService: [
      "the Service of the CRDs' conversion webhook",
      "the Service that operator.mjs was built for, else the one in the installed CRD",
    ],
  })
    .summary("show what the controllers would change in a cluster")
    .description(
      "Show what the controllers would change in a cluster, and change nothing. The exit status is 0 for no change, 1 for changes, and 2 if the preview is incomplete.",
    )
    .option("--controller <name>", "preview only this controller")
    .option("--json", "print the whole report as JSON")
    .option("--allow-network", "let the code open connections and start processes; effects still do not run")
    .addHelpText(
      "after",
      examples(
        ["Preview this code in the cluster of the context prod", `diff${path} --context prod`],
        ["Get every object and field of one controller", `diff${path} --controller webapp --json`],
      ),
    )
    .action(async (): Promise<void> => {
      const { diff } = await import("./diff/command.js");
      await diff(() => modules.load(diffing.args), readFlags(diffing), {
        ...diffing.opts(),
        ownCrds: modules.crds,
        loadGenerator: modules.loadGenerator,
      });
    });
  if (modules.argument) diffing.argument(...modules.argument);

  addFlags(program.command("migrate"), ["kubeconfig", "context"])
    .description("install or upgrade CRDs, and move their stored objects to the new version")
    .argument(
      modules.crds ? "[path...]" : "<path...>",
      `CRD files, folders of them, or - for standard input${modules.crds ? " (default: this operator's CRDs)" : ""}`,
    )
    .option("--dry-run", "change nothing; print the steps, and whether the pods or migrate come first")
    .option("--accept <id>", "go ahead in spite of this finding; repeatable", repeatable)
    .option("--timeout <duration>", "how long to wait for a conversion webhook or the API server", "2m")
    .addHelpText(
      "after",
      examples(
        ["See the steps, and whether to roll out the pods first", `migrate${crds} --dry-run`],
        ["Take the steps", `migrate${crds}`],
      ),
    )
    .action(async (paths: string[], { dryRun = false, accept = [], timeout }, command: Command) => {
      const options = { ...readFlags(command).options, dryRun, accept, timeout, ownCrds: modules.crds };
      await (await import("./migrate/command.js")).migrate(paths, options);
    });

  program.commandsGroup(COMMAND_GROUPS.run);
  const running = addFlags(program.command("run"))
    .summary("run controllers in a cluster")
    .description(
      "Run controllers until SIGTERM or SIGINT. SIGHUP restarts them in place.\n\nEach flag has a variable: --leader-elect is ONCRD_LEADER_ELECT. Write a duration as 500ms, 30s or 1h30m.",
    )
    .addHelpText(
      "after",
      examples(
        ["Run in the cluster of the current context", `run${path}`],
        ["Watch one namespace, and log each reconcile", `run${path} --namespace prod --log-level debug`],
        ["Run as one of several replicas", `run${path} --leader-elect --leader-election-id my-operator`],
      ),
    )
    .action((): Promise<void> => run(() => modules.load(running.args), readFlags(running)));
  if (modules.argument) running.argument(...modules.argument);

  program
    .command("status")
    .description("show what each controller of a running process is doing, and why")
    .argument("[url]", "its --health-probe-bind-address", DEFAULT_PROBE_URL)
    .option("--watch", "follow it")
    .option("--json", "print the document of /statusz")
    .addOption(
      new Option(
        "--check",
        "exit 1 if anything is failed, stalled, failing, stuck or looping, or after an unhandled rejection, at any replica",
      ).conflicts("watch"),
    )
    .option("--local", "leave the other replicas out")
    .addHelpText(
      "after",
      examples(
        ["Follow the operator on this machine, or behind a port-forward", "status --watch"],
        ["Fail a script if the operator is in trouble", "status http://127.0.0.1:9000 --check"],
      ),
    )
    .action(async (url: string, options) => {
      const interrupted = new AbortController();
      process.once("SIGINT", () => interrupted.abort()).once("SIGTERM", () => interrupted.abort());
      await (await import("./status/command.js")).status(url, options, interrupted.signal);
    });

  program
    .command("explain")
    .description("show why an object was reconciled or was not, what was written, and what comes next")
    .argument("[object]", "NAME or NAMESPACE/NAME; with none, list the objects that have a problem or wait")
    .argument("[url]", `the process's --health-probe-bind-address (default: "${DEFAULT_PROBE_URL}")`)
    .option("--controller <name>", "ask only this controller")
    .option("--instance <crd>", "ask only the instance for this CRD")
    .option("--cluster <name>", "ask only in this member cluster")
    .option("--json", "print the document of /statusz/objects")
    .addHelpText(
      "after",
      examples(
        ["List the objects that have a problem or wait", "explain"],
        ["Show what happened to the object shop in the namespace prod", "explain prod/shop"],
      ),
    )
    .action(async (object: string | undefined, url: string | undefined, options) =>
      (await import("./explain/command.js")).explain(object, url, options),
    );

  return program.helpCommand("help [command]", "show a command's flags and examples");
}

/** Runs the command that `argv` names, and sets the exit status. */
export async function execute(program: Command, argv: readonly string[]): Promise<void> {
  try {
    await program.parseAsync(withExplicitBooleans(argv));
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : 2;
    } else {
      // These are what a fault of our own looks like, and only for such a fault is a stack of use.
      const isBug = error instanceof TypeError || error instanceof ReferenceError;
      console.error(
        `error: ${isBug ? error.stack : messageOf(error).split("\n").map(escapeControls).join("\n")}`,
      );
      process.exitCode = error instanceof UsageError ? 2 : 1;
    }
  }
}
