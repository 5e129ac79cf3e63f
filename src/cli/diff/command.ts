import { childOf } from "../../async/signals.js";
import { toJson } from "../../input/json.js";
import { controllersOf, type Item, Items, unknownName } from "../../manager/items.js";
import { settingsOf } from "../../manager/options.js";
import { explainError } from "../../run/explain/error-text.js";
import { CallEnded } from "../../run/reads/call-reads.js";
import { escapeControls } from "../../telemetry/logger.js";
import { asUsage, type readFlags, UsageError } from "../flags.js";
import { displayAt } from "../terminal.js";
import { previewClusters } from "./clusters.js";
import type { CrdSources } from "./crds.js";
import { Preview } from "./preview.js";
import { formatReport } from "./report/format.js";
import { EXIT_CODES } from "./report/report.js";

export interface DiffOptions extends Pick<CrdSources, "ownCrds" | "loadGenerator"> {
  readonly controller?: string | undefined;
  readonly json?: boolean | undefined;
  readonly allowNetwork?: boolean | undefined;
}

/** `oncrd diff`: prints what the controllers would change. It ends the process, as their timers and sockets may not. */
export async function diff(
  load: () => Promise<Item[]>,
  { options: { webhookService, ...options }, nameOf }: ReturnType<typeof readFlags>,
  { controller, json, allowNetwork, ownCrds, loadGenerator }: DiffOptions,
): Promise<void> {
  // 0 and 1 are answers, so neither an error nor a module's own `process.exit` may end it with one.
  let exitCode: number = EXIT_CODES.incomplete;
  process.on("exit", () => {
    process.exitCode = exitCode;
  });
  const preview = new Preview(asUsage(() => settingsOf(options, nameOf)));
  const print = takeStandardOutput();
  noteStrayErrors(preview);
  if (!allowNetwork) preview.guard.install();
  // As the first process of a container, it would otherwise ignore them.
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => process.exit());
  const over = childOf();
  try {
    const items = new Items(preview.settings.disabled);
    items.add(...(await load()));
    const names = items.all.flatMap(controllersOf).map(({ name }) => name);
    for (const name of preview.settings.disabled) checkName(nameOf("disable"), name, items.names);
    if (controller !== undefined) checkName("--controller", controller, names);
    const isChosen = (name: string): boolean => (controller ?? name) === name;
    const report = await previewClusters(
      { items: items.all, isChosen, webhookService, ownCrds, loadGenerator },
      preview,
      over.signal,
    );
    over.abort("Shutdown");
    await print(json ? `${escapeControls(toJson(report))}\n` : formatReport(report, displayAt(Date.now())));
    exitCode = EXIT_CODES[report.result];
  } finally {
    over.abort("Shutdown");
    // An error is printed before that.
    setImmediate(() => process.stderr.write("", () => process.exit()));
  }
}

function checkName(flag: string, name: string, known: readonly string[]): void {
  if (!known.includes(name)) throw new UsageError(`${flag}: ${unknownName(name, known)}`);
}

/** What the user's code prints goes to standard error, so that the report can be piped. */
function takeStandardOutput(): (text: string) => Promise<unknown> {
  const { stdout, stderr } = process;
  const write = stdout.write.bind(stdout);
  stdout.write = stderr.write.bind(stderr);
  // A reader such as `head` may go early.
  for (const stream of [stdout, stderr]) stream.on("error", () => {});
  return (text) => new Promise((resolve) => write(text, resolve));
}

/** Node would end the process, and so lose the rest of the report. */
function noteStrayErrors({ calls }: Preview): void {
  for (const event of ["uncaughtException", "unhandledRejection"]) {
    process.on(event, (error: unknown) => {
      // Why a call was ended has been noted.
      if ([error, Object(error).cause].some((each) => each instanceof CallEnded)) return;
      calls.note("failed", `nothing handled this error: ${explainError(error).error}`);
    });
  }
}
