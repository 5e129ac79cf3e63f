import { vi } from "vitest";
import type { Behaviour, Hook } from "./cast.js";
import { type Fault, RETRY_MS } from "./lane.js";
import type { Plan } from "./plans.js";
import type { Restart } from "./server.js";
import { contentsOf, DEFINITIONS, ownedBy, WIDGETS } from "./state.js";
import type { World } from "./world.js";

const CHURN_MS = 90;

const labelled = (chosen: boolean) => ({ labels: { chosen: chosen ? "yes" : "no" } });

/** Everything that can happen. A step that makes no sense at the moment does nothing. */
const STEPS = {
  createCrd({ state }: World, name: string, versions: readonly string[], established: boolean) {
    if (state.crd(name)) return;
    state.put(DEFINITIONS, name, { versions: [...versions], established, metadata: labelled(true) });
    state.compact(name);
  },
  establish({ state }: World, name: string) {
    if (state.crd(name)) state.put(DEFINITIONS, name, { established: true });
  },
  setVersions({ state }: World, name: string, versions: readonly string[]) {
    if (!state.crd(name)) return;
    state.put(DEFINITIONS, name, { versions: [...versions] });
    state.compact(name);
  },
  labelCrd({ state }: World, name: string, chosen: boolean) {
    if (state.crd(name)) state.put(DEFINITIONS, name, { metadata: labelled(chosen) });
  },
  terminateCrd: ({ state }: World, name: string) => state.terminateCrd(name),
  deleteCrd: ({ state }: World, name: string) => state.removeCrd(name),
  /** Unseen, the events are lost, and the next list of CRDs has the same names as the last. */
  recreateCrd(world: World, name: string, unseen: boolean) {
    const versions = world.state.crd(name)?.versions;
    if (!versions) return;
    if (unseen) world.server.cut(DEFINITIONS);
    world.state.removeCrd(name);
    STEPS.createCrd(world, name, versions, true);
    if (unseen) world.state.compact(DEFINITIONS);
  },

  putObject({ state }: World, resource: string, name: string, chosen: boolean) {
    const refused = state.crd(resource)?.metadata.deletionTimestamp && !state.of(resource).objects.has(name);
    if (state.versionsOf(resource).length > 0 && !refused)
      state.put(resource, name, contentsOf(state.revision, chosen));
  },
  deleteObject: ({ state }: World, resource: string, name: string) => state.delete(resource, name),
  /** It goes with no event, nor any for what the watches had yet to deliver. Then the lane heals, and a new list tells. */
  async vanish(world: World, resource: string, name: string) {
    world.server.cut(resource);
    world.state.delete(resource, name);
    world.state.compact(resource);
    world.server.lane(resource).heal();
    await vi.advanceTimersByTimeAsync(RETRY_MS);
  },
  /** Makes an object a widget's child, or with no `owner` a stranger. */
  setOwner({ state }: World, resource: string, name: string, owner?: string) {
    if (state.of(resource).objects.has(name))
      state.put(resource, name, { metadata: owner ? ownedBy(owner) : { ownerReferences: [] } });
  },
  /** As an edit of a widget's spec would. The plan outlasts the widget. */
  setPlan(world: World, name: string, plan: Plan) {
    world.script.plans.set(name, structuredClone(plan));
    STEPS.putObject(world, WIDGETS, name, true);
  },
  /** These objects change faster than they can be reconciled, for a while. */
  async churn(world: World, resource: string, names: readonly string[], forMs: number) {
    for (let ms = 0; ms < forMs; ms += CHURN_MS) {
      for (const name of names) STEPS.putObject(world, resource, name, true);
      await vi.advanceTimersByTimeAsync(CHURN_MS);
    }
  },

  snapshot: ({ server }: World) => server.backup.take(),
  restore(world: World, restart: Restart) {
    world.server.restore(restart);
    world.noteTruth();
  },

  breakLane({ server }: World, lane: string, fault: Fault) {
    server.lane(lane).fault = fault;
  },
  healLane: ({ server }: World, lane: string) => server.lane(lane).heal(),
  deliver: ({ server }: World, lane: string, choice: number) => server.lane(lane).deliver(choice),
  cut({ server, state }: World, resource: string, expired: boolean) {
    server.cut(resource);
    if (expired) state.compact(resource);
  },

  setSwitch(world: World, on: boolean) {
    world.switchedOn = on;
    world.noteTruth();
    world.switch$.next(on);
  },
  add: (world: World, item: string) => world.register(item, true),
  remove: (world: World, item: string) => world.register(item, false),
  restart: (world: World, name?: string) => world.restart(name),
  winLease: (world: World) => world.winLease(),
  loseLease: (world: World) => world.loseLease(),
  /** The lease runs out with no timer to tell of it, as in a process that was frozen. */
  outliveLease(world: World) {
    world.leads = false;
  },

  breakHook({ script }: World, controller: string, hook: Hook, behaviour: "throw" | "hang") {
    script.behaviours.set(`${controller} ${hook}`, behaviour);
  },
  /** With no name, it is for every key that has been told nothing else. */
  setReconcile({ script }: World, controller: string, behaviour: Behaviour, name?: string) {
    script.behaviours.set(`${controller} reconcile${name ? ` ${name}` : ""}`, behaviour);
  },
  mendHooks: ({ script }: World) => script.behaviours.clear(),
  finishCall: ({ script: { hanging } }: World, choice: number) =>
    hanging.splice(choice % hanging.length, 1)[0]?.(),
  wait: (_: World, ms: number) => vi.advanceTimersByTimeAsync(ms),
};

type Steps = typeof STEPS;
type Arguments<F> = F extends (world: World, ...rest: infer A) => unknown ? A : never;
type Action = { [Name in keyof Steps]: [Name, ...Arguments<Steps[Name]>] }[keyof Steps];

/** `race` lets only this many promise callbacks run between its two actions. */
export type Step = Action | ["race", Action, number, Action];

export async function take(world: World, step: Step): Promise<void> {
  if (step[0] === "race") {
    const [, first, ticks, second] = step;
    void take(world, first);
    for (let tick = 0; tick < ticks; tick++) await undefined;
    return take(world, second);
  }
  const [name, ...rest] = step;
  world.note(step.join(" "));
  if (name !== "wait") world.readers.noteStep();
  await (STEPS[name] as (world: World, ...rest: unknown[]) => unknown)(world, ...rest);
}
