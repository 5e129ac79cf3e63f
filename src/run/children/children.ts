import { RecentMap } from "../../async/recent-map.js";
import type { ClientOptions } from "../../kube/client/options.js";
import { hasCode } from "../../kube/errors.js";
import type { KubeObject } from "../../kube/objects.js";
import { abortError } from "../../kube/transport.js";
import type { Turn } from "../explain/turn.js";
import type { RunOptions } from "../options.js";
import type { RunParts } from "../parts.js";
import type { CachedKinds } from "../reads/cached-kinds.js";
import type { Ledger } from "../writes/ledger.js";
import { converge } from "./converge.js";
import { entriesOf } from "./entries.js";
import type { Matched } from "./gate.js";
import { OwnerCopies } from "./owner-copies.js";
import { ChildrenError, explainChildren, resultFor } from "./report.js";
import { TakenNames } from "./taken-names.js";
import { ChildWriter, type FieldCounts } from "./writer.js";

/** Past this many shapes, a write takes a dry run first. */
const MOST_SHAPES = 1000;

/** `ctx.children` for one run. */
export class Children {
  readonly #kinds: CachedKinds;
  readonly #ledger: Ledger;
  readonly #counts: FieldCounts = new RecentMap(MOST_SHAPES);
  readonly #takenNames: TakenNames;
  readonly #ownerCopies: OwnerCopies;

  constructor({ kinds, stopping }: RunOptions, parts: RunParts) {
    this.#ledger = parts.ledger;
    this.#kinds = kinds;
    this.#takenNames = new TakenNames(kinds.owned, parts.keys, stopping);
    this.#ownerCopies = new OwnerCopies(parts);
  }

  async match(list: unknown, owner: KubeObject, client: ClientOptions, turn: Turn): Promise<Matched> {
    const listing = { controller: client.fieldManager, kinds: this.#kinds, owner };
    const writer = new ChildWriter(client, owner, this.#ledger, this.#counts);
    const isListCurrent = (): Promise<boolean> => this.#ownerCopies.isCurrent(owner, client);
    const { children, staying, failures } = await converge(
      entriesOf(list, listing),
      listing,
      writer,
      isListCurrent,
    );
    // The key may be another turn's by now.
    if (client.signal.aborted) throw abortError(client.signal);
    turn.children = explainChildren(children, staying);
    turn.omittedChildren = children.length + staying.length - turn.children.length;
    for (const { source, object, error } of failures)
      if (hasCode(error, 409)) this.#takenNames.note(source, object, turn.id);
    return {
      result: resultFor(children),
      error: failures.length > 0 ? new ChildrenError(failures) : undefined,
    };
  }
}
