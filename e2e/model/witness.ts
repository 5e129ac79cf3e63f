import type { Context } from "../../src/definitions/context.js";
import type { Result } from "../../src/definitions/types.js";
import type { Key } from "../../src/kube/objects.js";
import type { ApiRequest } from "../../src/kube/transport.js";
import { revisionIn } from "../support/revisions.js";
import {
  ACTORS,
  type Actor,
  finalizerOf,
  followsPlans,
  GRACE_MS,
  POLL_MS,
  ROLES,
  type Role,
} from "./cast.js";
import { mayTouch } from "./oracle.js";
import { type Call, liveCalls, type Run, viewOf } from "./run.js";
import { canRead, turnsOf } from "./scene.js";
import type { Script } from "./script.js";
import { isSelected, type Stored } from "./state.js";
import type { World } from "./world.js";

/** Stands in for the hooks of every controller, and checks what can be checked at the moment of a call. */
export class Witness {
  readonly runs: Run[] = [];
  readonly #world: World;
  readonly #script: Script;
  readonly #finalized = new Set<string>();
  readonly #deleted = new Map<string, number>();

  constructor(world: World) {
    this.#world = world;
    this.#script = world.script;
  }

  /** Whether an actor's own hooks are no reason for it to be behind. */
  isIdle(actor: Actor): boolean {
    const busy = this.runs.some(
      (run) => run.actor === actor && (liveCalls(run).length > 0 || performance.now() < run.busyUntil),
    );
    return !busy && this.#script.hasRetried(actor.role);
  }

  async onStart(role: Role, context: Context): Promise<Run> {
    const { check, server } = this.#world;
    const { name: resource, version } = context.resource;
    const actor = ACTORS.find(
      (each) => each.role === role && (each.instance ?? resource) === resource,
    ) as Actor;
    const overlaps = this.runs.some((run) => run.actor === actor && !run.context.signal.aborted);
    check(!overlaps, 3, `two runs of ${actor.id} overlap`);
    check(!context.stopping.aborted, 2, `${actor.id} started a run that was stopping already`);
    check(canRead(context, context.resource), 1, `${actor.id} started before its list`);
    const calls = new Set<Call>();
    const run: Run = {
      actor,
      context,
      primary: { resource, version, uid: server.toldUids.get(resource) },
      calls,
      reconciled: new Map(),
      written: new Map(),
      turns: turnsOf(this.#world, actor, context, calls),
      busyUntil: 0,
      started: false,
      onStops: 0,
    };
    this.#allowForOlderCache(run);
    this.runs.push(run);
    // What it started on may be untrue already.
    if (!this.#world.knowsTruth(actor)) this.#world.excused.add(actor);
    context.stopping.addEventListener("abort", () => {
      run.stoppingAt = performance.now();
      this.#world.onStopping(run);
    });
    context.signal.addEventListener("abort", () => {
      const inTime = performance.now() < (run.stoppingAt ?? Number.POSITIVE_INFINITY) + GRACE_MS;
      const cutShort = inTime && liveCalls(run, true).length > 0 && context.signal.reason !== "LeaseLost";
      check(!cutShort, 2, `the work of ${actor.id} was abandoned before the graceful timeout`);
    });
    await this.#script.call(run, "onStart", undefined, context);
    run.started = true;
    return run;
  }

  async onStop(context: Context): Promise<void> {
    const run = context.state as Run;
    this.#world.check(liveCalls(run).length === 0, 2, `onStop of ${run.actor.id} did not wait for its work`);
    run.onStops++;
    await this.#script.call(run, "onStop", undefined, context);
  }

  async reconcile(object: Stored, context: Context): Promise<Result> {
    const { check, server } = this.#world;
    const run = context.state as Run;
    const { role, id } = run.actor;
    const { name, resourceVersion, finalizers } = object.metadata;
    check(!context.stopping.aborted, 2, `${id} began a reconcile while stopping`);
    check(this.#world.rowOf(run.actor)?.state === "running", 4, `${id} reconciled while not running`);
    check(
      !role.finalizer || finalizers?.includes(finalizerOf(role)),
      4,
      `${id} reconciled before its finalizer`,
    );
    if (followsPlans(role)) return this.#world.readers.reconcile(run, object, context);
    const written = run.written.get(name) ?? 0;
    check(
      revisionIn(resourceVersion) >= written || server.backup.hasLost(written),
      9,
      `${id} did not see its own write`,
    );
    const other = role.needs ?? role.optional;
    const seen = viewOf(object, other && canRead(context, other) ? [context.cache.get(other, object)] : []);
    const { value, status } = object;
    const behaviour = this.#script.behaviourOf(role, "reconcile", name);
    run.turns?.beginReconcile(object);
    // Its copy is its own to spoil.
    object.value = -1;
    const writeStatus = async (fields: Stored["status"]): Promise<void> => {
      const { metadata } = await context.client.patch(context.resource, object, { status: fields } as never);
      run.written.set(name, revisionIn(metadata.resourceVersion));
      run.turns?.wrote(name, revisionIn(metadata.resourceVersion));
    };
    const result = behaviour === "poll" ? { requeueAfterMs: POLL_MS } : undefined;
    await this.#script.call(run, "reconcile", name, context, async () => {
      if (behaviour === "complain") {
        await writeStatus({ failedAt: performance.now() });
        throw new Error("reconcile was told to complain");
      }
      if (role.writes && status?.[role.name] !== value) await writeStatus({ [role.name]: value });
      run.turns?.succeeded(name, result?.requeueAfterMs);
    });
    if (!context.signal.aborted) run.reconciled.set(name, seen);
    return result;
  }

  async finalize(object: Stored, context: Context): Promise<void> {
    const run = context.state as Run;
    const { metadata } = object;
    this.#world.check(
      mayTouch(run.actor.role, object),
      13,
      `${run.actor.id} finalized ${metadata.name} outside its selector`,
    );
    this.#world.check(!context.stopping.aborted, 2, `${run.actor.id} began to finalize while stopping`);
    await this.#script.call(run, "finalize", metadata.name, context);
    this.#finalized.add(`${run.actor.role.name} ${metadata.uid}`);
  }

