// The requests that bring one child to its entry: mostly one apply, and a repair where that would not do.
import type { RecentMap } from "../../async/recent-map.js";
import { isRecord } from "../../input/validation.js";
import {
  type Applied,
  appliedTo,
  formatApplied,
  MARK_PREFIX,
  ownedFieldsOf,
} from "../../kube/child-marks.js";
import { applyChild, checkOwnership } from "../../kube/client/apply.js";
import { Endpoint } from "../../kube/client/endpoint.js";
import type { Owner } from "../../kube/client/owner.js";
import { type ApiError, hasCode } from "../../kube/errors.js";
import type { KubeObject } from "../../kube/objects.js";
import type { Entry } from "./entries.js";
import { type Impasse, Repair } from "./repair/repair.js";
import { shapeDigest } from "./wanted.js";

/** For each resource and shape of entry, how many fields applying it has given. */
export type FieldCounts = RecentMap<string, number>;

export interface UpdateOptions {
  readonly at: Endpoint;
  readonly entry: Entry;
  /** The digest of the entry. */
  readonly content: string;
  readonly owner: Owner;
  readonly counts: FieldCounts;
}

type Outcome = { readonly object: KubeObject } | { readonly impasse: Impasse };

export class Update {
  readonly #options: UpdateOptions;
  readonly #controller: string;
  readonly #shape: string;
  readonly #repair: Repair;
  /** The count of fields that the apply is expected to give. */
  #fields: number | undefined;

  constructor(options: UpdateOptions) {
    const { at, entry, owner, counts } = options;
    this.#options = options;
    this.#controller = at.options.fieldManager;
    this.#shape = shapeDigest(entry.wanted);
    this.#fields = counts.get(this.#countKey);
    this.#repair = new Repair({
      at,
      wanted: entry.wanted,
      shape: this.#shape,
      owner: entry.keep ? undefined : owner.reference,
      checkOwnership: (child) => checkOwnership(at, child, owner, entry),
    });
  }

  /** `seen` is what has the child's name, as far as the cache knows. */
  async run(seen: KubeObject | undefined): Promise<Outcome> {
    if (!seen && !this.#options.entry.adopt) return { object: await this.apply() };
    return this.#change(seen).catch(async (error: unknown) => {
      if (hasCode(error, 500) && (await this.#repair.mendVersions(error))) return this.#change(seen);
      throw error;
    });
  }

  /** The count of fields goes into the write that it describes. Only the server knows it, as it depends on the schema. */
  async apply(): Promise<KubeObject> {
    if (this.#fields === undefined) await this.#try();
    const expected = this.#fields ?? 0;
    const object = await this.#send(expected);
    const fields = ownedFieldsOf(object, this.#controller);
    this.#options.counts.set(this.#countKey, fields);
    return fields === expected ? object : this.#send(fields);
  }

  async #change(seen: KubeObject | undefined): Promise<Outcome> {
    let applied: KubeObject | ApiError;
    try {
      if (seen && this.#hasSameFields(seen)) {
        this.#fields = appliedTo(seen, this.#controller)?.fields;
        return { object: await this.apply() };
      }
      applied = await this.#try();
      // The dry run of a creation has no version.
      const isInDoubt = applied.metadata.resourceVersion && (await this.#repair.isCalledFor(applied, seen));
      if (!isInDoubt) return { object: await this.apply() };
    } catch (error) {
      if (!hasCode(error, 422)) throw error;
      applied = error;
    }
    const impasse = await this.#repair.run(applied);
    return impasse ? { impasse } : { object: await this.apply() };
  }

  /** Whether the entry sets the very fields that we applied last. An apply then either fails or leaves nothing behind. */
  #hasSameFields(seen: KubeObject): boolean {
    const last = appliedTo(seen, this.#controller);
    if (last?.shape !== this.#shape || !(last.fields >= 0)) return false;
    if (last.fields > 0 && ownedFieldsOf(seen, this.#controller) === 0) return false;
    return last.content === this.#options.content || !empties(this.#options.entry.wanted, seen);
  }

  /** It is answered with the whole object, even if only its metadata is cached. */
  async #try(): Promise<KubeObject> {
    const { options, resource, served } = this.#options.at;
    const at = new Endpoint(options, { ...resource, metadataOnly: false }, served, true);
    const tried = await this.#applyAt(at, 0);
    this.#fields = ownedFieldsOf(tried, this.#controller);
    return tried;
  }

  #send(fields: number): Promise<KubeObject> {
    return this.#applyAt(this.#options.at, fields);
  }

  #applyAt(at: Endpoint, fields: number): Promise<KubeObject> {
    const { entry, content, owner } = this.#options;
    const { wanted, adopt, keep } = entry;
    const applied: Applied = { name: wanted.metadata.name, shape: this.#shape, content, fields };
    const annotations = {
      ...wanted.metadata.annotations,
      [MARK_PREFIX + this.#controller]: formatApplied(applied),
    };
    const object = { ...wanted, metadata: { ...wanted.metadata, annotations } };
    return applyChild(at, object, owner, { adopt, keep, force: true });
  }

  get #countKey(): string {
    return `${this.#options.at.served.name} ${this.#shape}`;
  }
}

/** Whether an entry has "" where its child has a value. For the server, that field may have left the entry. */
function empties(wanted: unknown, child: unknown): boolean {
  if (wanted === "") return Boolean(child);
  if (Array.isArray(wanted))
    return Array.isArray(child) && wanted.some((item, at) => empties(item, child[at]));
  return (
    isRecord(wanted) && isRecord(child) && Object.keys(wanted).some((key) => empties(wanted[key], child[key]))
  );
}
