import { OBJECT_PROBLEMS, type ObjectProblem } from "../../definitions/explanation.js";
import type { ControllerStatus, Outage, UnhandledRejections } from "../../supervisor/status.js";
import { counted, formatCount, joined } from "./text.js";
import { ageOf } from "./time.js";

type Counted = Pick<ControllerStatus, "objects">;

export const MESSAGES_WITHHELD =
  'Messages are shown only on the process\'s own machine, at localhost. Use "kubectl exec" or "kubectl port-forward".';

export const SHUTTING_DOWN = "This process is shutting down.";

/** As in `audit/widgets.example.com@eu`. */
export function rowName(
  name: string,
  { instance, cluster }: Pick<ControllerStatus, "instance" | "cluster">,
): string {
  return `${name}${instance ? `/${instance}` : ""}${cluster ? `@${cluster}` : ""}`;
}

export function problemsOf({ objects }: Counted): ObjectProblem[] {
  return OBJECT_PROBLEMS.filter((problem) => objects?.[problem]);
}

/** As in `3 failing, 1 stuck`. Empty if no object has a problem. */
export function describeProblems(row: Counted): string {
  return problemsOf(row)
    .map((problem) => `${formatCount(row.objects?.[problem] ?? 0)} ${problem}`)
    .join(", ");
}

/** As in `3 objects waiting`, since a controller can be waiting too. Empty if no object waits. */
export function describeWaiting({ objects }: Counted): string {
  return objects?.waiting ? `${counted(objects.waiting, "object")} waiting` : "";
}

/** As in `stalled for 5m, 3 failing`. Empty if it is not stalled and no object has a problem. */
export function describeTrouble(row: ControllerStatus, now: number): string {
  return joined(
    ", ",
    row.stalledSince && `stalled for ${ageOf(row.stalledSince, now)}`,
    describeProblems(row),
  );
}

/** Those that the row's message does not name already. */
export function describeMissing({ missing = [], message = "" }: ControllerStatus): string {
  const words = message.split(/[\s;:,]+/);
  const unnamed = missing.filter((name) => !words.includes(name));
  return unnamed.length > 0 ? `missing: ${unnamed.join(", ")}` : "";
}

/** `howLong` reads as `for 5m` or `since 10:00`. */
export function describeOutage({ cluster, message }: Outage, howLong: string): string {
  return joined(": ", `${joined(" of ", "The API server", cluster)} has not answered ${howLong}`, message);
}

/** `when` reads as `5m ago` or `at 10:00`. */
export function describeRejections({ count, message }: UnhandledRejections, when: string): string {
  return joined(": ", `${counted(count, "unhandled rejection")}, the latest ${when}`, message);
}
