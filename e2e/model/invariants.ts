import { getEventListeners } from "node:events";
import { vi } from "vitest";
import { targetOf } from "./answers.js";
import { ACTORS, type Actor, finalizerOf, followsPlans, GRACE_MS, itemOf, STUCK_MS } from "./cast.js";
import { checkHeld } from "./held.js";
import { type Expected, expectedOf, firstServed, kindsOf, mayTouch } from "./oracle.js";
import { freeWorkers, liveCalls, type Run, viewOf } from "./run.js";
import { DEFINITIONS, isSelected, type Stored } from "./state.js";
import { GIVE_WAY_MS } from "./turns.js";
import type { World } from "./world.js";

/** Checks all that must hold between steps. Returns the actors that had some excuse for being behind. */
export function checkStep(world: World): Actor[] {
  checkInformers(world);
  checkHeld(world);
  for (const run of world.witness.runs) checkRun(world, run);
  for (const run of world.witness.runs) if (hasFreeWorker(world, run)) run.turns?.checkNoneIsOwed();
  return ACTORS.filter((actor) => !checkActor(world, actor));
}

function checkInformers({ check, cluster, informers, server }: World): void {
  const watched = [...server.watches]
    .filter(({ resource }) => resource !== DEFINITIONS)
    .map(
      ({ request: { path, query, headers } }) =>
        `${path} ${query?.labelSelector} ${query?.fieldSelector} ${headers?.accept}`,
    );
  check(new Set(watched).size === watched.length, 6, `something is watched twice: ${watched}`);
  const kept = cluster.cache.informers;
  check(watched.length <= kept.length, 6, "a watch has outlived its informer");
  for (const informer of informers) {
    const { users, views, spec } = informer;
    const { name } = spec.served;
    if (kept.includes(informer)) check(users.length > 0, 6, `an informer of ${name} has no users`);
    else check(users.length === 0, 6, `an informer of ${name} was dropped while in use`);
    if (users.length === 0) check(views.size === 0, 2, `a dropped informer of ${name} holds objects`);
  }
}

function checkRun(world: World, { actor, context, started, onStops, stoppingAt, removed }: Run): void {
  const { check } = world;
  const { signal, stopping } = context;
  if (signal.aborted) {
    check(stopping.aborted, 2, `the time of ${actor.id} is up, but it was not asked to stop`);
    check(onStops === Number(started), 2, `${actor.id} had ${onStops} onStop for ${Number(started)} onStart`);
    return;
  }
  check(world.term, 10, `a run of ${actor.id} has outlived the lease`);
  if (stoppingAt === undefined) return;
  check(performance.now() <= stoppingAt + GRACE_MS, 2, `${actor.id} has outlived the graceful timeout`);
  const { state, reason } = world.rowOf(actor) ?? {};
  check(state === "stopping", 2, `${actor.id} is stopping, but shown as ${state}`);
  // A restart is not one any more once the controller or instance has gone.
  const overtaken = removed || (stopping.reason === "Restart" && reason === "Removed");
  check(
    overtaken || reason === stopping.reason,
    2,
    `${actor.id} stops for ${stopping.reason}, but shows ${reason}`,
  );
}

/** A worker can also be taken up by a request that no hook has made. */
function hasFreeWorker({ server }: World, run: Run): boolean {
  const { started, busyUntil, primary } = run;
  const isAsking = [...server.open].some(
    ({ path, method }) => !method && targetOf(path)?.resource === primary.resource,
  );
  return (
    started &&
    !isAsking &&
    performance.now() >= busyUntil &&
    freeWorkers(run.actor, liveCalls(run), STUCK_MS + GIVE_WAY_MS) > 0
  );
}

