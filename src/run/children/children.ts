import { RecentMap } from "../../async/recent-map.js";
import type { ChildrenResult } from "../../definitions/children.js";
import { InputError } from "../../input/validation.js";
import type { ClientOptions } from "../../kube/client/options.js";
import { hasCode } from "../../kube/errors.js";
import { abortError } from "../../kube/transport.js";
import type { CachedKinds } from "../cached-kinds.js";
import type { KeyRecord } from "../key-record.js";
import type { Keys } from "../keys.js";
import type { RunOptions } from "../options.js";
import type { Turn } from "../turn.js";
import { converge } from "./converge.js";
import { entriesOf } from "./entries.js";
import { OwnerCopies } from "./owner-copies.js";
import { ChildrenError, explainChildren, resultFor } from "./report.js";
import { TakenNames } from "./taken-names.js";
import { ChildWriter, type FieldCounts } from "./writer.js";

/** Past this many shapes, a write takes a dry run first. */
const MOST_SHAPES = 1000;

/** The part of a turn's work that `ctx.children` shares with the reconciler. */
export interface ChildrenWork {
  readonly turn: Turn;
  readonly record: KeyRecord;
  /** Set from when `reconcile` is called until it has listed its children or has ended. */
  mayListChildren: boolean;
  /** Resolves once that call is over, with the error that the reconcile is to fail with. Never rejects. */
  childrenFailure: Promise<Error | undefined> | undefined;
}

/** `ctx.children` for one run. */
export class Children {
  readonly #kinds: CachedKinds;
  readonly #counts: FieldCounts = new RecentMap(MOST_SHAPES);
  readonly #takenNames: TakenNames;
  readonly #ownerCopies: OwnerCopies;

  constructor({ kinds, stopping }: RunOptions, keys: Keys) {
    this.#kinds = kinds;
    this.#takenNames = new TakenNames(kinds.owned, keys, stopping);
    this.#ownerCopies = new OwnerCopies(keys);
  }

  /** The client's subject is the owner. */
  async call(list: unknown, client: ClientOptions, work: ChildrenWork | undefined): Promise<ChildrenResult> {
    const { subject: owner, fieldManager: controller, signal } = client;
    if (signal.aborted) throw abortError(signal);
    if (!owner || !work?.mayListChildren)
      throw new InputError(
        "ctx.children can be called only during reconcile, and only once. Give it the whole list.",
      );
    work.mayListChildren = false;
    const { turn, record } = work;
    const listing = { controller, kinds: this.#kinds, owner };
    const writer = new ChildWriter(client, owner, record, this.#counts);
    const entries = entriesOf(list, listing);
    const isListCurrent = (): Promise<boolean> => this.#ownerCopies.isCurrent(owner, client);
    const converging = converge(entries, listing, writer, isListCurrent).then(
      ({ children, staying, failures }) => {
        // The key may be another turn's by now.
        if (signal.aborted) throw abortError(signal);
        turn.children = explainChildren(children, staying);
        turn.omittedChildren = children.length + staying.length - turn.children.length;
        for (const { source, object, error } of failures)
          if (hasCode(error, 409)) this.#takenNames.note(source, object, turn.id);
        return { children, error: failures.length > 0 ? new ChildrenError(failures) : undefined };
      },
    );
    work.childrenFailure = converging.then(
      ({ error }) => error,
      () => undefined,
    );
    return resultFor((await converging).children);
  }
}
