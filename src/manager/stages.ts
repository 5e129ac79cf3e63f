import { childOf } from "../async/signals.js";
import type { Logger } from "../telemetry/logger.js";

/** Long-lived parts that are stopped in the reverse of the order in which they were added. */
export class Stages {
  readonly #stages: { name: string; stop: AbortController; ended: Promise<void> }[] = [];
  readonly #log: Logger;
  readonly #onFatal: (error: unknown) => void;

  constructor(log: Logger, onFatal: (error: unknown) => void) {
    this.#log = log;
    this.#onFatal = onFatal;
  }

  /** If `run` rejects, that is fatal. */
  add(name: string, run: (signal: AbortSignal) => Promise<unknown>): void {
    const stop = childOf();
    this.#stages.push({ name, stop, ended: run(stop.signal).then(() => {}, this.#onFatal) });
  }

  /** For a stage that the next must wait for: resolves once it is up, and rejects if it cannot start. */
  async addServer(
    name: string,
    start: (signal: AbortSignal) => Promise<{ closed: Promise<void> }>,
  ): Promise<void> {
    let started: Promise<{ closed: Promise<void> }> | undefined;
    this.add(name, async (signal) => {
      started = start(signal);
      await (await started).closed;
    });
    await started;
  }

  async stop(): Promise<void> {
    for (const { name, stop, ended } of this.#stages.toReversed()) {
      stop.abort("Shutdown");
      await ended;
      this.#log.debug("a stage has stopped", { stage: name });
    }
  }
}
