import type { ChildrenResult } from "../../definitions/children.js";

/** What `ctx.children` comes to. `error` is what the reconcile is to fail with. */
export interface Matched {
  readonly result: ChildrenResult;
  readonly error: Error | undefined;
}

type State =
  | { readonly name: "open" | "unused" }
  | { readonly name: "used"; readonly failure: Promise<Error | undefined> };

/** Lets one call of `ctx.children` through in one reconcile, and keeps its failure for that reconcile's end. */
export class ChildrenGate {
  #state: State = { name: "open" };

  get isOpen(): boolean {
    return this.#state.name === "open";
  }

  async pass(matched: Promise<Matched>): Promise<ChildrenResult> {
    const failure = matched.then(
      ({ error }) => error,
      () => undefined,
    );
    this.#state = { name: "used", failure };
    return (await matched).result;
  }

  /** If a call has passed, resolves once that is over, with the error that the reconcile is to fail with. Never rejects. */
  close(): Promise<Error | undefined> | undefined {
    if (this.#state.name === "used") return this.#state.failure;
    this.#state = { name: "unused" };
    return undefined;
  }
}
