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

/** The types that the caller has added, changed or removed. It may also pass on what it was last `answered`. */
export function editedTypes(wanted: Conditions, base: Conditions, answered: Conditions = []): string[] {
  const seen = [...base, ...answered];
  const changed = wanted.filter((condition) => !seen.some((each) => isDeepStrictEqual(each, condition)));
  const removed = base.filter(({ type }) => !wanted.some((each) => each.type === type));
  return [...changed, ...removed].map(({ type }) => type);
}

/** The edited conditions as the caller wants them, and the rest as they are stored. */
export function mergeConditions(
  wanted: Conditions,
  edited: readonly string[],
  stored: Conditions,
): Conditions {
  const listed = wanted.flatMap((condition) =>
    edited.includes(condition.type) ? [condition] : stored.filter(({ type }) => type === condition.type),
  );
  const added = stored.filter(
    ({ type }) => !edited.includes(type) && !wanted.some((each) => each.type === type),
  );
  return [...listed, ...added];
}

/** Whether the schema keys the conditions, so that an apply leaves alone those that it does not list. */
export function hasKeyedConditions({ metadata }: KubeObject): boolean {
  return (metadata.managedFields ?? []).some(({ fieldsV1 }) => {
    const fields = fieldsV1 as { "f:status"?: { "f:conditions"?: object } } | undefined;
    return Object.keys(fields?.["f:status"]?.["f:conditions"] ?? {}).some((key) => key.startsWith("k:"));
  });
}
