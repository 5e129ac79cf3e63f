import type { ChildrenResult } from "../../definitions/children.js";

/** What `ctx.children` comes to. `error` is what the reconcile is to fail with. */
export interface Matched {
  readonly result: ChildrenResult;
  readonly error: Error | undefined;
}

type State =
  | { readonly name: "open" | "unused" }
  | { readonly name: "used"; readonly matched: Promise<Matched | undefined> };

/** Lets one call of `ctx.children` through in one reconcile, and keeps what it came to for that reconcile's end. */
export class ChildrenGate {
  #state: State = { name: "open" };

  get isOpen(): boolean {
    return this.#state.name === "open";
  }

  async pass(matched: Promise<Matched>): Promise<ChildrenResult> {
    this.#state = { name: "used", matched: matched.catch(() => undefined) };
    return (await matched).result;
  }

  /** If a call has passed, resolves once that is over, with nothing if it threw. Never rejects. */
  close(): Promise<Matched | undefined> | undefined {
    if (this.#state.name === "used") return this.#state.matched;
    this.#state = { name: "unused" };
    return undefined;
  }
}
