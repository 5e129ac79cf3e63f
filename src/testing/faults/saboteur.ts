import { setTimeout as sleep } from "node:timers/promises";
import { joined } from "../../cli/wording/text.js";
import type { Effect, Interceptor, Write } from "../../run/interceptor.js";
import type { Fault } from "./fault.js";
import { NOT_COMPARED } from "./inventory.js";
import type { Action } from "./journal.js";

/** The part of an answer that names an object. That of a deletion may be a Status. */
interface Answer {
  readonly metadata?: { readonly uid?: string };
  readonly details?: { readonly uid?: string };
}

/** Notes an action, and returns the fault that is to follow it, if any. */
export type OnAction = (action: Action) => Fault["type"] | undefined;

/** An effect never ends if it waits for code that the crash has stopped, such as a write of its own. */
const LONGEST_EFFECT_MS = 2000;

/** The code of a crashed operator stays where it is, so that none of its `catch` or `finally` blocks runs. */
const never = (): Promise<never> => new Promise(() => {});

/** Hears of each write and effect of one Manager, and injects a play's fault. */
export class Saboteur implements Interceptor {
  hasCrashed = false;
  readonly #onAction: OnAction;
  readonly #onCrash: () => void;
  readonly #unanswered = new Set<Promise<unknown>>();
  readonly #runningEffects = new Set<Promise<unknown>>();

  constructor(onAction: OnAction, onCrash: () => void) {
    this.#onAction = onAction;
    this.#onCrash = onCrash;
  }

  /** Resolves once no write is on its way that could reach the server after those of the next Manager. */
  async writesAnswered(): Promise<void> {
    await Promise.allSettled(this.#unanswered);
  }

  /** Resolves once no effect is running that could change something behind the back of the next Manager. */
  async effectsEnded(): Promise<void> {
    const over = new AbortController();
    const limit = sleep(LONGEST_EFFECT_MS, undefined, { signal: over.signal });
    await Promise.race([Promise.allSettled(this.#runningEffects), limit]);
    over.abort();
  }

  effect<T>({ controller, name }: Effect, run: () => Promise<T>): Promise<T> {
    return this.#carryOut(run, this.#runningEffects, () => ({ controller, what: `effect ${name}` }));
  }

  write<T>({ controller, request, code }: Write, send: () => Promise<T>): Promise<T> {
    const { verb, resource, subresource } = request;
    return this.#carryOut(send, this.#unanswered, (answer) => {
      if (NOT_COMPARED.has(resource)) return undefined;
      const { metadata, details } = Object(answer) as Answer;
      const uid = metadata?.uid ?? details?.uid;
      const change = verb === "delete" ? "deleted" : code() === 201 && !subresource && "created";
      const what = `${verb} ${joined("/", resource, subresource)}`;
      return { controller, what, write: request, turnover: change && uid ? { change, uid } : undefined };
    });
  }

  async #carryOut<T>(
    act: () => Promise<T>,
    underWay: Set<Promise<unknown>>,
    describe: (result: T) => Action | undefined,
  ): Promise<T> {
    if (this.hasCrashed) return never();
    const acting = act().finally(() => underWay.delete(acting));
    underWay.add(acting);
    const result = await acting.catch((error: unknown) =>
      this.hasCrashed ? never() : Promise.reject(error),
    );
    const action = describe(result);
    const fault = action && this.#onAction(action);
    if (fault === "crash" && !this.hasCrashed) {
      this.hasCrashed = true;
      this.#onCrash();
    }
    if (this.hasCrashed) return never();
    if (fault === "lostAnswer")
      throw Object.assign(new Error("the connection was reset, as tryFaults lost this answer"), {
        code: "ECONNRESET",
      });
    return result;
  }
}