  async deleted({ name }: Key, context: Context): Promise<void> {
    const run = context.state as Run;
    const { id, role } = run.actor;
    const { resource } = run.primary;
    const departures = this.#world.state
      .of(resource)
      .past.filter(
        ({ previous }) => previous?.metadata.name === name && isSelected(previous, role.labelSelector),
      )
      .filter(({ current }) => !isSelected(current, role.labelSelector));
    const key = `${id} ${resource} ${name}`;
    const told = this.#deleted.get(key) ?? 0;
    this.#world.check(told < departures.length, 7, `${id} was told that ${name} went more often than it did`);
    run.turns?.beginDeleted(name, this.#script.behaviourOf(role, "deleted", name) === "throw");
    await this.#script.call(run, "deleted", name, context);
    if (!context.signal.aborted) this.#deleted.set(key, told + 1);
  }

  /** Called as a write reaches the server. */
  onWrite({ method, query, body }: ApiRequest, object: Stored | undefined): void {
    const { check, leads, readers } = this.#world;
    if (method === "DELETE") {
      check(leads, 10, "an object was deleted without the lease");
      readers.writes.onDelete(body, object);
      return;
    }
    const role = ROLES.find(({ name }) => name === query?.fieldManager) as Role;
    const { metadata, tooLate } = body as Partial<Stored> & { tooLate?: true };
    check(leads, 10, `${role.name} wrote without the lease`);
    check(!tooLate, 10, `${role.name} wrote after its time was up`);
    const isAccepted =
      object &&
      (metadata?.resourceVersion ?? object.metadata.resourceVersion) === object.metadata.resourceVersion;
    check(!isAccepted || mayTouch(role, object), 13, `${role.name} wrote to an object outside its selector`);
    if (!metadata?.finalizers || metadata.finalizers.includes(finalizerOf(role)) || !object) return;
    check(
      this.#finalized.has(`${role.name} ${metadata.uid}`),
      4,
      `${role.name} let go of an object unfinalized`,
    );
  }

  /** Another version has another informer. If that is behind, the new run sees objects go that the last one did. */
  #allowForOlderCache({ actor, primary: { resource, version } }: Run): void {
    const last = this.runs.findLast((run) => run.actor === actor && run.primary.resource === resource);
    if (!last || last.primary.version === version || this.#world.server.isCalm(resource)) return;
    for (const key of this.#deleted.keys())
      if (key.startsWith(`${actor.id} ${resource} `)) this.#deleted.delete(key);
  }
}
