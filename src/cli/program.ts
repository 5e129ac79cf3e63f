import { createRequire } from "node:module";
import type { Command } from "commander";
import { checkNamespaces, type ManagerOptions } from "../manager/options.js";
import { addFlags, asUsage, readFlags, repeatable } from "./flags.js";
import { COMMAND_GROUPS, examples } from "./help.js";
import { loadItems } from "./load.js";
import { addOperatorCommands, emptyProgram } from "./operator.js";

const { version, description } = createRequire(import.meta.url)("oncrd/package.json");
const PATHS = ["<path...>", "modules, or folders of them, that export controllers"] as const;
/** The flags of `run` that change which rights it needs. */
const RIGHTS_FLAGS = [
  "namespace",
  "disable",
  "leaderElect",
  "leaderElectionId",
  "memberSecretSelector",
  "memberSecretNamespace",
] as const;

function rightsOptions(command: Command): ManagerOptions & Record<"namespace" | "disable", string[]> {
  const { options, nameOf } = readFlags(command);
  asUsage(() => checkNamespaces(options, nameOf));
  return { ...options, namespace: [options.namespace ?? []].flat(), disable: [options.disable ?? []].flat() };
}

export const program: Command = emptyProgram()
  .description(description)
  .version(version)
  .addHelpText(
    "after",
    examples(["Begin a project", "init my-operator"], ["See a command's flags and examples", "run --help"]),
  );

// Each tool is imported when it is chosen, so that `run` holds none of them in memory.
program.commandsGroup(COMMAND_GROUPS.write);
program
  .command("init")
  .description("write a small project: a CRD, a controller, a test, a Dockerfile and chart values")
  .argument("<dir>", "where to write it; no file is overwritten")
  .addHelpText("after", examples(["Begin a project in the folder my-operator", "init my-operator"]))
  .action(async (directory: string) => (await import("./init/command.js")).init(directory));

addFlags(
  program.command("dev"),
  [
    "namespace",
    "disable",
    "healthProbeBindAddress",
    "metricsBindAddress",
    "gracefulShutdownTimeoutMs",
    "maxRetries",
    "resyncPeriodMs",
    "stuckAfterMs",
    "tracing",
    "logLevel",
    "logFormat",
  ],
  {
    logFormat: ["text or json", "text"],
    gracefulShutdownTimeoutMs: ["the limit on every stop", "500ms at a save or at Ctrl-C, else 30s"],
    healthProbeBindAddress: [
      "serves the status page; 0 is off",
      "127.0.0.1:8081, or a free port if that is taken",
    ],
  },
)
  .description(
    "run controllers in a throwaway cluster, with their CRDs and webhooks, and reload on each save",
  )
  .argument(...PATHS)
  .option("--crds <path>", "also install the CRDs of this file or folder; repeatable", repeatable)
  .option("--inspect", "let a debugger attach to the controllers, on 127.0.0.1:9229")
  .option("--inspect-port <port>", "the same, on this port", Number)
  .addHelpText(
    "after",
    examples(
      ["Run the modules in the folder controllers", "dev controllers"],
      ["Also install CRDs that others have written", "dev controllers --crds vendor/crds"],
    ),
  )
  .action(async (paths: string[], { crds = [], inspect, inspectPort }, command: Command) => {
    const { dev } = await import("./dev/command.js");
    await dev({ paths, crds }, readFlags(command).options, inspectPort ?? (inspect ? 9229 : undefined));
  });

addFlags(program.command("types"), ["kubeconfig", "context"])
  .description("write TypeScript types and resource constants for CRDs")
  .argument("<source...>", "CRD files, folders of them, or names of installed CRDs")
  .option("--out <file>", "the module to write (default: standard output)")
  .addHelpText(
    "after",
    examples(
      ["From CRD files", "types vendor/crds --out kinds.ts"],
      [
        "From a CRD that is installed in the current cluster",
        "types certificates.cert-manager.io --out kinds.ts",
      ],
    ),
  )
  .action(async (sources: string[], { out }, command: Command) =>
    (await import("./types/command.js")).types(sources, { ...readFlags(command).options, out }),
  );

program
  .command("crds")
  .description("print the CRDs that modules define or use through defineCRD")
  .argument("<path...>", "modules, or folders of them")
  .option("--out <dir>", "write a file for each instead")
  .option(
    "--check <old>",
    "exit 1 if a change against these CRD files would lose or refuse stored data; repeatable",
    repeatable,
  )
  .option("--accept <id>", "go ahead in spite of this finding; repeatable", repeatable)
  .option("--webhook-service <namespace/name>", "the operator's Service, for a CRD with up and down")
  .addHelpText(
    "after",
    examples(
      ["Write a file for each CRD", "crds controllers --out crds"],
      ["Check a change against the CRDs of the last release", "crds controllers --check released/crds"],
    ),
  )
  .action(async (paths: string[], options) => (await import("./crds/command.js")).crds(paths, options));

program.commandsGroup(COMMAND_GROUPS.release);
addFlags(program.command("build"), RIGHTS_FLAGS, {
  leaderElect: ["set leaderElection.enabled to true in the values", "the chart's value, which is true"],
  leaderElectionId: ["with --leader-elect, set leaderElection.id in the values", "the release's name"],
})
  .description("write one file that runs the controllers, the chart's values for it, and their CRDs")
  .argument(...PATHS)
  .option("--out <dir>", "where to write them", "build")
  .option("--external <name>", "leave this package out of the file; repeatable", repeatable)
  .option("--accept <id>", "go ahead in spite of this finding; repeatable", repeatable)
  .option("--webhook-service <namespace/name>", "the operator's Service, for a CRD with up and down")
  .addHelpText(
    "after",
    examples(
      ["Write build/operator.mjs, build/values.yaml and build/crds", "build controllers"],
      ["Build with rights in one namespace only", "build controllers --namespace prod"],
    ),
  )
  .action(async (paths: string[], { out, external = [], accept = [], webhookService }, command: Command) => {
    const options = { ...rightsOptions(command), out, external, accept, webhookService };
    await (await import("./build/command.js")).build(paths, options);
  });

addFlags(
  program.command("rbac"),
  [...RIGHTS_FLAGS, "leaderElectionNamespace", "webhookCertSecret", "webhookService"],
  {
    namespace: ["print a Role for this namespace; repeatable, up to 500", "all"],
    leaderElect: ["also print the Role for leader election", "false"],
    leaderElectionId: ["the Lease that this Role covers", "every Lease"],
    webhookCertSecret: ["also print the roles for keeping a webhook certificate in this Secret"],
    webhookService: ["the Service that the certificate is for; required with --webhook-cert-secret"],
  },
)
  .description("print the least rights that controllers need, with no cluster")
  .argument(...PATHS)
  .option("--name <name>", 'the name of the roles (default: "oncrd")')
  .option("--rules", "print the bare rules, as values for the chart")
  .option("--members", "print what is needed inside a member cluster")
  .addHelpText(
    "after",
    examples(
      ["Print roles to apply with kubectl", "rbac controllers --name my-operator"],
      ["Print the same rights as values for the chart", "rbac controllers --rules"],
    ),
  )
  .action(async (paths: string[], { name, rules, members }, command: Command) => {
    const options = { ...rightsOptions(command), name, rules, members };
    await (await import("./rbac/command.js")).rbac(paths, options);
  });

addOperatorCommands(program, {
  argument: PATHS,
  load: loadItems,
  loadGenerator: async () => (await import("../definitions/crd/manifest.js")).crdManifest,
});
