import type { ChildrenResult } from "../../definitions/children.js";
import { InputError } from "../../input/validation.js";
import type { ClientOptions } from "../../kube/client/options.js";
import { abortError } from "../../kube/transport.js";
import type { Turn } from "../explain/turn.js";
import type { Keys } from "../keys/keys.js";
import type { KeyRecord } from "../keys/record.js";
import type { RunOptions } from "../options.js";
import type { Children } from "./children.js";

/** The part of a turn's work that `ctx.children` shares with the reconciler. */
export interface ChildrenWork {
  readonly turn: Turn;
  readonly record: KeyRecord;
  /** Set from when `reconcile` is called until it has listed its children or has ended. */
  mayListChildren: boolean;
  /** Resolves once that call is over, with the error that the reconcile is to fail with. Never rejects. */
  childrenFailure: Promise<Error | undefined> | undefined;
}

/** Lets one call of `ctx.children` through in each reconcile. The first of a run loads the rest. */
export class ChildrenGate {
  readonly #load: () => Promise<Children>;
  #children: Promise<Children> | undefined;

  constructor(run: RunOptions, keys: Keys) {
    this.#load = async () => new (await import("./children.js")).Children(run, keys);
  }

  /** The client's subject is the owner. */
  async call(list: unknown, client: ClientOptions, work: ChildrenWork | undefined): Promise<ChildrenResult> {
    const { subject: owner, signal } = client;
    if (signal.aborted) throw abortError(signal);
    if (!owner || !work?.mayListChildren)
      throw new InputError(
        "ctx.children can be called only during reconcile, and only once. Give it the whole list.",
      );
    work.mayListChildren = false;
    this.#children ??= this.#load();
    const outcome = this.#children.then((children) => children.match(list, owner, client, work));
    work.childrenFailure = outcome.then(
      ({ error }) => error,
      () => undefined,
    );
    return (await outcome).result;
  }
}
