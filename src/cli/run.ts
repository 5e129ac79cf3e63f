import { childOf, unlessAborted } from "../async/signals.js";
import { type Item, namesOf, unknownName } from "../manager/items.js";
import { settingsOf } from "../manager/options.js";
import { createLog } from "../telemetry/create-log.js";
import { asUsage, type readFlags, UsageError } from "./flags.js";
import { ProcessManager } from "./process-manager.js";
import { catchStrayErrors } from "./stray-errors.js";

/** How long the process is given to end by itself, once everything of ours has stopped. */
const LINGER_MS = 1000;

/** `oncrd run`. Only commands touch the process's signals. */
export async function run(
  load: () => Promise<Item[]>,
  { options, nameOf }: ReturnType<typeof readFlags>,
): Promise<void> {
  const { disabled } = asUsage(() => settingsOf(options, nameOf));
  const log = createLog(options);
  const strays = catchStrayErrors(log);
  const signalled = new AbortController();
  const shutdown = childOf(signalled.signal, strays.uncaught);
  let manager: ProcessManager | undefined;

  for (const signal of ["SIGTERM", "SIGINT"] as const) {
    process.on(signal, () => {
      if (!signalled.signal.aborted) return signalled.abort(signal);
      log.error("exiting at once on a second signal", { signal });
      process.exit(1);
    });
  }
  process.on("SIGHUP", () => {
    if (!manager || shutdown.signal.aborted) return;
    log.info("restarting", { signal: "SIGHUP" });
    manager.restart();
  });

  try {
    const controllers = await unlessAborted(load(), shutdown.signal);
    if (!controllers) return strays.uncaught.throwIfAborted();
    const names = controllers.flatMap(namesOf);
    const stray = [...disabled].find((name) => !names.includes(name));
    if (stray)
      throw new UsageError(
        `${nameOf("disable")}: ${unknownName(stray, names)} Correct the name, or leave it out.`,
      );
    manager = new ProcessManager({ ...options, controllers }, strays);
    await manager.run(shutdown.signal);
    strays.uncaught.throwIfAborted();
  } finally {
    setTimeout(() => {
      if (!process.exitCode)
        log.warn("exiting although handles are still open", { handles: process.getActiveResourcesInfo() });
      process.exit();
    }, LINGER_MS).unref();
  }
}
