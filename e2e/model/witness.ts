import type { Context } from "../../src/definitions/context.js";
import type { Key } from "../../src/kube/objects.js";
import type { ApiRequest } from "../../src/kube/transport.js";
import { ACTORS, type Actor, finalizerOf, GRACE_MS, type Hook, ROLES, type Role } from "./cast.js";
import { liveCalls, type Run, viewOf } from "./run.js";
import { deferred } from "./server.js";
import { isSelected, type Stored } from "./state.js";
import type { World } from "./world.js";

/** Plays the hooks of every controller, and checks what can be checked at the moment of a call. */
export class Witness {
  readonly runs: Run[] = [];
  /** Under `controller hook`. A hook with no entry returns at once. */
  readonly behaviours = new Map<string, "throw" | "hang">();
  /** Lets each hanging call go on, the oldest first. */
  readonly hanging: (() => void)[] = [];
  readonly #world: World;
  readonly #failures = new Map<Role, { count: number; retriedBy: number }>();
  readonly #finalized = new Set<string>();
  readonly #deleted = new Map<string, number>();

  constructor(world: World) {
    this.#world = world;
  }

  /** Whether an actor's own hooks are no reason for it to be behind. */
  isIdle(actor: Actor): boolean {
    const busy = this.runs.some((run) => run.actor === actor && liveCalls(run).length > 0);
    return !busy && performance.now() >= (this.#failures.get(actor.role)?.retriedBy ?? 0);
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
    check(context.has(context.resource), 1, `${actor.id} started before its list`);
    const run: Run = {
      actor,
      context,
      primary: { resource, version, uid: server.toldUids.get(resource) },
      calls: new Set(),
      reconciled: new Map(),
      written: new Map(),
      started: false,
      onStops: 0,
    };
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
    await this.#call(run, "onStart", undefined, context);
    run.started = true;
    return run;
  }

  async onStop(context: Context): Promise<void> {
    const run = context.state as Run;
    this.#world.check(liveCalls(run).length === 0, 2, `onStop of ${run.actor.id} did not wait for its work`);
    run.onStops++;
    await this.#call(run, "onStop", undefined, context);
  }

  async reconcile(object: Stored, context: Context): Promise<void> {
    const { check } = this.#world;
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
    check(Number(resourceVersion) >= (run.written.get(name) ?? 0), 9, `${id} did not see its own write`);
    const other = role.needs ?? role.optional;
    const seen = viewOf(object, other && context.has(other) ? [context.cache.get(other, object)] : []);
    const { value, status } = object;
    // Its copy is its own to spoil.
    object.value = -1;
    await this.#call(run, "reconcile", name, context, async () => {
      if (!role.writes || status?.seen === value) return;
      const written = await context.client.patch(context.resource, object, {
        status: { seen: value },
      } as never);
      run.written.set(name, Number(written.metadata.resourceVersion));
    });
    if (!context.signal.aborted) run.reconciled.set(name, seen);
  }

  async finalize({ metadata }: Stored, context: Context): Promise<void> {
    const run = context.state as Run;
    this.#world.check(!context.stopping.aborted, 2, `${run.actor.id} began to finalize while stopping`);
    await this.#call(run, "finalize", metadata.name, context);
    this.#finalized.add(`${run.actor.role.name} ${metadata.uid}`);
  }

  async deleted({ name }: Key, context: Context): Promise<void> {
    const run = context.state as Run;
    const { id, role } = run.actor;
    const { resource } = run.primary;
    const departures = this.#world.state
      .of(resource)
      .history.filter(
        ({ previous }) => previous?.metadata.name === name && isSelected(previous, role.labelSelector),
      )
      .filter(({ current }) => !isSelected(current, role.labelSelector));
    const key = `${id} ${resource} ${name}`;
    const told = this.#deleted.get(key) ?? 0;
    this.#world.check(told < departures.length, 7, `${id} was told that ${name} went more often than it did`);
    await this.#call(run, "deleted", name, context);
    if (!context.signal.aborted) this.#deleted.set(key, told + 1);
  }

  /** Called as a write reaches the server. */
  onWrite({ query, body }: ApiRequest, object: Stored | undefined): void {
    const { check, leads } = this.#world;
    const role = ROLES.find(({ name }) => name === query?.fieldManager) as Role;
    const { metadata, tooLate } = body as Partial<Stored> & { tooLate?: true };
    check(leads, 10, `${role.name} wrote without the lease`);
    check(!tooLate, 10, `${role.name} wrote after its time was up`);
    if (!metadata?.finalizers || metadata.finalizers.includes(finalizerOf(role)) || !object) return;
    check(
      this.#finalized.has(`${role.name} ${metadata.uid}`),
      4,
      `${role.name} let go of an object unfinalized`,
    );
  }

  async #call(run: Run, hook: Hook, key: string | undefined, context: Context, work?: () => Promise<void>) {
    const { check } = this.#world;
    const { id, role } = run.actor;
    const others = liveCalls(run);
    if (key) {
      check(!others.some((other) => other.key === key), 9, `${id} has two workers on ${key}`);
      check(others.length < (role.concurrency ?? 1), 9, `${id} has more workers than it asked for`);
      check(run.onStops === 0, 2, `${id} called ${hook} after onStop`);
    }
    const call = { hook, key, signal: context.signal };
    const behaviour = this.behaviours.get(`${role.name} ${hook}`);
    run.calls.add(call);
    try {
      if (behaviour === "throw") throw new Error(`${hook} was told to throw`);
      if (behaviour === "hang") {
        if (role.timeoutMs) context.signal.addEventListener("abort", () => this.#noteFailure(role));
        const { promise, resolve } = deferred();
        this.hanging.push(resolve);
        await promise;
      }
      if (context.signal.aborted)
        await context.client
          .patch(context.resource, { name: "a" }, { tooLate: true } as never)
          .catch(() => {});
      await work?.();
    } catch (error) {
      this.#noteFailure(role);
      throw error;
    } finally {
      run.calls.delete(call);
    }
  }

  #noteFailure(role: Role): void {
    const count = (this.#failures.get(role)?.count ?? 0) + 1;
    this.#failures.set(role, { count, retriedBy: performance.now() + Math.min(1e6, 250 * 2 ** count) });
  }
}
