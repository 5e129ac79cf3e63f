import { isDeepStrictEqual } from "node:util";
import { conditionTime, type NewCondition, setCondition } from "../../definitions/conditions.js";
import { isRecord } from "../../input/validation.js";

type Status = Readonly<Record<string, unknown>>;
type Condition = { readonly type: string; readonly status: string; readonly observedGeneration?: number };

/** One part of a status, with the value that it is to have. `undefined` removes a field. */
export type StatusChange =
  | { readonly field: string; readonly value: unknown }
  | { readonly condition: string; readonly value: NewCondition };

export interface StatusFacts {
  /** As the server has it. */
  readonly status: Status;
  /** Of the object that the hook was handed. */
  readonly generation: number | undefined;
  readonly hasStatusSubresource: boolean;
  /** Whether the kind comes from `defineCRD`, so that its status has an `observedGeneration` that is ours to set. */
  readonly isDefinedHere?: boolean;
}

/** The parts of the status that `fields` would change. */
export function changesOf(fields: Status, facts: StatusFacts): StatusChange[] {
  // Without the subresource, to record the generation would raise it.
  const observed = facts.isDefinedHere &&
    facts.hasStatusSubresource && { observedGeneration: facts.generation };
  const changes = Object.entries({ ...observed, ...fields }).flatMap(([field, value]): StatusChange[] =>
    field === "conditions" && Array.isArray(value)
      ? value.map((condition) => conditionChange(condition, facts))
      : [{ field, value: value ?? undefined }],
  );
  return changes.filter((change) => !isDeepStrictEqual(change.value, partOf(facts.status, change)));
}

/** What a status has in the place of a change. A condition's time follows from the rest, so it is left out. */
export function partOf(status: Status, change: StatusChange): unknown {
  if ("field" in change) return status[change.field];
  const condition = conditionsOf(status).find(({ type }) => type === change.condition);
  return condition && without("lastTransitionTime", condition);
}

/** The merge patch of a status that makes the changes, and holds nothing else that it can do without. */
export function patchOf(
  changes: readonly StatusChange[],
  { status, generation }: StatusFacts,
  now: number,
): Status {
  const patch = new Map<string, unknown>();
  let conditions = conditionsOf(status);
  for (const change of changes) {
    if ("field" in change) {
      patch.set(change.field, difference(status[change.field], change.value));
    } else {
      conditions = setCondition(conditions, {
        ...change.value,
        observedGeneration: generation,
        lastTransitionTime: conditionTime(now),
      });
      patch.set("conditions", conditions);
    }
  }
  return Object.fromEntries(patch);
}

function conditionChange(given: NewCondition, facts: StatusFacts): StatusChange {
  const conditions = conditionsOf(facts.status);
  const previous = conditions.find(({ type }) => type === given.type);
  // Without the subresource each write raises the generation. To record that one would raise it again.
  const isRaisedByStatus =
    !facts.hasStatusSubresource &&
    conditions.some(
      ({ observedGeneration = Number.NaN }) => observedGeneration + 1 >= Number(facts.generation),
    );
  const observedGeneration = previous && isRaisedByStatus ? previous.observedGeneration : facts.generation;
  const value = {
    ...without("observedGeneration", without("lastTransitionTime", given)),
    message: given.message ?? "",
    ...(observedGeneration !== undefined && { observedGeneration }),
  };
  return { condition: given.type, value };
}

function conditionsOf({ conditions }: Status): readonly Condition[] {
  return Array.isArray(conditions) ? conditions : [];
}

function difference(from: unknown, to: unknown): unknown {
  if (!isRecord(from) || !isRecord(to)) return to ?? null;
  const keys = [...new Set([...Object.keys(from), ...Object.keys(to)])];
  const changed = keys.filter((key) => !isDeepStrictEqual(from[key], to[key]));
  return Object.fromEntries(changed.map((key) => [key, difference(from[key], to[key])]));
}

function without<T extends object>(field: string, object: T): T {
  return Object.fromEntries(Object.entries(object).filter(([key]) => key !== field)) as T;
}
