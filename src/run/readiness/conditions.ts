// What the conditions of a custom object say. Kubernetes fixes no types, so these are the ones in common use.
import { type Condition, describe, describeStale, type IsStale, isTrue } from "./status.js";
import { ASSUMED, CONFIRMED, combined, notReady, type Verdict } from "./verdict.js";

/** Each speaks for the whole object, and has to be true if it is there. */
const SUMMARIES: ReadonlySet<string> = new Set([
  "Ready",
  "Available",
  "Healthy",
  "Succeeded",
  "Synced",
  "Reconciled",
  "Installed",
  "Accepted",
  "Programmed",
  "ResolvedRefs",
]);

/** Each is trouble when true, whatever a summary says. */
const TROUBLES: ReadonlySet<string> = new Set([
  "Stalled",
  "Reconciling",
  "NotReady",
  "Degraded",
  "Failed",
  "Error",
  "InvalidSpec",
  "PartiallyInvalid",
  "Conflicted",
]);

/** Other types that are bad news when true. A summary overrules them: `Progressing` often stays true for good. */
const NEGATIVE: readonly RegExp[] = [
  /Error|Fail|Invalid|Denied|Degraded|Missing|Not[A-Z]|Unhealthy|Unavailable|Unready/,
  /Pending|Waiting|Paused|Suspended|Stopped/,
  /Progress|Creating|Initializing|Provisioning|Installing|Issuing|Updating|Deleting|Terminating/,
];
/** These say nothing of whether the object works. */
const NEUTRAL = /Warning|Deprecat/;

export function judgeConditions(conditions: readonly Condition[], isStale: IsStale): Verdict {
  const summaries = conditions.filter(({ type }) => SUMMARIES.has(type));
  const stale = staleAmong(summaries.length > 0 ? decisive(summaries) : newest(conditions), isStale);
  if (stale) return notReady(describeStale(stale));
  const trouble = conditions.find(isTrouble) ?? summaries.find((each) => !isTrue(each));
  if (trouble) return notReady(describe(trouble));
  return summaries.length > 0 ? CONFIRMED : judgeByNames(conditions);
}

function isTrouble(condition: Condition): boolean {
  // Kinds that are modelled on the Deployment stay `Available` while a rollout fails.
  return (
    (TROUBLES.has(condition.type) && isTrue(condition)) || condition.reason === "ProgressDeadlineExceeded"
  );
}

/** With no summary, a type is taken as good news when true, unless its name says otherwise. */
function judgeByNames(conditions: readonly Condition[]): Verdict {
  const telling = conditions.filter((each) => !NEUTRAL.test(each.type) && !isIdle(each));
  const isNegative = ({ type }: Condition): boolean =>
    TROUBLES.has(type) || NEGATIVE.some((words) => words.test(type));
  const trouble = telling.find((each) => (isNegative(each) ? isTrue(each) : !isTrue(each)));
  if (trouble) return notReady(describe(trouble));
  return telling.some(isTrue) ? CONFIRMED : ASSUMED;
}

/** An activity that is not under way, such as `Rolling`, is no trouble. */
function isIdle({ type, status }: Condition): boolean {
  return status === "False" && type.endsWith("ing") && type !== "Running";
}

function staleAmong(conditions: readonly Condition[], isStale: IsStale): Condition | undefined {
  return conditions.find(({ generation }) => isStale(generation));
}

/** A `Ready` that names its generation covers the other summaries, some of which are written only once. */
function decisive(summaries: readonly Condition[]): readonly Condition[] {
  const ready = summaries.find(({ type, generation }) => type === "Ready" && generation !== undefined);
  return ready ? [ready] : summaries;
}

/** Other conditions may be written only once too, so the latest of them tells how far the controller has come. */
function newest(conditions: readonly Condition[]): readonly Condition[] {
  const latest = Math.max(...conditions.map(({ generation = 0 }) => generation));
  return conditions.filter(({ generation }) => generation === latest);
}

/**
 * Judges the reports that several controllers keep in one status, such as a route's `parents`. A controller that has
 * gone leaves its last report behind, so stale reports count only if there is no other.
 */
export function judgeReports(reports: readonly (readonly Condition[])[], isStale: IsStale): Verdict {
  const current = reports.filter((conditions) => !staleAmong(newest(conditions), isStale));
  const verdicts = (current.length > 0 ? current : reports).map((each) => judgeConditions(each, isStale));
  return combined(verdicts);
}
