import { isDeepStrictEqual } from "node:util";
import { isRecord } from "../../input/validation.js";
import type { KubeObject } from "../objects.js";

export type Conditions = readonly { readonly type: string; readonly [field: string]: unknown }[];

/** The `conditions` of a status, if they are a list that can be merged by `type`. */
export function conditionsIn(status: unknown): Conditions | undefined {
  const conditions = isRecord(status) ? status.conditions : undefined;
  if (!Array.isArray(conditions)) return undefined;
  const hasOwnType = (each: { type?: unknown } | null, index: number): boolean =>
    typeof each?.type === "string" && conditions.findIndex(({ type }) => type === each.type) === index;
  return conditions.every(hasOwnType) ? conditions : undefined;
}

export function statusOf(object: unknown): Record<string, unknown> {
  return isRecord(object) && isRecord(object.status) ? object.status : {};
}

/** A condition that is given just as it was read may be another writer's, and stale. It is no edit. */
export function isPassedOn(condition: Conditions[number], read: Conditions): boolean {
  return read.some((each) => isDeepStrictEqual(each, condition));
}

/** The types that the caller has added, changed or removed. It may also pass on what it was last `answered`. */
export function editedTypes(wanted: Conditions, base: Conditions, answered: Conditions = []): string[] {
  const seen = [...base, ...answered];
  const changed = wanted.filter((condition) => !isPassedOn(condition, seen));
  const removed = base.filter(({ type }) => !wanted.some((each) => each.type === type));
  return [...changed, ...removed].map(({ type }) => type);
}

/** The edited conditions as the caller wants them, and the rest as they are stored. Those in `order` come first. */
export function mergeConditions<C extends { readonly type: string }>(
  wanted: readonly C[],
  edited: readonly string[],
  stored: readonly C[],
  order = wanted,
): C[] {
  const types = new Set([...order, ...stored, ...wanted].map(({ type }) => type));
  return [...types].flatMap((type) =>
    (edited.includes(type) ? wanted : stored).filter((each) => each.type === type),
  );
}

/** Whether the schema keys the conditions, so that an apply leaves alone those that it does not list. */
export function hasKeyedConditions({ metadata }: KubeObject): boolean {
  return (metadata.managedFields ?? []).some(({ fieldsV1 }) => {
    const fields = fieldsV1 as { "f:status"?: { "f:conditions"?: object } } | undefined;
    return Object.keys(fields?.["f:status"]?.["f:conditions"] ?? {}).some((key) => key.startsWith("k:"));
  });
}
