import type { Context } from "../../src/definitions/context.js";
import { type Role, readKindsOf } from "./cast.js";
import { cachesWhole } from "./held.js";
import { describe, OwnWrites } from "./own-writes.js";
import { PlannedCall } from "./planned-call.js";
import { finds, type Read, type Write } from "./plans.js";
import type { Run } from "./run.js";
import { pass } from "./script.js";
import { CONFIGMAPS, type Stored, WIDGETS } from "./state.js";
import type { World } from "./world.js";

/** An event of a kind that is followed by metadata waits this long for its contents, at the most. */
const CONTENTS_MS = 30;
/** Of one key, that return between two steps. Far more than all of the plans' writes can bring. */
const MOST_CALLS = 60;
/** Of those, the ones that see just what the call before saw, while no fault explains that. */
const MOST_REPEATS = 4;

/** Stands in for the `reconcile` of the roles that follow plans, and keeps account of each key's last call. */
export class Readers {
  readonly writes: OwnWrites;
  readonly #world: World;
  readonly #lastCalls = new Map<Run, Map<string, PlannedCall>>();
  readonly #made = new Map<Role, WeakSet<Write>>();
  readonly #sinceStep = new Map<string, { calls: number; repeats: number }>();

  constructor(world: World) {
    this.#world = world;
    this.writes = new OwnWrites(world);
  }

  noteStep(): void {
    this.#sinceStep.clear();
  }

  async reconcile(run: Run, object: Stored, context: Context): Promise<undefined> {
    const { script, violations } = this.#world;
    const { role } = run.actor;
    const { name } = object.metadata;
    const lastCalls = this.#lastCalls.get(run) ?? new Map<string, PlannedCall>();
    const made = this.#made.get(role) ?? new WeakSet();
    const [last, call] = [lastCalls.get(name), new PlannedCall(this.#world, role, object, context)];
    this.#lastCalls.set(run, lastCalls.set(name, call));
    this.#made.set(role, made);
    await script.call(run, "reconcile", name, context, () => call.follow(script.plans.get(name) ?? [], made));
    this.#checkSpin(role, call, last);
    // A key that spins would never let the clock move.
    if (violations.length > 0) await pass(1000, context.signal);
    if (call.unmet) throw call.unmet.error;
  }

  /** For a run that is idle, and whose kinds are calm. Returns whether it could be held to everything. */
  checkAtRest(run: Run): boolean {
    const { check, server, state } = this.#world;
    const { id, role } = run.actor;
    if (performance.now() < server.lane(CONFIGMAPS).lastEventAt + CONTENTS_MS) return false;
    for (const [name, widget] of state.of(WIDGETS).objects) {
      const call = this.#lastCalls.get(run)?.get(name);
      // The write of a condition brings no call.
      const seen = ({ metadata, value }: Stored): string =>
        `${metadata.uid} ${value} ${role.condition ? "" : metadata.resourceVersion}`;
      const isCurrent = call?.hasReturned && seen(call.object) === seen(widget);
      check(isCurrent, 9, `${id} has not reconciled ${name} as it is`);
      if (isCurrent) this.#checkLastCall(role, call, widget);
    }
    return true;
  }

  #checkLastCall(role: Role, call: PlannedCall, widget: Stored): void {
    const { reads, unmet, ensured, waits } = call;
    const { check } = this.#world;
    const subject = `the last call of ${role.name} for ${widget.metadata.name}`;
    for (const { read, found } of reads) {
      if (this.#missesRestore(role, call, read)) continue;
      const stored = this.#stored(role, read);
      const [got, is] = [describe(found), describe(stored)];
      check(got === is, 16, `${subject} got [${got}] from ${read.join(" ")}, but the server has [${is}]`);
      if (read[0] === "need") check(stored.every(isReady), 16, `${subject} went past ${read.join(" ")}`);
    }
    if (unmet && !this.#missesRestore(role, call, unmet.read))
      check(
        !this.#stored(role, unmet.read).some(isReady),
        16,
        `${subject} waits at ${unmet.read.join(" ")} in vain`,
      );
    check(
      !ensured,
      16,
      `${subject} created what it had found absent (${ensured?.join(" ")}), and none followed`,
    );
    if (!role.condition) return;
    const { status, reason } = conditionOf(widget) ?? {};
    const expected = unmet ? /^False Reference/ : waits ? /^False Awaited/ : /^True Reconciled/;
    check(expected.test(`${status} ${reason}`), 16, `${subject} has left the condition ${status} ${reason}`);
  }

  /**
   * A documented limit: a watch that has seen nothing of what a restore undid goes on with no new list. A call that
   * had asked the server may have seen more.
   */
  #missesRestore(role: Role, { beganAt }: PlannedCall, [, kind]: Read): boolean {
    const { server, cluster } = this.#world;
    const { restoredAt } = server.backup;
    if (restoredAt === undefined || beganAt > restoredAt || cachesWhole(role, kind)) return false;
    return cluster.cache.informers.some(
      ({ spec, users, views }) =>
        spec.served.name === kind &&
        users.some(({ name }) => name === role.name) &&
        [...views.all].some(({ listedAfter }) => listedAfter < restoredAt),
    );
  }

  #stored(role: Role, read: Read): Stored[] {
    return [...this.#world.state.of(read[1]).objects.values()]
      .filter((object) => finds(role, read, object))
      .sort((a, b) => a.metadata.name.localeCompare(b.metadata.name));
  }

  #checkSpin(role: Role, call: PlannedCall, last: PlannedCall | undefined): void {
    const { check, server, catalogIsCalm } = this.#world;
    const key = `${role.name} ${call.object.metadata.name}`;
    const count = this.#sinceStep.get(key) ?? { calls: 0, repeats: 0 };
    const isCalm = catalogIsCalm && [WIDGETS, ...readKindsOf(role)].every((kind) => server.isCalm(kind));
    const seenBy = ({ object, reads }: PlannedCall): string =>
      describe([object, ...reads.flatMap(({ found }) => found)]);
    count.calls++;
    if (isCalm && last?.hasReturned && seenBy(last) === seenBy(call)) count.repeats++;
    this.#sinceStep.set(key, count);
    check(count.calls <= MOST_CALLS && count.repeats <= MOST_REPEATS, 16, `${key} spins`);
  }
}

function conditionOf({ status }: Stored): { status: string; reason: string } | undefined {
  return (status as { conditions?: { status: string; reason: string }[] } | undefined)?.conditions?.[0];
}

function isReady(object: Stored): boolean {
  return !object.metadata.deletionTimestamp && conditionOf(object)?.status !== "False";
}
