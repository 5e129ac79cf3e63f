import type { KindRef, ResolvedResource, TaskContext, UntypedObject } from "oncrd";
import { childOf, release, subscribe } from "../../../src/async/signals.js";
import { Wake } from "../../../src/async/wake.js";

/** A kind's resource; `absent` if it is definitely not served. */
export type Served = ResolvedResource<UntypedObject> | "absent" | "unknown";

/** How long a pass waits for the catalog's first answer before it goes on with the other kinds. */
const FIRST_ANSWER_MS = 2000;

interface Followed {
  served: Served;
  isUsed: boolean;
  /** Whether a pass has acted on `served`, and so must be repeated if that changes. */
  wasRead: boolean;
  readonly stop: AbortController;
}

/** The kinds that one stack follows in the catalog, until `signal` fires. */
export class Kinds {
  readonly #followed = new Map<string, Followed>();
  readonly #answered = new Wake();
  readonly #context: Pick<TaskContext, "served">;
  readonly #changed: () => void;
  readonly #signal: AbortSignal;

  constructor(context: Pick<TaskContext, "served">, changed: () => void, signal: AbortSignal) {
    this.#context = context;
    this.#changed = changed;
    this.#signal = signal;
  }

  /** Begins to follow these kinds, and waits a little for the answers. */
  async follow(refs: readonly KindRef[]): Promise<void> {
    const awaited = refs.map((ref) => this.#follow(ref)).filter(({ wasRead }) => !wasRead);
    const deadline = performance.now() + FIRST_ANSWER_MS;
    while (awaited.some(({ served }) => served === "unknown") && performance.now() < deadline) {
      await this.#answered.wait(deadline - performance.now(), this.#signal);
      this.#signal.throwIfAborted();
    }
  }

  get(ref: KindRef): Served {
    const followed = this.#follow(ref);
    followed.wasRead = true;
    return followed.served;
  }

  /** Stops following the kinds that nobody asked about since the last call. */
  dropUnused(): void {
    for (const [key, followed] of this.#followed) {
      if (!followed.isUsed && this.#followed.delete(key)) release(followed.stop);
      followed.isUsed = false;
    }
  }

  #follow({ kind, ...given }: KindRef): Followed {
    const ref = "apiVersion" in given ? { apiVersion: given.apiVersion, kind } : { group: given.group, kind };
    const key = JSON.stringify(ref);
    const followed = this.#followed.get(key) ?? this.#subscribe(ref);
    this.#followed.set(key, followed);
    followed.isUsed = true;
    return followed;
  }

  #subscribe(ref: KindRef): Followed {
    const followed: Followed = {
      served: "unknown",
      isUsed: true,
      wasRead: false,
      stop: childOf(this.#signal),
    };
    subscribe(this.#context.served(ref), followed.stop.signal, (resource) => {
      followed.served = resource ?? "absent";
      this.#answered.now();
      if (followed.wasRead) this.#changed();
    });
    return followed;
  }
}
