import { onAbort } from "../../src/async/signals.js";
import { after } from "../../src/async/time.js";

/** Lets a loop sleep until something happens. A call made while the loop is busy is not lost. */
export class Wake {
  #isDue = false;
  #resolve: (() => void) | undefined;

  readonly now = (): void => {
    this.#isDue = true;
    this.#resolve?.();
  };

  /** Resolves at `now`, after `ms`, or on abort. */
  async wait(ms: number, signal: AbortSignal): Promise<void> {
    if (!this.#isDue && !signal.aborted) {
      const cancel = after(ms, this.now);
      const stopListening = onAbort(signal, this.now);
      await new Promise<void>((resolve) => {
        this.#resolve = resolve;
      });
      cancel();
      stopListening();
    }
    this.#isDue = false;
  }
}
