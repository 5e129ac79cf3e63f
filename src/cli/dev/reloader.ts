import { childOf, release, unlessAborted } from "../../async/signals.js";
import { after } from "../../async/time.js";
import { type Logger, messageOf } from "../../telemetry/logger.js";
import type { Installer } from "./installer.js";
import type { Failed, Load } from "./messages.js";
import { OperatorProcess } from "./operator-process.js";
import { describePlace, placeOf } from "./place.js";
import { type Paths, type Sources, scan, untilChanged } from "./sources.js";

/** How long a save waits for the calls and the `onStop` of the version before it, unless a flag says. */
const GRACE_MS = 500;
const SLOW_LOAD_MS = 10_000;

export interface ReloaderOptions {
  readonly given: Paths;
  readonly load: Load;
  readonly env: NodeJS.ProcessEnv;
  readonly installer: Installer;
  readonly log: Logger;
  /** Printed once the first load is over, so that whoever follows it finds the CRDs and webhooks in place. */
  readonly banner: string;
}

/** Runs the last version of the modules that has loaded, and whose CRDs the server has taken. */
export class Reloader {
  readonly #options: ReloaderOptions;
  #running: OperatorProcess | undefined;
  /** Started ahead, since that takes longer than all else that a save needs. */
  #spare: OperatorProcess | undefined;

  constructor(options: ReloaderOptions) {
    this.#options = options;
  }

  async run(signal: AbortSignal): Promise<void> {
    const { given, env, banner } = this.#options;
    let isAnnounced = false;
    try {
      while (!signal.aborted) {
        const began = performance.now();
        const sources = await scan(given);
        const outdated = childOf(signal);
        const changed = untilChanged(given, sources, signal).finally(() => release(outdated));
        const failure = await this.#reload(began, outdated.signal).catch(
          (error): Failed => ({ type: "failed", message: messageOf(error) }),
        );
        if (!outdated.signal.aborted) {
          if (failure) this.#report(failure, sources);
          if (!isAnnounced) console.log(banner);
          isAnnounced = true;
        }
        if (!signal.aborted) this.#spare ??= new OperatorProcess(env);
        await changed;
      }
    } finally {
      await Promise.all([this.#spare?.stop(0), this.#stopRunning()]);
    }
  }

  async #reload(began: number, outdated: AbortSignal): Promise<Failed | undefined> {
    const { log } = this.#options;
    const hadOne = this.#running !== undefined;
    let failure = await this.#replace(outdated);
    if (failure?.portTaken && hadOne && !outdated.aborted) {
      await this.#stopRunning();
      failure = await this.#replace(outdated);
    }
    if (!failure && !outdated.aborted) log.info("loaded", { ms: Math.round(performance.now() - began) });
    return failure;
  }

  /** The running version is left alone until nothing but the start of the next can fail. */
  async #replace(outdated: AbortSignal): Promise<Failed | undefined> {
    const { load, env, installer, log } = this.#options;
    const next = this.#spare ?? new OperatorProcess(env);
    this.#spare = undefined;
    try {
      const cancel = after(SLOW_LOAD_MS, () =>
        log.warn("still loading. Does a module await something that never comes?"),
      );
      const loaded = await unlessAborted(next.ask(load, "loaded"), outdated).finally(cancel);
      if (loaded?.type !== "loaded") return loaded;
      for (const crd of await installer.install(loaded, outdated)) log.info("installed", { crd });

      await this.#stopRunning();
      await installer.register(loaded.configurations);
      this.#running = next;
      const answer = await unlessAborted(next.ask({ type: "start" }, "running"), outdated);
      if (answer?.type === "failed") {
        this.#running = undefined;
        return answer;
      }
      void next.ended.then((failure) => {
        if (this.#running !== next) return;
        this.#running = undefined;
        this.#report(failure);
      });
      return undefined;
    } finally {
      if (this.#running !== next) await next.stop(0);
    }
  }

  async #stopRunning(): Promise<void> {
    const { load, log } = this.#options;
    const graceMs = load.options.gracefulShutdownTimeoutMs ?? GRACE_MS;
    const running = this.#running;
    this.#running = undefined;
    if ((await running?.stop(graceMs))?.wasKilled)
      log.warn(
        `cut short the work that was left after ${graceMs} ms. --graceful-shutdown-timeout allows more.`,
      );
  }

  #report(failure: Failed, sources?: Sources): void {
    const { log } = this.#options;
    const place = sources && placeOf(failure, sources);
    log.error(failure.message, place && describePlace(place));
    log.warn(this.#running ? "the last good version keeps running" : "nothing runs until the next save");
  }
}
