// What the API server does to a value by its schema: it fills in defaults, and prunes unknown fields.
import { isRecord } from "../../../input/validation.js";
import { EMBEDDED, fieldOf, type Node, OF_RESOURCES, OPEN } from "./node.js";

/** The value for a field that an object lacks, or `undefined` to leave it out. `index` is its place among the fields. */
export type Filler = (field: Node, isRequired: boolean, index: number) => unknown;

/** The schema by which one object is filled, where its node is a union. */
type Chooser = (node: Node, value: object) => Node;

/** The schema of one entry of an object, be that a named field or a key of a map. */
export function entryOf(node: Node | undefined, name: string): Node | undefined {
  if (!node) return undefined;
  return fieldOf(node, name) ?? (isRecord(node.additionalProperties) ? node.additionalProperties : undefined);
}

/** A value in which `filler` has had its say on each missing field, also within what it gave. */
export function filled<T>(value: T, given: Node | undefined, filler: Filler, choose?: Chooser): T {
  if (!given) return value;
  if (Array.isArray(value)) return value.map((item) => filled(item, given.items, filler, choose)) as T;
  if (!isRecord(value)) return value;
  const node = choose?.(given, value) ?? given;
  const entries = new Map(Object.entries(value));
  for (const [index, [name, field]] of Object.entries(node.properties ?? {}).entries()) {
    const had = entries.get(name);
    if (had !== undefined && (had !== null || field.nullable)) continue;
    const made = filler(field, node.required?.includes(name) ?? false, index);
    if (made === undefined) entries.delete(name);
    else entries.set(name, made);
  }
  return Object.fromEntries(
    [...entries].map(([name, each]) => [name, filled(each, entryOf(node, name), filler, choose)]),
  ) as T;
}

export function withDefaults<T>(value: T, node: Node): T {
  return filled(value, node, (field) => field.default);
}

/**
 * A value without the fields that `node` has no room for. With `among`, only the fields that this other schema
 * has at the same place are taken out.
 */
export function pruned<T>(value: T, node: Node | undefined, among?: Node): T {
  if (!node) return value;
  if (Array.isArray(value))
    return value.map((item) => pruned(item, node.items, among && (among.items ?? {}))) as T;
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).flatMap(([name, each]) => {
    if (node[EMBEDDED] && OF_RESOURCES.includes(name)) return [[name, each]];
    const [field, other] = [entryOf(node, name), entryOf(among, name)];
    if (field) return [[name, pruned(each, field, among && (other ?? {}))]];
    return node[OPEN] || (among && !other) ? [[name, each]] : [];
  });
  return Object.fromEntries(entries);
}
