import { childOf, onAbort, release } from "./signals.js";
import { sleep } from "./time.js";

/** Lets a loop sleep until something happens. A call made while the loop is busy is not lost. */
export class Wake {
  #woken = childOf();

  readonly now = (): void => release(this.#woken);

  /** Resolves at `now`, after `ms`, or on abort. */
  async wait(ms: number, signal: AbortSignal): Promise<void> {
    const stopListening = onAbort(signal, this.now);
    await sleep(ms, this.#woken.signal);
    stopListening();
    this.#woken = childOf();
  }
}
