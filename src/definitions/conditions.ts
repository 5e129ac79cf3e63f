import { mergeConditions } from "../kube/client/merge-conditions.js";

/** An entry of `status.conditions`. */
export interface StatusCondition {
  type: string;
  status: "True" | "False" | "Unknown";
  reason: string;
  message: string;
  observedGeneration?: number | undefined;
  lastTransitionTime: string;
}

/** A condition as one states it. Its time, and an empty message, are filled in. */
export type NewCondition = Omit<StatusCondition, "lastTransitionTime" | "message"> & Partial<StatusCondition>;

/** The most that oncrd puts into a condition's message. */
export const MESSAGE_BYTES = 2000;

/** In whole seconds, as Kubernetes writes it. */
export function conditionTime(ms: number): string {
  return new Date(ms).toISOString().replace(/\.\d+Z$/, "Z");
}

/**
 * Returns the conditions with one added or replaced. As Kubernetes requires, `lastTransitionTime`
 * moves only when `status` does, so writing an unchanged condition changes nothing.
 *
 * @example const conditions = setCondition(status?.conditions, { type: "Synced", status: "True", reason: "Copied" });
 */
export function setCondition<C extends { readonly type: string; readonly status: string } = StatusCondition>(
  conditions: readonly C[] | undefined,
  condition: NewCondition,
): (C | StatusCondition)[] {
  const all = conditions ?? [];
  const previous: Partial<Record<keyof StatusCondition, unknown>> | undefined = all.find(
    ({ type }) => type === condition.type,
  );
  const kept = previous?.status === condition.status ? (previous.lastTransitionTime as string) : undefined;
  const lastTransitionTime = kept ?? condition.lastTransitionTime ?? conditionTime(Date.now());
  const next = { ...condition, message: condition.message ?? "", lastTransitionTime };
  return mergeConditions<C | StatusCondition>([next], [next.type], all, all);
}
