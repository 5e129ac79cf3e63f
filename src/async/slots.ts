import { onAbort } from "./signals.js";

/** Lets a limited number of callers in at once under each key, in the order in which they came. */
export class Slots {
  readonly #limit: number;
  /**
   * The callers of each key that has any, by their signals. The first of them have the slots, and each of the
   * others has the function that ends its wait.
   */
  readonly #callers = new Map<string, Map<AbortSignal, (() => void) | undefined>>();

  constructor(limit: number) {
    this.#limit = limit;
  }

  /**
   * The caller keeps its slot until `until` fires. If none is free, this returns a promise, which resolves once
   * the caller has one or `until` has fired.
   */
  take(until: AbortSignal, key = ""): Promise<void> | undefined {
    const callers = this.#callers.get(key) ?? new Map<AbortSignal, (() => void) | undefined>();
    this.#callers.set(key, callers.set(until, undefined));
    const wait =
      callers.size > this.#limit ? new Promise<void>((resolve) => callers.set(until, resolve)) : undefined;
    onAbort(until, () => {
      callers.get(until)?.();
      callers.delete(until);
      let slots = this.#limit;
      for (const endWait of callers.values()) {
        if (slots-- === 0) break;
        endWait?.();
      }
      if (callers.size === 0) this.#callers.delete(key);
    });
    return wait;
  }
}
