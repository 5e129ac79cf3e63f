import { isDeepStrictEqual } from "node:util";
import {
  BehaviorSubject,
  distinctUntilChanged,
  map,
  merge,
  NEVER,
  type Observable,
  of,
  startWith,
  switchMap,
} from "rxjs";
import type { Clock } from "../async/clock.js";
import { childOf, first, release, subscribe } from "../async/signals.js";
import { sleep } from "../async/time.js";
import type { Declarations } from "../definitions/declarations.js";
import type { Report } from "../definitions/report.js";
import type { Controller } from "../definitions/types.js";
import { ResourceUnavailableError } from "../kube/errors.js";
import type { Inspector } from "../run/explain/inspector.js";
import type { Term } from "../run/lifetime.js";
import { CachedKinds } from "../run/reads/cached-kinds.js";
import { runController } from "../run/run.js";
import { UnshownWrites } from "../run/writes/unshown-writes.js";
import { describeThrow } from "../telemetry/causes.js";
import { WorkStats } from "../telemetry/work-stats.js";
import type { Permit } from "./allocator.js";
import type { Barrier } from "./barrier.js";
import type { Row } from "./board.js";
import { type Environment, showingStop, untilRestart } from "./environment.js";
import { untilLeaderComes, type Work } from "./leaders.js";
import { type Plan, stopCause } from "./plan.js";
import { startBackoff } from "./start-backoff.js";
import { followStranded } from "./stranded.js";

type ActivePlan = Exclude<Plan, { action: "wait" }>;

export interface Supervised {
  readonly controller: Controller;
  readonly permit: Permit;
  readonly declarations: Declarations;
  /** Emits at once. */
  readonly plans$: Observable<Plan>;
  /** The CRD of an `each` instance. */
  readonly instance?: string | undefined;
  readonly barrier?: Barrier | undefined;
}

/** One stretch under one plan: the caches are held throughout, and runs come and go with leadership. */
interface Attempt {
  readonly plan: ActivePlan;
  readonly work: Work;
  readonly kinds: CachedKinds;
  readonly stop: AbortController;
  stopMessage?: string;
  /** What `onStart` last threw, until it succeeds. */
  startError?: string | undefined;
}

/** What a controller can do now, and why it cannot do more. */
type Readiness =
  | { readonly can: "run"; readonly why?: undefined }
  | { readonly can: "finalize" | "nothing"; readonly why: Report };

const SYNCING: Report = { state: "starting", reason: "Syncing" };
const AWAITING_CATALOG: Report = { ...SYNCING, message: "the cluster has not listed its CRDs" };

function runningOnStart(lastError: string | undefined): Report {
  if (lastError === undefined) return { state: "starting", message: "onStart is running" };
  const message = `onStart is running again. It last threw: ${lastError}`;
  return { state: "starting", reason: "StartFailed", message };
}

/** Waits out a backoff. If `onStart` threw for want of a kind, news of any kind ends the wait. */
async function awaitRetry(
  { kinds, stop }: Attempt,
  error: unknown,
  delayMs: number,
  clock: Clock,
): Promise<void> {
  const pause = childOf(stop.signal);
  if (error instanceof ResourceUnavailableError) subscribe(kinds.news$, pause.signal, () => release(pause));
  await sleep(delayMs, pause.signal, clock);
  release(pause);
}

/** Keeps one controller, or one instance of it, doing what its plan says until `signal` fires. */
export function superviseController(
  supervised: Supervised,
  environment: Environment,
  signal: AbortSignal,
): Promise<void> {
  return new ControllerLoop(supervised, environment, signal).run();
}

