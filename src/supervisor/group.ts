import { combineLatest, map, type Observable, of, shareReplay } from "rxjs";
import { declarationsOf, requirementsOf } from "../definitions/declarations.js";
import type { Report } from "../definitions/report.js";
import type { Controller, Group } from "../definitions/types.js";
import { Barrier } from "./barrier.js";
import { superviseDefinition } from "./controllers.js";
import type { Environment } from "./environment.js";
import { followFacts } from "./facts.js";
import { type Facts, notReady, plan, type Requirement, requirement, together } from "./plan.js";

/** Each controller of a large group would otherwise name all the others, whose own rows say what they lack. */
const MOST_NAMED = 10;

/** Supervises a group's controllers, each of which runs only while all of them can. */
async function superviseGroup(group: Group, outer: Environment, signal: AbortSignal): Promise<void> {
  const names = group.controllers.map(({ name }) => name);
  const off = outer.disabled.has(group.name);
  const restarts$ = outer.restarts$.pipe(map((name) => (name === group.name ? undefined : name)));
  const environment = { ...outer, restarts$, disabled: off ? new Set(names) : outer.disabled };
  const { cluster, disabled } = environment;
  const shared = <T>(values: Observable<T>): Observable<T> =>
    values.pipe(shareReplay({ bufferSize: 1, refCount: true }));

  const required = requirementsOf(group.requiresCRD);
  const own$ = shared(
    followFacts(cluster, group, required).pipe(map((facts) => requirement(required, facts))),
  );

  // An `each` may have no instance at all, so it follows the group but does not hold it back.
  const binding = group.controllers.filter((controller) => !declarationsOf(controller).each);
  const members = new Map(binding.map((controller) => [controller.name, memberOf(controller)]));
  const barrier = new Barrier([...members.keys()]);

  function memberOf(controller: Controller): {
    facts$: Observable<Facts>;
    obstacle$: Observable<Report | undefined>;
  } {
    const declarations = declarationsOf(controller);
    const facts$ = shared(followFacts(cluster, controller, [declarations.primary, ...declarations.required]));
    const plan$ = facts$.pipe(map((facts) => plan(declarations, false, facts)));
    const why$ = plan$.pipe(
      map((next) => (next.action === "run" ? undefined : notReady(controller.name, next.why))),
    );
    const isOff = disabled.has(controller.name);
    return { facts$, obstacle$: isOff ? of(notReady(controller.name, { state: "disabled" })) : why$ };
  }

  function requirementFor(own: string): Observable<Requirement> {
    const others = [...members].filter(([name]) => name !== own).map(([, { obstacle$ }]) => obstacle$);
    return combineLatest([own$, ...others]).pipe(
      map(([ofGroup, ...obstacles]) => {
        const unmet = together(
          ["unmet" in ofGroup ? notReady(group.name, ofGroup.unmet) : undefined, ...obstacles],
          MOST_NAMED,
        );
        return unmet ? { unmet } : ofGroup;
      }),
    );
  }

  await Promise.all(
    group.controllers.map((controller) =>
      superviseDefinition(controller, environment, signal, {
        requirement$: requirementFor(controller.name),
        facts$: members.get(controller.name)?.facts$,
        barrier,
      }),
    ),
  );
}

export function superviseItem(
  item: Controller | Group,
  environment: Environment,
  signal: AbortSignal,
): Promise<void> {
  return item.kind === "group"
    ? superviseGroup(item, environment, signal)
    : superviseDefinition(item, environment, signal);
}