/** Returns whether it could be held to everything. */
function checkActor(world: World, actor: Actor): boolean {
  const { check, server, witness } = world;
  const { id } = actor;
  const run = witness.runs.findLast((each) => each.actor === actor && !each.context.stopping.aborted);
  const expected = expectedOf(actor, world);
  const { state } = world.rowOf(actor) ?? {};
  if (!world.knowsTruth(actor)) return false;
  world.excused.delete(actor);
  if (!expected) {
    check(!run, 2, `${id} runs, although it should not`);
    return true;
  }
  const { mode, primary, unmatched } = expected;
  if (run) {
    const { resource, version, uid = primary.uid } = run.primary;
    const same = resource === primary.resource && version === primary.version && uid === primary.uid;
    check(
      same,
      3,
      `${id} still runs on ${resource} ${version} ${uid}, not ${Object.values(primary).join(" ")}`,
    );
    check(
      mode === "running" || state !== "running",
      2,
      `${id} runs in full, although it should only finalize`,
    );
    if (state === "running") world.matched.set(actor, primary.uid);
  }
  if (unmatched && !run && world.matched.get(actor) !== primary.uid) return true;
  if (!witness.isIdle(actor) || world.leads !== Boolean(world.term)) return false;
  if (!server.isCalm(primary.resource)) return false;
  const kinds = mode === "running" || !run ? kindsOf(actor, expected) : [];
  if (!kinds.every((kind) => server.isCalm(kind)) || isWaitingForPeer(world, actor)) return false;
  const wanted = world.leads ? mode : "standby";
  check(
    state === wanted && Boolean(run) === world.leads,
    mode === "running" ? 1 : 4,
    `${id} is ${state}, not ${wanted}`,
  );
  if (!run || state !== wanted) return true;
  if (followsPlans(actor.role)) return world.readers.checkAtRest(run);
  checkObjects(world, run, expected);
  return true;
}

/** A member of a group does not start while another is still ending its last run. */
function isWaitingForPeer({ witness }: World, { role }: Actor): boolean {
  return witness.runs.some(
    ({ actor, context }) =>
      itemOf(actor.role) === itemOf(role) && context.stopping.aborted && !context.signal.aborted,
  );
}

function checkObjects(
  { check, state }: World,
  { actor, context, reconciled }: Run,
  expected: Expected,
): void {
  const { id, role } = actor;
  const objects = [...state.of(expected.primary.resource).objects.values()];
  const selected = objects.filter((object) => isSelected(object, role.labelSelector));
  const show = (all: readonly Stored[]): string =>
    all
      .map((object) => `${object.metadata.name} (${viewOf(object, [])})`)
      .sort()
      .join();
  const cached = show(context.cache.list(context.resource) as Stored[]);
  check(cached === show(selected), 1, `${id} has [${cached}] in its cache, not [${show(selected)}]`);
  const other = role.needs ?? role.optional;
  const others = other && firstServed(state, [other]) ? [state.of(other).objects] : [];
  for (const object of objects) {
    const { name, deletionTimestamp, finalizers } = object.metadata;
    const isOwn = selected.includes(object) && !(role.finalizer && deletionTimestamp);
    const isHeld = finalizers?.includes(finalizerOf(role)) && mayTouch(role, object);
    check(isOwn || !isHeld, 4, `${id} has left ${name} stranded`);
    if (!isOwn || expected.mode !== "running") continue;
    const view = viewOf(
      object,
      others.map((each) => each.get(name)),
    );
    const seen = reconciled.get(name);
    check(seen === view, role.optional ? 8 : 9, `${id} last reconciled ${name} at (${seen}), not (${view})`);
    const isWritten = !role.writes || object.status?.[role.name] === object.value;
    check(isWritten, 9, `${id} has not made up for its lost write to ${name}`);
  }
}

/** Once every controller has stopped, only the catalog's own watch and timers may be left. */
export function checkControllersLeftNothing(world: World): void {
  const { check, server, cluster, board, switch$, restarts$, leadership$, items$ } = world;
  check(!world.running.has("controllers"), 2, "the controllers have not stopped");
  check(board.rows.size === 0, 2, "rows are left");
  check(cluster.cache.informers.length === 0, 2, "informers are left");
  const isCatalogs = ({ path, query }: { path: string; query?: object | undefined }): boolean =>
    !path.includes("/v") ||
    (path.includes(DEFINITIONS) && !(query as { labelSelector?: string })?.labelSelector);
  const requests = [...server.open, ...[...server.watches].map(({ request }) => request)];
  check(requests.every(isCatalogs), 2, `requests are left: ${requests.map(({ path }) => path)}`);
  const subjects = { switch$, restarts$, leadership$, items$, changed$: cluster.catalog.changed$ };
  for (const [name, { observed }] of Object.entries(subjects))
    check(!observed, 2, `${name} is still subscribed`);
  for (const signal of [world.deadline.signal, world.term?.signal])
    check(!signal || getEventListeners(signal, "abort").length === 0, 2, "abort listeners are left");
}

export function checkNothingIsLeft({ check, server, running }: World): void {
  check(running.size === 0, 2, `still running: ${[...running]}`);
  check(server.open.size + server.watches.size === 0, 2, "requests are left");
  check(vi.getTimerCount() === 0, 2, `${vi.getTimerCount()} timers are left`);
}
