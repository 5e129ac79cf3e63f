import { RecentMap } from "../../async/recent-map.js";
import type { ClientOptions } from "../../kube/client/options.js";
import { Owner } from "../../kube/client/owner.js";
import { hasCode } from "../../kube/errors.js";
import { idOf, isNewer, type KubeObject } from "../../kube/objects.js";
import { abortError } from "../../kube/transport.js";
import type { Turn } from "../explain/turn.js";
import type { RunOptions } from "../options.js";
import type { RunParts } from "../parts.js";
import type { CachedKinds } from "../reads/cached-kinds.js";
import { Convergence } from "./converge.js";
import { EditedKinds } from "./edited-kinds.js";
import { entriesOf } from "./entries.js";
import type { Matched } from "./gate.js";
import { ChildrenError, explainChildren, resultFor } from "./report.js";
import { TakenNames } from "./taken-names.js";
import type { FieldCounts } from "./update.js";
import { ChildWriter } from "./writer.js";

/** Past this many shapes, a write takes a dry run first. */
const MOST_SHAPES = 1000;
/** Past this many, an owner is read again before its next pruning. */
const MOST_OWNERS = 1000;

/** `ctx.children` for one run. */
export class Children {
  readonly #kinds: CachedKinds;
  readonly #parts: RunParts;
  readonly #counts: FieldCounts = new RecentMap(MOST_SHAPES);
  readonly #takenNames: TakenNames;
  readonly #editedKinds: EditedKinds;
  /** Under each owner's UID, the version that was last read from the server. */
  readonly #read = new RecentMap<string | undefined, { resourceVersion?: string }>(MOST_OWNERS);

  constructor({ kinds, stopping }: RunOptions, parts: RunParts) {
    this.#parts = parts;
    this.#kinds = kinds;
    this.#takenNames = new TakenNames(kinds.owned, parts.keys, stopping);
    this.#editedKinds = new EditedKinds(kinds, parts.keys, stopping);
  }

  async match(list: unknown, owner: KubeObject, client: ClientOptions, turn: Turn): Promise<Matched> {
    const listing = { controller: client.fieldManager, kinds: this.#kinds, owner };
    const writer = new ChildWriter(client, owner, this.#parts.ledger, this.#counts);
    const isListCurrent = this.#isCurrent.bind(this, owner, client);
    const { owned } = this.#kinds;
    const lists = owned.map((source) => source.lists);
    const { children, staying, failures } = await new Convergence(
      entriesOf(list, listing),
      listing,
      writer,
      isListCurrent,
    ).run();
    // The key may be another turn's by now.
    if (client.signal.aborted) throw abortError(client.signal);
    turn.children = explainChildren(children, staying);
    turn.omittedChildren = children.length + staying.length - turn.children.length;
    for (const { source, object, error } of failures) {
      if (hasCode(error, 409)) this.#takenNames.note(source, object, turn.id);
      else this.#editedKinds.noteFailure(source, lists[owned.indexOf(source)] as number);
    }
    return {
      result: resultFor(children),
      error: failures.length > 0 ? new ChildrenError(failures) : undefined,
    };
  }

  /**
   * A new leader's cache can show a child before the edit of the owner that listed it, so nothing is pruned for a copy
   * that is older than the server's. The owner has then gone, or has another turn once the cache has caught up.
   */
  async #isCurrent(owner: KubeObject, client: ClientOptions): Promise<boolean> {
    const { metadata } = owner;
    const read = this.#read.get(metadata.uid);
    if (read && !isNewer(read, metadata)) return true;
    const live = await new Owner(owner, client).live();
    if (!live) return false;
    const { resourceVersion } = live;
    this.#read.set(metadata.uid, { resourceVersion });
    if (!isNewer(live, metadata)) return true;
    this.#parts.ledger.expect({ metadata: { ...metadata, resourceVersion } }, false);
    this.#parts.keys.enqueue(idOf(metadata), "changed");
    return false;
  }
}
