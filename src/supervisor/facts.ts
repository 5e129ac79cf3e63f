import { combineLatest, defer, map, Observable, of, retry, timer } from "rxjs";
import { after } from "../async/time.js";
import type { Problem } from "../cache/informer.js";
import type { Cluster } from "../cluster/cluster.js";
import type { Alternatives, Declarations } from "../definitions/declarations.js";
import type { Report } from "../definitions/report.js";
import type { Condition, Controller } from "../definitions/types.js";
import { describeThrow } from "../telemetry/causes.js";
import type { OwnReport } from "./blocked.js";
import { createObserve } from "./observe.js";
import { type Facts, type Plan, plan, type Requirement } from "./plan.js";
import { startBackoff } from "./start-backoff.js";

/** A condition that stays silent counts as false, or finalizers would wait for it for ever. */
const FIRST_ANSWER_MS = 2000;

/** What a group knows for one of its controllers. */
export interface GroupFacts {
  readonly requirement$: Observable<Requirement | undefined>;
  /** The controller's own facts, if the group follows them too. */
  readonly facts$?: Observable<Facts> | undefined;
}

/** Turns each change of the catalog, or of a condition, into a plan. Emits at once. */
export function followPlans(
  cluster: Cluster,
  controller: Controller,
  declarations: Declarations,
  { requirement$, facts$ }: GroupFacts,
): Observable<Plan> {
  const own$ = facts$ ?? followFacts(cluster, controller, [declarations.primary, ...declarations.required]);
  return combineLatest([own$, requirement$]).pipe(
    map(([facts, group]) => plan(declarations, Boolean(controller.finalizer), { ...facts, group })),
  );
}

/** Follows all that a controller or a group requires. Emits at once, and on each change. */
export function followFacts(
  cluster: Cluster,
  { name, when }: { readonly name: string; readonly when?: Condition },
  required: readonly Alternatives[],
): Observable<Facts> {
  const names = [...new Set(required.flat().map((resource) => resource.name))];
  const entries = names.map((each) =>
    cluster.catalog.follow(each).pipe(map((entry) => [each, entry] as const)),
  );
  return combineLatest([when ? followCondition(cluster, name, when) : of(undefined), ...entries]).pipe(
    map(([condition, ...known]) => ({ entries: new Map(known), condition })),
  );
}

/** Emits why a condition does not hold, or `undefined` while it does. */
function followCondition(cluster: Cluster, user: string, when: Condition): Observable<OwnReport | undefined> {
  return new Observable((subscriber) => {
    let value: boolean | undefined;
    let problem: Problem | undefined;
    let failure: Report | undefined;
    let overdue = false;

    function obstacle(): OwnReport | undefined {
      // While what it observes cannot be read, its last answer stands.
      if (value) return undefined;
      if (failure) return failure;
      if (problem?.reason === "Forbidden") return { state: "waiting", ...problem };
      if (value === false) {
        const message = `its condition is false${problem ? `, or was when it last answered: ${problem.message}` : ""}`;
        return { state: "waiting", reason: "ConditionFalse", message, blocked: Boolean(problem) };
      }
      const message = `its condition has not answered${problem ? `: ${problem.message}` : ""}`;
      return {
        state: "waiting",
        reason: overdue ? "ConditionFalse" : "ClusterUnknown",
        message,
        blocked: true,
      };
    }

    const emit = (): void => subscriber.next(obstacle());
    const observe = createObserve(cluster, user, (next) => {
      problem = next;
      emit();
    });
    const nextDelayMs = startBackoff();
    const backOff = (error: unknown): Observable<unknown> => {
      value = undefined;
      failure = {
        state: "failed",
        reason: "StartFailed",
        message: `its condition threw: ${describeThrow(error)}`,
      };
      emit();
      return timer(nextDelayMs());
    };
    subscriber.add(
      after(FIRST_ANSWER_MS, () => {
        overdue = true;
        emit();
      }),
    );
    emit();
    return defer(() => when({ observe }))
      .pipe(retry({ delay: backOff }))
      .subscribe((holds) => {
        [value, failure] = [Boolean(holds), undefined];
        emit();
      });
  });
}
