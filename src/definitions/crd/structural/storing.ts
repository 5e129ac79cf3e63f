// What the API server does to a value by its schema: it fills in defaults, and prunes unknown fields.
import { isRecord } from "../../../input/validation.js";
import { EMBEDDED, fieldOf, type Node, OF_RESOURCES, OPEN } from "./node.js";

/** The value for a field that an object lacks, or `undefined` to leave it out. */
export type Filler = (field: Node, isRequired: boolean) => unknown;

/** The schema of one entry of an object, be that a named field or a key of a map. */
export function entryOf(node: Node | undefined, name: string): Node | undefined {
  if (!node) return undefined;
  return fieldOf(node, name) ?? (isRecord(node.additionalProperties) ? node.additionalProperties : undefined);
}

/** A value in which `filler` has had its say on each missing field, also within what it gave. */
export function filled<T>(value: T, node: Node | undefined, filler: Filler): T {
  if (!node) return value;
  if (Array.isArray(value)) return value.map((item) => filled(item, node.items, filler)) as T;
  if (!isRecord(value)) return value;
  const entries = new Map(Object.entries(value));
  const required = requiredOf(node, value);
  for (const [name, field] of Object.entries(node.properties ?? {})) {
    const given = entries.get(name);
    if (given !== undefined && (given !== null || field.nullable)) continue;
    const made = filler(field, required.includes(name));
    if (made === undefined) entries.delete(name);
    else entries.set(name, made);
  }
  return Object.fromEntries(
    [...entries].map(([name, each]) => [name, filled(each, entryOf(node, name), filler)]),
  ) as T;
}

/** A value that is whole in none of a union's choices may be meant for any of them. */
function requiredOf({ required = [], oneOf, anyOf }: Node, value: object): readonly string[] {
  const choices = (oneOf ?? anyOf)?.map((choice) => choice.required ?? []) ?? [];
  const isWhole = choices.some((names) => names.every((name) => name in value));
  return isWhole ? required : [...required, ...choices.flat()];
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
