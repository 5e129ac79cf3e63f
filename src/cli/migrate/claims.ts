// A field manager's claims are its entries in `managedFields`, each of which is in one version.
import { fieldOf, type Node } from "../../definitions/crd/structural/node.js";
import type { ManagedFieldsEntry } from "../../kube/objects.js";
import { type FieldSet, isLeaf, nameOf, type Step, stepsOf } from "../../run/children/repair/field-sets.js";
import { inVersion } from "../../run/children/repair/managers.js";
import { othersOf } from "../crds/schema-changes.js";
import { homeOf, type Spec, storageOf, versionIn, versionsInUse } from "./spec.js";

/** A field that a manager has applied in a retired version, and that the remaining version lacks. */
export interface LostClaim {
  readonly manager: string;
  readonly version: string;
  readonly field: string;
}

/** The server takes an object with no entry for one whose fields all belong to a stranger, so one must stay. */
export const PLACEHOLDER: FieldSet = { "f:metadata": { "f:name": {} } };

export const versionOf = ({ apiVersion = "" }: ManagedFieldsEntry): string =>
  apiVersion.slice(apiVersion.indexOf("/") + 1);

/** The version that claims are moved to. */
export const heirOf = (spec: Spec): string => homeOf(spec) ?? storageOf(spec);

/**
 * The entries once those for which `isMoved` holds are in the version `to` of `spec`. Each manager keeps the fields that
 * `to` has too. An `Update` entry loses the others unreported, because it only says who wrote a field last.
 */
export function movedClaims(
  entries: readonly ManagedFieldsEntry[],
  spec: Spec,
  to: string = heirOf(spec),
  isMoved = (version: string): boolean => !versionsInUse(spec).includes(version),
): { entries: ManagedFieldsEntry[]; lost: LostClaim[] } {
  const root = versionIn(spec, to)?.schema.openAPIV3Schema as Node;
  const schema = { ...root, properties: { ...root.properties, metadata: {} } };
  const lost: LostClaim[] = [];
  const moving = entries.filter((entry) => isMoved(versionOf(entry)));
  const moved = moving.flatMap((entry) => {
    const { manager = "", operation } = entry;
    const fieldsV1 = keptBy(schema, (entry.fieldsV1 ?? {}) as FieldSet, [], (path) => {
      if (operation === "Apply") lost.push({ manager, version: versionOf(entry), field: nameOf(path) });
    });
    return isLeaf(fieldsV1) ? [] : [{ ...entry, fieldsV1 }];
  });
  const staying = entries.filter((entry) => !moving.includes(entry));
  const heirs = [...moved, ...staying.filter((entry) => versionOf(entry) === to)];
  const others = staying.filter((entry) => !heirs.includes(entry));
  if (heirs.length + others.length === 0 && moving[0]) heirs.push({ ...moving[0], fieldsV1: PLACEHOLDER });
  return { entries: [...others, ...inVersion(heirs, `${spec.group}/${to}`)], lost };
}

function keptBy(node: Node, set: FieldSet, path: readonly Step[], onLost: (path: Step[]) => void): FieldSet {
  const members = stepsOf(set).flatMap((step) => {
    const inner = set[step] as FieldSet;
    const below = nodeBelow(node, step);
    if (!below) onLost([...path, step]);
    // A map's keys differ from object to object, and are no part of a field's name.
    const isKey = step.startsWith("f:") && !fieldOf(node, step.slice(2));
    const kept = below && keptBy(below, inner, [...path, isKey ? "f:*" : step], onLost);
    // An empty set stands for the value itself, which the manager may never have held.
    return kept && (!isLeaf(kept) || isLeaf(inner) || inner["."]) ? [[step, kept] as const] : [];
  });
  return members.length > 0 ? { ...(set["."] && { ".": {} }), ...Object.fromEntries(members) } : {};
}

function nodeBelow(node: Node, step: Step): Node | undefined {
  if (step.startsWith("f:")) return fieldOf(node, step.slice(2)) ?? othersOf(node);
  return node.items ?? (node.type ? undefined : node);
}
