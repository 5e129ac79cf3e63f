// Reads a status of any shape: a CRD may give `conditions` or `observedGeneration` another type.
import { isRecord } from "../../input/validation.js";

export const UNSEEN = "its controller has not seen its latest spec";

export interface Condition {
  readonly type: string;
  readonly status: string;
  /** Its message, or else its reason. */
  readonly detail: string;
  readonly reason: string;
  /** Unset if it does not say which generation it is about. */
  readonly generation: number | undefined;
}

/** The value at a path, or `undefined` if there is none. */
export function at(value: unknown, ...path: string[]): unknown {
  return path.reduce((parent, key) => (isRecord(parent) ? parent[key] : undefined), value);
}

export function recordsIn(list: unknown): Record<string, unknown>[] {
  return Array.isArray(list) ? list.filter(isRecord) : [];
}

export function textOf(value: unknown): string {
  return typeof value === "string" ? value : "";
}

/** The `conditions` of a status, or of a part of one. */
export function conditionsOf(holder: unknown): Condition[] {
  return recordsIn(at(holder, "conditions"))
    .filter(({ type }) => typeof type === "string")
    .map(({ type, status, reason, message, observedGeneration }) => ({
      type: textOf(type),
      // Some controllers write `true` or "true".
      status: String(status ?? "Unknown").replace(/^[tf]/, (letter) => letter.toUpperCase()),
      detail: textOf(message) || textOf(reason),
      reason: textOf(reason),
      // Generations begin at 1, so 0 is Go's value for a field that was never set.
      generation: generationIn(observedGeneration) || undefined,
    }));
}

/** Some kinds have it as a string. One of nine digits or more is a hash of the spec. */
export function generationIn(value: unknown): number | undefined {
  if (typeof value === "string" && /^\d{1,8}$/.test(value)) return Number(value);
  return typeof value === "number" ? value : undefined;
}

/** Whether what was reported for a generation is out of date. A report that names none cannot be shown to be. */
export type IsStale = (observed: number | undefined) => boolean;

export function staleness(generation: number | undefined, hasStatusSubresource: boolean): IsStale {
  return (observed) => {
    if (observed === undefined || generation === undefined || observed === generation) return false;
    // Without the subresource, the write of the report has itself raised the generation.
    return hasStatusSubresource || observed < 1 || observed + 1 !== generation;
  };
}

export function isTrue({ status }: Condition): boolean {
  return status === "True";
}

export function describe({ type, status, detail }: Condition): string {
  return detail ? `${type} is ${status}: ${detail}` : `${type} is ${status}`;
}

export function describeStale({ type }: Condition): string {
  return `its ${type} condition is about an earlier spec`;
}

/** Why a condition that has to be true is not. */
export function unlessTrue(conditions: readonly Condition[], type: string): string | undefined {
  const condition = conditions.find((each) => each.type === type);
  if (!condition) return `${type} is not reported`;
  return isTrue(condition) ? undefined : describe(condition);
}

/** A value without the fields that Go writes, or leaves out, when nothing has set them. */
export function withoutZeros(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(withoutZeros) : undefined;
  if (!isRecord(value)) return value || undefined;
  const fields = Object.entries(value)
    .map(([key, field]) => [key, withoutZeros(field)])
    .filter(([, field]) => field !== undefined);
  return fields.length > 0 ? Object.fromEntries(fields) : undefined;
}
