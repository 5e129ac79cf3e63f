import { isRecord } from "../input/validation.js";
import type { ManagedFieldsEntry, ObjectMeta } from "./objects.js";

type Path = readonly (string | number)[];

/**
 * The field managers of a field, the latest writer first. A path does not tell which member of a list it leads
 * through, so whoever has a part of that list counts.
 */
export function managersOf(entries: readonly ManagedFieldsEntry[], path: Path): string[] {
  // The server moves a Secret's `stringData` to `data` after it has noted the managers.
  const paths = path[0] === "data" ? [path, path.with(0, "stringData")] : [path];
  return entries
    .filter(({ fieldsV1 }) => paths.some((each) => has(fieldsV1, each)))
    .sort((a, b) => (b.time ?? "").localeCompare(a.time ?? ""))
    .flatMap(({ manager }) => manager ?? []);
}

/**
 * The `managedFields` without what this manager has patched, or `undefined` if that would be no change. Whoever holds a
 * field keeps every other manager from changing it by an apply, and from removing what is around it.
 */
export function withoutUpdatesOf(
  manager: string,
  { managedFields = [] }: ObjectMeta,
): ManagedFieldsEntry[] | undefined {
  const rest = managedFields.filter((entry) => entry.manager !== manager || entry.operation !== "Update");
  // With no entry left, the next apply would find that a stranger holds every field.
  return rest.length > 0 && rest.length < managedFields.length ? rest : undefined;
}

function has(set: unknown, [step, ...rest]: Path): boolean {
  const inner = isRecord(set) ? set[`f:${step}`] : undefined;
  if (!isRecord(inner)) return false;
  // A set with no members stands for the whole value.
  return typeof rest[0] !== "string" || Object.keys(inner).length === 0 || has(inner, rest);
}