class ControllerLoop {
  readonly #supervised: Supervised;
  readonly #environment: Environment;
  readonly #signal: AbortSignal;
  readonly #row: Row;
  readonly #stats: WorkStats;
  readonly #unshownWrites = new UnshownWrites();
  readonly #plan$ = new BehaviorSubject<Plan>({
    action: "wait",
    why: { state: "waiting", reason: "ClusterUnknown" },
  });
  /** When the plan last called for a start that has not yet come. */
  #plannedAt: number | undefined;

  constructor(supervised: Supervised, environment: Environment, signal: AbortSignal) {
    const { controller, instance } = supervised;
    this.#supervised = supervised;
    this.#environment = environment;
    this.#signal = signal;
    this.#stats = new WorkStats(controller.concurrency ?? 1);
    this.#row = environment.board.open(
      { name: controller.name, instance, cluster: environment.cluster.name },
      this.#stats,
    );
    this.#row.permit = supervised.permit;
  }

  async run(): Promise<void> {
    subscribe(this.#supervised.plans$, this.#signal, (plan) => this.#plan$.next(plan));
    const actionable$ = this.#plan$.pipe(
      distinctUntilChanged((last, next) => last.action === "wait" && isDeepStrictEqual(last, next)),
      switchMap((plan) => (plan.action === "wait" ? this.#showWaiting(plan.why) : of(true))),
    );
    if (this.#plan$.value.action !== "wait") this.#row.set(SYNCING);
    while ((await first(actionable$, this.#signal)) && !this.#signal.aborted) {
      // The plan may have moved on since it woke this loop.
      const plan = this.#plan$.value;
      if (plan.action !== "wait") await this.#attempt(plan);
    }
    const { instance, cluster } = this.#row.id;
    // These rows go by themselves, with a CRD or a member cluster, and someone may ask why.
    this.#row.close({ remember: instance !== undefined || cluster !== undefined });
  }

  /** Keeps the row up to date for as long as it is subscribed to. */
  #showWaiting(why: Report): Observable<false> {
    const { controller, declarations } = this.#supervised;
    const [primary] = declarations.primary;
    const mayStrand = controller.finalizer && why.reason === "VersionNotServed" && primary;
    const stranded$ = mayStrand
      ? followStranded(this.#environment.cluster, controller, primary)
      : of(undefined);
    let last: string | undefined;
    return stranded$.pipe(
      map((stranded) => {
        this.#row.set(stranded ? { ...why, message: `${why.message}. ${stranded}` } : why);
        if (stranded && !last) this.#row.log.warn(`a deletion hangs: ${why.message}. ${stranded}`);
        last = stranded;
        return false;
      }),
    );
  }

  async #attempt(plan: ActivePlan): Promise<void> {
    const { controller, permit, declarations, barrier } = this.#supervised;
    const { cluster } = this.#environment;
    this.#plannedAt = performance.now();
    // The caches outlast the stop, since reconciles that are draining still read them.
    const caches = childOf();
    const stop = untilRestart(this.#environment, controller.name, this.#signal);
    const kinds = new CachedKinds(cluster, permit, declarations, plan.pins, caches.signal);
    const work = { name: controller.name, served: plan.pins.primary.served };
    const attempt: Attempt = { plan, work, kinds, stop };
    subscribe(this.#plan$, stop.signal, (next) => {
      const cause = stopCause(plan, next, (name) => cluster.catalog.peek(name));
      attempt.stopMessage = cause?.message;
      if (cause) stop.abort(cause.reason);
    });
    if (plan.action === "run") barrier?.join(controller.name, kinds, stop.signal);
    const nextDelayMs = startBackoff();
    while (!stop.signal.aborted) {
      await first(this.#changes(kinds).pipe(map(() => this.#showUnlessStartable(attempt))), stop.signal);
      const term = permit.leadership();
      const { can } = this.#readiness(attempt);
      if (stop.signal.aborted || typeof term === "string" || can === "nothing") continue;
      try {
        await this.#runOnce(attempt, term, can);
      } catch (error) {
        attempt.startError = describeThrow(error);
        const message = `onStart threw: ${attempt.startError}`;
        this.#row.set({ state: "failed", reason: "StartFailed", message }, { error });
        await awaitRetry(attempt, error, nextDelayMs(), this.#environment.clock);
      }
    }
    caches.abort(stop.signal.reason);
  }

  #changes(kinds: CachedKinds): Observable<unknown> {
    const { barrier, permit } = this.#supervised;
    const others$ = [barrier, this.#environment.leaders].map((each) => each?.changed$ ?? NEVER);
    return merge<unknown[]>(kinds.changed$, ...others$, this.#plan$, permit.changed$).pipe(
      startWith(undefined),
    );
  }

  #readiness(attempt: Attempt): Readiness {
    const own = this.#ownReadiness(attempt);
    const why = own.can !== "nothing" && this.#environment.leaders?.obstacle(attempt.work);
    return why ? { can: "nothing", why } : own;
  }

  #ownReadiness({ plan, kinds }: Attempt): Readiness {
    const { controller, barrier } = this.#supervised;
    const { obstacle } = kinds;
    const peer = plan.action === "run" ? barrier?.laggard(controller.name) : undefined;
    const blocked: Report | undefined = obstacle ? { state: "starting", ...obstacle } : peer?.failing;
    if (blocked)
      return { can: controller.finalizer && kinds.primary.ready ? "finalize" : "nothing", why: blocked };
    if (!kinds.ready || peer) return { can: "nothing", why: SYNCING };
    const latest = this.#plan$.value;
    return plan.action === "run"
      ? { can: "run" }
      : { can: "finalize", why: "why" in latest ? latest.why : plan.why };
  }

  #showUnlessStartable(attempt: Attempt): boolean {
    const { can, why } = this.#readiness(attempt);
    const { permit } = this.#supervised;
    const leadership = permit.leadership();
    if (can !== "nothing" && typeof leadership !== "string") return true;
    const report = can === "nothing" ? why : leadership === "standby" ? permit.standby() : AWAITING_CATALOG;
    if (report.state === "standby") this.#plannedAt = undefined;
    this.#row.set(report);
    return false;
  }

  /** Rejects if `onStart` throws. */
  async #runOnce(attempt: Attempt, given: Term, mode: "run" | "finalize"): Promise<void> {
    const { controller } = this.#supervised;
    const { kinds } = attempt;
    const { runController: run = runController } = this.#environment;
    const row = this.#row;
    const term = untilLeaderComes(given, this.#environment.leaders, attempt.work);
    const stop = childOf(attempt.stop.signal, term.ended);
    const stopping = stop.signal;
    const show = (): void => {
      const { can, why } = this.#readiness(attempt);
      if (mode === "run") this.#showRunning(kinds);
      else if (can === "run") stop.abort("Restart");
      else if (can === "finalize" || kinds.obstacle) row.set({ ...why, state: "finalizing" });
    };
    const onRunning = (inspector: Inspector): void => {
      row.inspector = inspector;
      if (this.#plannedAt !== undefined) this.#stats.startTime.observe(performance.now() - this.#plannedAt);
      this.#plannedAt = undefined;
      attempt.startError = undefined;
      subscribe(this.#changes(kinds), stopping, show);
    };
    if (controller.onStart) row.set(runningOnStart(attempt.startError));
    const own = {
      controller,
      kinds,
      unshownWrites: this.#unshownWrites,
      stats: this.#stats,
      log: row.log,
      term,
      stopping,
      finalizeOnly: mode === "finalize",
    };
    try {
      const abandoned = await showingStop(
        row,
        { stopping, outer: this.#signal, message: () => attempt.stopMessage },
        () => run({ ...this.#environment, ...own }, onRunning),
      );
      if (abandoned) this.#environment.onAbandoned(row, abandoned);
    } catch (error) {
      // A hook may well throw because it was told to stop.
      if (stopping.aborted) return;
      stop.abort("StartFailed");
      throw error;
    } finally {
      row.inspector = undefined;
      term.end();
    }
  }

  #showRunning(kinds: CachedKinds): void {
    const { missing, problem = this.#supervised.permit.refusal() } = kinds;
    const message = problem?.message ?? (missing.map(({ excuse }) => excuse).join("; ") || undefined);
    const names = [...new Set(missing.map(({ resource }) => resource.name))];
    this.#row.set({ state: "running", reason: problem?.reason, message }, { missing: names });
  }
}
