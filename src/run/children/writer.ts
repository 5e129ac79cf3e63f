import type { RecentMap } from "../../async/recent-map.js";
import { byOwner } from "../../cache/store.js";
import type { Source } from "../../cluster/source.js";
import {
  type Applied,
  appliedTo,
  formatApplied,
  MARK_PREFIX,
  ownedFieldsOf,
} from "../../kube/child-marks.js";
import { applyChild } from "../../kube/client/apply.js";
import { type Preconditions, writeConditionally } from "../../kube/client/conditional.js";
import { remove } from "../../kube/client/delete.js";
import { endpointOf, MERGE_PATCH } from "../../kube/client/endpoint.js";
import type { ClientOptions } from "../../kube/client/options.js";
import { Owner } from "../../kube/client/owner.js";
import { hasCode } from "../../kube/errors.js";
import { idOf, type KubeObject } from "../../kube/objects.js";
import { childId, type Ledger } from "../writes/ledger.js";
import type { Entry } from "./entries.js";
import { isSettled, tieOf } from "./plan.js";
import { contentsOf, shapeDigest } from "./wanted.js";

/** For each resource and shape of entry, how many fields applying it has given. */
export type FieldCounts = RecentMap<string, number>;

/** Reads and writes single children of one owner. */
export class ChildWriter {
  readonly #client: ClientOptions;
  readonly #owner: KubeObject;
  readonly #ownerId: string;
  readonly #ledger: Ledger;
  readonly #counts: FieldCounts;

  constructor(client: ClientOptions, owner: KubeObject, ledger: Ledger, counts: FieldCounts) {
    this.#client = client;
    this.#owner = owner;
    this.#ownerId = idOf(owner.metadata);
    this.#ledger = ledger;
    this.#counts = counts;
  }

  /** The entry's object, if it exists and is this owner's. */
  existing({ id, source, wanted }: Entry): KubeObject | undefined {
    const object = this.#ledger.unshownChild(this.#ownerId, id) ?? source.get(idOf(wanted.metadata));
    return object && tieOf(object, this.#owner) ? object : undefined;
  }

  /** The objects of one kind that may be this owner's, under their ids. */
  candidates(source: Source): Map<string, KubeObject> {
    const cached = source.lookUp(byOwner, this.#owner.metadata.uid ?? "");
    const written = this.#ledger.unshownChildren(this.#ownerId, source);
    return new Map([...cached, ...written].map((object) => [childId(source, object), object]));
  }

  /** Applies an entry unless its object is settled, and resolves with that object. */
  async ensure(entry: Entry): Promise<KubeObject> {
    const existing = this.existing(entry);
    const contents = contentsOf(entry.wanted, entry.source.resource);
    const { fieldManager } = this.#client;
    const object =
      existing && isSettled(existing, contents, fieldManager)
        ? existing
        : await this.#write(entry, contents.digest, existing && appliedTo(existing, fieldManager));
    return entry.keep ? this.#release(entry, object) : object;
  }

  /** One that has changed since it was judged stays. The event of that change brings another call. */
  async delete(source: Source, object: KubeObject): Promise<void> {
    try {
      await this.#ledger.writeChild(this.#ownerId, source, object, "delete", async () => {
        await remove(this.#client, source.resource, object.metadata, { ifUnchanged: true });
        return object;
      });
    } catch (error) {
      if (!hasCode(error, 409)) throw error;
    }
  }

  /** The count of fields goes into the write that it describes. Only the server knows it, as it depends on the schema. */
  async #write(entry: Entry, content: string, last: Applied | undefined): Promise<KubeObject> {
    const { source, wanted } = entry;
    const { fieldManager } = this.#client;
    const shape = shapeDigest(wanted);
    const known = `${source.resource.name} ${shape}`;
    const send = (fields: number, dryRun = false): Promise<KubeObject> =>
      this.#apply(entry, { name: wanted.metadata.name, shape, content, fields }, dryRun);
    const expected =
      (last?.shape === shape && last.fields >= 0 ? last.fields : this.#counts.get(known)) ??
      ownedFieldsOf(await send(0, true), fieldManager);
    const object = await send(expected);
    const fields = ownedFieldsOf(object, fieldManager);
    this.#counts.set(known, fields);
    return fields === expected ? object : send(fields);
  }

  async #apply(
    { source, wanted, adopt, keep }: Entry,
    applied: Applied,
    dryRun: boolean,
  ): Promise<KubeObject> {
    const at = await endpointOf(this.#client, source.resource, { dryRun });
    const mark = { [MARK_PREFIX + this.#client.fieldManager]: formatApplied(applied) };
    const metadata = { ...wanted.metadata, annotations: { ...wanted.metadata.annotations, ...mark } };
    const owner = new Owner(this.#owner, this.#client);
    const send = () => applyChild(at, { ...wanted, metadata }, owner, { adopt, keep, force: true });
    return dryRun ? send() : this.#ledger.writeChild(this.#ownerId, source, wanted, "write", send);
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
      const send = () => at.write({ method: "PATCH", path, body }, MERGE_PATCH);
      return this.#ledger.writeChild(this.#ownerId, source, current, "write", send);
    };
    const read = (): Promise<KubeObject> => at.reread(child.metadata, path);
    return writeConditionally({ seen: child, read, write, signal: this.#client.signal });
  }
}
