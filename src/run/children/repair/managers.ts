// Who holds which fields of a child, and how a repair edits that record.
import { appliedTo, MARK_PREFIX } from "../../../kube/child-marks.js";
import type { KubeObject, ManagedFieldsEntry } from "../../../kube/objects.js";
import { type FieldSet, union, within, without } from "./field-sets.js";

/** The field manager of a repair's patch. It differs from the controller's, whose own patches are not to be undone. */
export const REPAIRER = "oncrd-repair";

export interface Holders {
  /** What the controller has applied. */
  readonly ours: FieldSet | undefined;
  readonly others: FieldSet | undefined;
  /** What others have applied. They want it to stay, whereas an `Update` only says who wrote a field first. */
  readonly insisted: FieldSet | undefined;
  /** What a restore gave to one manager, if the entry has changed since. Some of that may have left the entry. */
  readonly restored: FieldSet | undefined;
}

/** One controller's view of the `managedFields` of one child. */
export class Managers {
  readonly #child: KubeObject;
  readonly #controller: string;
  readonly #ours: ManagedFieldsEntry[] = [];
  readonly #others: ManagedFieldsEntry[] = [];

  constructor(child: KubeObject, controller: string) {
    this.#child = child;
    this.#controller = controller;
    for (const entry of child.metadata.managedFields ?? []) {
      const isApplied = entry.manager === controller && entry.operation === "Apply" && !entry.subresource;
      (isApplied || entry.manager === REPAIRER ? this.#ours : this.#others).push(entry);
    }
  }

  /** `shape` is that of the entry which is to be applied. */
  holders(shape: string): Holders {
    const last = appliedTo(this.#child, this.#controller);
    const isInDoubt = this.#ours.length === 0 && last !== undefined && last.shape !== shape;
    const restorer = this.#others.find((entry) => isInDoubt && isUpdate(entry) && this.#holdsMark(entry));
    const others = this.#others.filter((entry) => entry !== restorer);
    return {
      ours: union(this.#ours.map(setOf)),
      others: union(others.map(setOf).map(asStored)),
      insisted: union(others.filter((entry) => entry.operation === "Apply").map(setOf)),
      restored: restorer && setOf(restorer),
    };
  }

  /** If not, a field that seems to be nobody's may be another's, under the name that it has in another version. */
  get areInOneVersion(): boolean {
    return this.#others.every((each) => each.subresource || each.apiVersion === this.#child.apiVersion);
  }

  /** Whether a field of the entry would stay after it had left the entry, as an `Update` holds it too. */
  sharesFieldsOf(wanted: KubeObject): boolean {
    const ours = this.#ours.filter(isUpdate);
    return ours.length > 0 || this.#others.some((entry) => isUpdate(entry) && within(setOf(entry), wanted));
  }

  /**
   * The `managedFields` in which our Apply entry is our only one, and shares no field with an `Update`. It gives up what
   * has left the entry, except for metadata, which the next apply is to remove.
   */
  tidied(wanted: KubeObject): ManagedFieldsEntry[] {
    const ours = union(this.#ours.map(setOf));
    const updated = union(this.#others.filter(isUpdate).map(setOf));
    const listed = within(union([ours, updated]), wanted);
    const metadata = union([ours["f:metadata"], { "f:annotations": { [this.#markStep]: {} } }]);
    const fieldsV1 = union([listed, { "f:metadata": metadata }]);
    const taken = union([ours, fieldsV1]);
    const others = this.#others.flatMap((entry) => {
      const rest = isUpdate(entry) ? without(setOf(entry), taken) : entry.fieldsV1;
      return rest ? [{ ...entry, fieldsV1: rest }] : [];
    });
    const { apiVersion } = this.#child;
    const applied = { manager: this.#controller, operation: "Apply", apiVersion, fieldsType: "FieldsV1" };
    return [{ ...applied, fieldsV1 }, ...others];
  }

  get #markStep(): string {
    return `f:${MARK_PREFIX}${this.#controller}`;
  }

  #holdsMark(entry: ManagedFieldsEntry): boolean {
    return setOf(entry)["f:metadata"]?.["f:annotations"]?.[this.#markStep] !== undefined;
  }
}

/** The same claims in one version. Entries that then have the same identity are merged, or the server would drop one. */
export function inVersion(entries: readonly ManagedFieldsEntry[], apiVersion: string): ManagedFieldsEntry[] {
  const merged = new Map<string, ManagedFieldsEntry>();
  for (const entry of entries) {
    const identity = JSON.stringify([entry.manager, entry.operation, entry.subresource]);
    const fieldsV1 = union([setOf(entry), setOf(merged.get(identity) ?? {})]);
    merged.set(identity, { ...entry, apiVersion, fieldsV1 });
  }
  return [...merged.values()];
}

const setOf = ({ fieldsV1 = {} }: ManagedFieldsEntry): FieldSet => fieldsV1 as FieldSet;

const isUpdate = ({ operation, subresource }: ManagedFieldsEntry): boolean =>
  operation === "Update" && !subresource;

/** The server moves a Secret's `stringData` to `data` after it has noted the managers. */
function asStored(set: FieldSet): FieldSet {
  const moved = set["f:stringData"];
  return moved ? union([set, { "f:data": moved }]) : set;
}
