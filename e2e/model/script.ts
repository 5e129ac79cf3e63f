import type { Context } from "../../src/definitions/context.js";
import type { Behaviour, Hook, Role } from "./cast.js";
import type { Plan } from "./plans.js";
import { freeWorkers, liveCalls, type Run } from "./run.js";
import { deferred } from "./server.js";
import { GIVE_WAY_MS } from "./turns.js";
import type { World } from "./world.js";

/** Has each call of a hook hang, take its time or throw, as the steps have told it to. */
export class Script {
  /** Under `controller hook`, or `controller hook key`. A hook with no entry succeeds. */
  readonly behaviours = new Map<string, Behaviour>();
  /** What the roles that read do for each key. */
  readonly plans = new Map<string, Plan>();
  /** Lets each hanging call go on, the oldest first. */
  readonly hanging: (() => void)[] = [];
  readonly #world: World;
  readonly #failures = new Map<Role, { count: number; retriedBy: number }>();

  constructor(world: World) {
    this.#world = world;
  }

  /** Whether the backoff of a role's last failure must be over. */
  hasRetried(role: Role): boolean {
    return performance.now() >= (this.#failures.get(role)?.retriedBy ?? 0);
  }

  async call(run: Run, hook: Hook, key: string | undefined, context: Context, work?: () => Promise<void>) {
    const { check } = this.#world;
    const { id, role } = run.actor;
    const others = liveCalls(run);
    const startedAt = (key ? this.#world.takenAt(run.actor, key) : undefined) ?? performance.now();
    const call = { hook, key, signal: context.signal, startedAt };
    if (key) {
      check(!others.some((other) => other.key === key), 9, `${id} has two workers on ${key}`);
      check(freeWorkers(run.actor, [...others, call]) >= 0, 9, `${id} has more workers than it asked for`);
      check(run.onStops === 0, 2, `${id} called ${hook} after onStop`);
    }
    const behaviour = this.behaviourOf(role, hook, key);
    const takesMs = hook === "reconcile" ? role.takesMs : undefined;
    run.calls.add(call);
    try {
      if (behaviour === "hang") {
        if (role.timeoutMs) context.signal.addEventListener("abort", () => this.#noteFailure(role));
        const { promise, resolve } = deferred();
        this.hanging.push(resolve);
        await promise;
      }
      if (takesMs) await pass(takesMs, context.signal);
      if (behaviour === "throw") throw new Error(`${hook} was told to throw`);
      if (context.signal.aborted)
        await context.client
          .patch(context.resource, { name: "a" }, { tooLate: true } as never)
          .catch(() => {});
      await work?.();
    } catch (error) {
      this.#noteFailure(role);
      if (key && hook === "reconcile") run.turns?.failed(key);
      throw error;
    } finally {
      run.calls.delete(call);
      run.busyUntil = performance.now() + GIVE_WAY_MS;
    }
  }

  behaviourOf({ name }: Role, hook: Hook, key: string | undefined): Behaviour | undefined {
    return this.behaviours.get(`${name} ${hook} ${key}`) ?? this.behaviours.get(`${name} ${hook}`);
  }

  #noteFailure(role: Role): void {
    const count = (this.#failures.get(role)?.count ?? 0) + 1;
    this.#failures.set(role, { count, retriedBy: performance.now() + Math.min(1e6, 250 * 2 ** count) });
  }
}

/** Takes this long on the fake clock, unless the call is abandoned first. */
export async function pass(ms: number, signal: AbortSignal): Promise<void> {
  if (signal.aborted) return;
  const { promise, resolve } = deferred();
  const timer = setTimeout(resolve, ms);
  signal.addEventListener("abort", resolve);
  await promise;
  clearTimeout(timer);
  signal.removeEventListener("abort", resolve);
}
