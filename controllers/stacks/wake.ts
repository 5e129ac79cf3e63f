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
      const timer = setTimeout(this.now, Math.min(ms, 2 ** 31 - 1));
      signal.addEventListener("abort", this.now);
      await new Promise<void>((resolve) => {
        this.#resolve = resolve;
      });
      clearTimeout(timer);
      signal.removeEventListener("abort", this.now);
    }
    this.#isDue = false;
  }
}

/** Resolves after `ms`, or on abort. */
export function sleep(ms: number, signal: AbortSignal): Promise<void> {
  return new Wake().wait(ms, signal);
}
