import { BehaviorSubject, filter, type Observable, of, take, tap } from "rxjs";
import { subscribe } from "../async/signals.js";
import { superviseEach } from "../async/supervise-each.js";
import { matchingCrds } from "../catalog/queries.js";
import { declarationsOf } from "../definitions/declarations.js";
import type { Report } from "../definitions/report.js";
import type { Controller, Each } from "../definitions/types.js";
import { formatLabelSelector, labelRequirements } from "../kube/selectors.js";
import type { Permit } from "./allocator.js";
import type { Barrier } from "./barrier.js";
import { UNREADABLE } from "./blocked.js";
import type { Row } from "./board.js";
import { superviseController } from "./controller-loop.js";
import type { Environment } from "./environment.js";
import { followPlans, type GroupFacts } from "./facts.js";

/** What a group adds for one of its controllers. */
interface Membership extends GroupFacts {
  readonly barrier?: Barrier | undefined;
}

const ALONE: Membership = { requirement$: of(undefined) };

/** Supervises a controller, with all of its instances, until `signal` fires. */
export function superviseDefinition(
  controller: Controller,
  environment: Environment,
  signal: AbortSignal,
  membership = ALONE,
): Promise<void> {
  const { board, cluster, disabled } = environment;
  if (disabled.has(controller.name))
    return board.show({ name: controller.name, cluster: cluster.name }, { state: "disabled" }, signal);
  const declarations = declarationsOf(controller);
  const run = (permit: Permit): Promise<void> => {
    if (declarations.each)
      return superviseInstances({ controller, permit }, declarations.each, environment, signal, membership);
    const plans$ = followPlans(cluster, controller, declarations, membership);
    return superviseController(
      { controller, permit, declarations, plans$, barrier: membership.barrier },
      environment,
      signal,
    );
  };
  return environment.allocator.withPermit(controller, signal, run, onceAble(controller, environment));
}

/** Emits once the controller, or an instance of it, runs here or waits only for what every replica lacks. */
function onceAble({ name }: Controller, { board, cluster }: Environment): Observable<unknown> {
  const isAble = ({ id, status: { state, reason = "" } }: Row): boolean =>
    id.name === name &&
    id.cluster === cluster.name &&
    (state === "running" ||
      ((state === "waiting" || state === "finalizing") && !UNREADABLE.includes(reason)));
  return board.changed$.pipe(
    filter(() => board.sorted.some(isAble)),
    take(1),
  );
}

async function superviseInstances(
  { controller, permit }: { controller: Controller; permit: Permit },
  { group, labels, ...options }: Each["each"],
  environment: Environment,
  signal: AbortSignal,
  membership: Membership,
): Promise<void> {
  const { board, cluster } = environment;
  const selector = labels && formatLabelSelector(labelRequirements(labels));
  const pattern = [group && `the group ${group}`, selector && `the labels ${selector}`]
    .filter(Boolean)
    .join(" and ");
  const noMatch: Report = {
    state: "waiting",
    reason: "CRDNotFound",
    message: `no CRD has ${pattern || "been installed"}`,
  };
  const wanted$ = new BehaviorSubject<ReadonlyMap<string, true>>(new Map());
  let candidates: readonly string[] = [];
  let idleReport = noMatch;
  /** Instances with work to do. Each is kept until its own plan ends it, so that it stops for the true reason. */
  const active = new Set<string>();
  let instances = 0;
  let placeholder: Row | undefined;

  function update(): void {
    const names = new Set([...candidates, ...active]);
    const known = wanted$.value;
    if (names.size !== known.size || [...names].some((name) => !known.has(name))) {
      wanted$.next(new Map([...names].map((name) => [name, true])));
    }
    if (names.size === 0 && instances === 0 && !signal.aborted) {
      placeholder ??= board.open({ name: controller.name, cluster: cluster.name });
      placeholder.set(idleReport);
    } else {
      placeholder?.close();
      placeholder = undefined;
    }
  }

  async function superviseInstance(name: string, _: true, stop: AbortSignal): Promise<void> {
    const declarations = { ...declarationsOf(controller), primary: [{ ...options, name }] };
    const plans$ = followPlans(cluster, controller, declarations, membership).pipe(
      tap(({ action }) => {
        if (action !== "wait") active.add(name);
        // Put off until the loop has seen this plan.
        else if (active.delete(name)) queueMicrotask(update);
      }),
    );
    instances++;
    await superviseController(
      { controller, permit, declarations, plans$, instance: name, barrier: membership.barrier },
      environment,
      stop,
    );
    instances--;
    update();
  }

  const supervising = superviseEach(wanted$, superviseInstance, signal);
  subscribe(matchingCrds(cluster.catalog, group, selector), signal, (found) => {
    if ("names" in found) candidates = found.names;
    idleReport = "names" in found ? noMatch : { state: "waiting", ...found };
    update();
  });
  await supervising;
  placeholder?.close();
}
