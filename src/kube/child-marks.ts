// What `ctx.children` stores on a child. It is a format that we keep, and docs/internals/stored-formats.md describes it.
import {
  groupOfApiVersion,
  type KubeObject,
  type ManagedFieldsEntry,
  type OwnerReference,
} from "./objects.js";

/** With a controller's name, the key of a label and of an annotation. */
export const MARK_PREFIX = "child.oncrd.dev/";
/** An annotation that stands in for the owner reference of a kept child. */
export const KEPT_FOR = "oncrd.dev/kept-for";

/** What one controller last applied to a child. */
export interface Applied {
  /** The child's own name, which tells it from a copy that someone has made. */
  readonly name: string;
  /** A digest of which fields the entry has, and one of the whole entry. */
  readonly shape: string;
  readonly content: string;
  /** How many fields that gave the controller in `managedFields`. */
  readonly fields: number;
}

export function formatApplied({ name, shape, content, fields }: Applied): string {
  return [name, shape, content, fields].join("/");
}

/** The mark of a child whose repair has begun. It fits no entry. */
export function unfinishedMark(name: string): string {
  return formatApplied({ name, shape: "", content: "", fields: 0 });
}

/** Nothing unless this controller's `ctx.children` has applied this very object. */
export function appliedTo({ metadata }: KubeObject, controller: string): Applied | undefined {
  const [name, shape = "", content = "", fields] =
    metadata.annotations?.[MARK_PREFIX + controller]?.split("/") ?? [];
  return name === metadata.name ? { name, shape, content, fields: Number(fields) } : undefined;
}

/** The value of {@link KEPT_FOR}. It has no UID, so an owner that is made again finds what was kept. */
export function keeperName({
  apiVersion,
  kind,
  name,
}: Pick<OwnerReference, "apiVersion" | "kind" | "name">): string {
  const group = groupOfApiVersion(apiVersion);
  return `${kind}${group && `.${group}`}/${name}`;
}

export function keeperOf({ metadata }: KubeObject): string | undefined {
  return metadata.annotations?.[KEPT_FOR];
}

/** What one controller's apply holds of a child. */
interface Count {
  readonly manager: string | undefined;
  readonly apiVersion: string | undefined;
  readonly fields: number;
}

const OWNED_FIELDS = Symbol("owned fields");

/**
 * How many fields of a child are still this controller's. Whoever changes or removes one takes it out of our entry
 * in `managedFields`, and nobody else can put one in. So the count falls with any drift, whatever the schema.
 * What was applied in another version does not count, as that version may be dropped from its CRD.
 */
export function ownedFieldsOf(object: KubeObject, controller: string): number {
  const { managedFields } = object.metadata;
  const counts: Count[] | undefined = managedFields
    ? countsOf(object, managedFields)
    : Reflect.get(object, OWNED_FIELDS);
  const count = counts?.find(({ manager }) => manager === controller);
  return count && count.apiVersion === object.apiVersion ? count.fields : 0;
}

/** To be called before `managedFields` are dropped. The note shows in no copy and no comparison. */
export function noteOwnedFields(object: KubeObject, managedFields: readonly ManagedFieldsEntry[]): void {
  const counts = countsOf(object, managedFields);
  if (counts) Object.defineProperty(object, OWNED_FIELDS, { value: counts });
}

function countsOf(
  { metadata: { annotations } }: KubeObject,
  managedFields: readonly ManagedFieldsEntry[],
): Count[] | undefined {
  if (!annotations) return undefined;
  let counts: Count[] | undefined;
  for (const { manager, operation, subresource, apiVersion, fieldsV1 } of managedFields) {
    if (operation !== "Apply" || subresource || !fieldsV1 || !(MARK_PREFIX + manager in annotations))
      continue;
    const count = { manager, apiVersion, fields: membersOf(fieldsV1) };
    counts = counts?.concat(count) ?? [count];
  }
  return counts;
}

/** Each member of a field set is an empty object. */
function membersOf(set: object): number {
  let count = 0;
  for (const step in set) count += membersOf(set[step as keyof object]);
  return count || 1;
}
