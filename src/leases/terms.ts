import { childOf } from "../async/signals.js";
import { after } from "../async/time.js";
import type { Term } from "../run/lifetime.js";

interface Present extends Term {
  readonly end: AbortController;
  until: number;
  cancelTimer(): void;
}

export interface TermListener {
  began(): void;
  /** Called before the signal of a term that is lost fires. `cause` is unset if it has run out. */
  lost(cause: string | undefined): void;
  ended(): void;
}

/** One term after another, each lasting for as long as it is extended in time, by the monotonic clock. */
export class Terms {
  readonly #listener: TermListener;
  #present: Present | undefined;

  constructor(listener: TermListener) {
    this.#listener = listener;
  }

  get present(): Term | undefined {
    return this.#present;
  }

  /** `until` is a time of `performance.now()`. */
  extend(until: number): void {
    // A process that was frozen can get here before its timer has fired.
    this.#endIfOver();
    if (performance.now() > until) return;
    const isNew = !this.#present;
    const term = this.#present ?? this.#begin();
    this.#present = term;
    term.cancelTimer();
    term.until = Math.max(term.until, until);
    term.cancelTimer = after(term.until - performance.now(), () => this.end("LeaseLost"));
    if (isNew) this.#listener.began();
  }

  end(reason: "LeaseLost" | "Shutdown", cause?: string): void {
    const term = this.#present;
    if (!term) return;
    this.#present = undefined;
    term.cancelTimer();
    if (reason === "LeaseLost") this.#listener.lost(cause);
    term.end.abort(reason);
    this.#listener.ended();
  }

  #endIfOver(): void {
    if (this.#present && performance.now() > this.#present.until) this.end("LeaseLost");
  }

  #begin(): Present {
    const end = childOf();
    const check = (): void => {
      // Prevents: a write after the deadline.
      this.#endIfOver();
      if (end.signal.aborted)
        throw new Error("the request was refused: this replica no longer holds the lease");
    };
    return { end, ended: end.signal, check, until: 0, cancelTimer() {} };
  }
}
