import { onAbort } from "./signals.js";

/** Each is known by its signal. */
interface Callers {
  readonly inside: Set<AbortSignal>;
  readonly waiting: Map<AbortSignal, () => void>;
}

/** Lets a limited number of callers in at once under each key, in the order in which they came. */
export class Slots {
  readonly #limit: number;
  /** A key is here only while it has callers. */
  readonly #callers = new Map<string, Callers>();

  constructor(limit: number) {
    this.#limit = limit;
  }

  /**
   * The caller keeps its slot until `until` fires. If none is free, this returns a promise, which resolves once
   * the caller has one or `until` has fired.
   */
  take(until: AbortSignal, key = ""): Promise<void> | undefined {
    const callers: Callers = this.#callers.get(key) ?? { inside: new Set(), waiting: new Map() };
    const { inside, waiting } = callers;
    this.#callers.set(key, callers);
    const isFree = inside.size < this.#limit;
    if (isFree) inside.add(until);
    const wait = isFree ? undefined : new Promise<void>((resolve) => waiting.set(until, resolve));
    const endWait = (caller: AbortSignal): void => {
      waiting.get(caller)?.();
      waiting.delete(caller);
    };
    onAbort(until, () => {
      endWait(until);
      const [next] = waiting.keys();
      if (inside.delete(until) && next) {
        inside.add(next);
        endWait(next);
      }
      if (inside.size === 0) this.#callers.delete(key);
    });
    return wait;
  }
}
