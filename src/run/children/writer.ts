import { byOwner } from "../../cache/store.js";
import type { Source } from "../../cluster/source.js";
import { type Preconditions, writeConditionally } from "../../kube/client/conditional.js";
import { remove } from "../../kube/client/delete.js";
import { type Endpoint, endpointOf, MERGE_PATCH, unlessNotFound } from "../../kube/client/endpoint.js";
import type { ClientOptions } from "../../kube/client/options.js";
import { Owner } from "../../kube/client/owner.js";
import { hasCode } from "../../kube/errors.js";
import { idOf, type KubeObject } from "../../kube/objects.js";
import { newestOf, overlaid, overlaysOf } from "../reads/overlay.js";
import type { Ledger } from "../writes/ledger.js";
import { knownTo } from "../writes/own-write.js";
import type { Entry } from "./entries.js";
import { isSettled, namesOtherVersion, tieOf } from "./plan.js";
import { errorFor } from "./replacing.js";
import { type FieldCounts, Update } from "./update.js";
import { contentsOf } from "./wanted.js";

/** Reads and writes single children of one owner. */
export class ChildWriter {
  readonly #client: ClientOptions;
  readonly #owner: KubeObject;
  readonly #ledger: Ledger;
  readonly #counts: FieldCounts;

  constructor(client: ClientOptions, owner: KubeObject, ledger: Ledger, counts: FieldCounts) {
    this.#client = client;
    this.#owner = owner;
    this.#ledger = ledger;
    this.#counts = counts;
  }

  /** The entry's object, if it exists and is this owner's. */
  existing({ source, wanted }: Entry): KubeObject | undefined {
    const object = newestOf(this.#ledger, source, idOf(wanted.metadata));
    return object && tieOf(object, this.#owner) ? object : undefined;
  }

  /** The objects of one kind that may be this owner's. */
  candidates(source: Source): KubeObject[] {
    const { uid = "" } = this.#owner.metadata;
    const isOwned = (object: KubeObject): boolean => byOwner(object).includes(uid);
    return overlaid(source.lookUp(byOwner, uid), overlaysOf(this.#ledger, source, uid), isOwned);
  }

  /** Applies an entry unless its object is settled, and resolves with that object. */
  async ensure(
    entry: Entry,
    existing: KubeObject | undefined,
    isListCurrent: () => Promise<boolean>,
  ): Promise<KubeObject> {
    const contents = contentsOf(entry.wanted, entry.source.resource);
    const { fieldManager } = this.#client;
    const object =
      existing && isSettled(existing, contents, fieldManager) && !namesOtherVersion(existing, this.#owner)
        ? existing
        : await this.#write(entry, contents.digest, existing, isListCurrent);
    return entry.keep ? this.#release(entry, object) : object;
  }

  /** One that has changed since it was judged stays. The event of that change brings another call. */
  async delete(
    source: Source,
    object: KubeObject,
    propagation: "Background" | "Orphan" = "Background",
  ): Promise<void> {
    try {
      await remove(this.#client, source.resource, object.metadata, { ifUnchanged: true, propagation });
    } catch (error) {
      if (!hasCode(error, 409)) throw error;
    }
  }

  async #write(
    entry: Entry,
    content: string,
    existing: KubeObject | undefined,
    isListCurrent: () => Promise<boolean>,
  ): Promise<KubeObject> {
    const { source, wanted } = entry;
    const at = await endpointOf(this.#client, source.resource);
    const update = new Update({
      at,
      entry,
      content,
      owner: new Owner(this.#owner, this.#client),
      counts: this.#counts,
    });
    const id = idOf(wanted.metadata);
    const outcome = await update.run(existing ?? knownTo(source, id));
    if ("object" in outcome) return outcome.object;
    // As with pruning, nothing is deleted for a copy of the owner that is out of date.
    if (!(entry.replace && (await isListCurrent())))
      throw errorFor(outcome.impasse, source.resource.name, entry);
    return (await this.#clearAway(at, entry, outcome.impasse.child)) ?? update.apply();
  }

  /** Deletes a child that is to be replaced. Resolves with it if finalizers keep it: its end brings another call. */
  async #clearAway(
    at: Endpoint,
    { source, replace }: Entry,
    child: KubeObject,
  ): Promise<KubeObject | undefined> {
    await this.delete(source, child, replace === "orphan" ? "Orphan" : "Background");
    const left = await at.read(child.metadata).catch(unlessNotFound);
    if (!left || (left.metadata.deletionTimestamp && tieOf(left, this.#owner))) return left;
    const cause = left.metadata.deletionTimestamp ? "is still being deleted" : "has changed meanwhile";
    throw at.conflict(at.pathOf(child.metadata), { message: `it is to be replaced, but ${cause}` });
  }

  /** An apply removes an owner reference only if no other field manager has set it too. */
  async #release({ source }: Entry, child: KubeObject): Promise<KubeObject> {
    const at = await endpointOf(this.#client, source.resource);
    const path = at.pathOf(child.metadata);
    const write = async (current: KubeObject, preconditions: Preconditions): Promise<KubeObject> => {
      const { ownerReferences = [] } = current.metadata;
      const others = ownerReferences.filter(
        ({ controller, uid }) => !controller && uid !== this.#owner.metadata.uid,
      );
      if (others.length === ownerReferences.length || !tieOf(current, this.#owner)) return current;
      const body = { metadata: { ...preconditions, ownerReferences: others } };
      return at.write({ method: "PATCH", path, body }, MERGE_PATCH);
    };
    const read = (): Promise<KubeObject> => at.reread(child.metadata, path);
    return writeConditionally({ seen: child, read, write, signal: this.#client.signal });
  }
}
