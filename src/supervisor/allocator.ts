import { type BehaviorSubject, merge, type Observable, of, Subject } from "rxjs";
import { onAbort, subscribe } from "../async/signals.js";
import { LocalShards } from "../cache/local-shards.js";
import type { Controller } from "../definitions/types.js";
import { ALL_SHARDS, SHARDS, type ShardBy } from "../kube/shards.js";
import type { Term } from "../run/lifetime.js";
import type { OwnReport } from "./blocked.js";
import type { ShardStatus } from "./status.js";

/** The term in which to work. Without one: `standby` if there is an election, else `pending`. */
export type Leadership = Term | "standby" | "pending";

/** Why this replica's last requests on a Lease failed. */
export interface LeaseFailure {
  readonly reason?: "Forbidden";
  readonly message: string;
}

/** What the Leases give this replica. */
export interface Allotment {
  /** In which it may work on shards. */
  readonly term: Term | undefined;
  /** How each controller is divided, under its name. */
  readonly controllers: ReadonlyMap<string, Divided>;
  /** Whether other replicas may be at work on anything, for all that the leader knows. */
  readonly inDoubt: boolean;
  readonly replicas: number;
  /** What someone on call should know. */
  readonly message: string | undefined;
  /** Of its requests on the replicas' Leases. */
  readonly failure?: LeaseFailure | undefined;
}

export interface Divided {
  readonly by: string;
  /** The shards that are this replica's to work on. */
  readonly granted: readonly number[];
  holderOf(shard: number): string | undefined;
}

/** One controller's right to run at this replica, as the leader or on its shards. */
export interface Permit {
  readonly name: string;
  /** Unset for a controller that is not sharded. */
  readonly localShards: LocalShards | undefined;
  /** Whether it asks for shards. Once it does, it goes on until it is withdrawn. */
  isOffered: boolean;
  /** Fires when the controller is told to go. */
  readonly withdrawn: AbortSignal;
  /** The term in which it may start a run. */
  leadership(): Leadership;
  /** Why it has none. */
  standby(): OwnReport;
  /** Set for a sharded controller while this replica may not use the replicas' Leases. */
  refusal(): LeaseFailure | undefined;
  /** The replica that holds a shard, if there are several. */
  holderOf(shard: number): string | undefined;
  /** Emits when any of those may have changed. */
  readonly changed$: Observable<unknown>;
}

type ShardedPermit = Permit & { readonly localShards: LocalShards };

const NOTHING: Allotment = {
  term: undefined,
  controllers: new Map(),
  inDoubt: false,
  replicas: 0,
  message: undefined,
};

/** Stands between the controllers, which ask for work, and the Leases, which allot it. */
export class Allocator {
  readonly permits = new Set<Permit>();
  /** Emits when a sharded controller comes or goes, or takes up a shard or lets one go. */
  readonly permitsChanged$ = new Subject<void>();
  readonly allotted$ = new Subject<void>();
  readonly #leadership$: BehaviorSubject<Leadership>;
  /** Unset without leader election, when this process has all shards. */
  #allotment: Allotment | undefined;
  /** Of the requests on the leader's Lease. */
  #failure: LeaseFailure | undefined;

  constructor(leadership$: BehaviorSubject<Leadership>, hasElection: boolean) {
    this.#leadership$ = leadership$;
    this.#allotment = hasElection ? NOTHING : undefined;
  }

  /** Unset while no controller is sharded. */
  get status(): ShardStatus | undefined {
    const counts = this.sharded.map(({ localShards }) => localShards.all.length);
    if (counts.length === 0) return undefined;
    const { replicas = 1, message } = this.#allotment ?? {};
    return { held: Math.max(...counts), total: SHARDS, replicas, ...(message && { message }) };
  }

  /** Why this replica does not lead. */
  get standby(): OwnReport {
    return this.#failure ? blockedBy(this.#failure) : { state: "standby", message: "another replica leads" };
  }

  get sharded(): ShardedPermit[] {
    return [...this.permits].filter(isSharded);
  }

  /** How it would divide each controller that it asks shards for. Call it only to tell the other replicas. */
  offer(): Record<string, ShardBy> {
    for (const permit of this.sharded) {
      // With nobody to take them from, shards are better here: it may at least be able to finalize.
      permit.isOffered ||= ALL_SHARDS.every((shard) => permit.holderOf(shard) === undefined);
    }
    const offered = this.sharded.filter(({ isOffered, withdrawn }) => isOffered && !withdrawn.aborted);
    return Object.fromEntries(offered.map(({ name, localShards }) => [name, localShards.by]));
  }

  /** The shards that are still in use here and no longer granted, as `CONTROLLER/SHARD`. */
  draining(grantedOf: (controller: string) => readonly number[]): string[] {
    const shards = this.sharded.flatMap(({ name, localShards }) => {
      const granted = grantedOf(name);
      return localShards.all.flatMap(({ number }) => (granted.includes(number) ? [] : `${name}/${number}`));
    });
    // A controller has a permit for each member cluster, and the list must fit in an annotation.
    return [...new Set(shards)];
  }

  /**
   * The permit stands until `run` has ended, and `signal` tells the other replicas that it is about to. It takes
   * no shards from them before `able$` has emitted.
   */
  async withPermit(
    controller: Controller,
    signal: AbortSignal,
    run: (permit: Permit) => Promise<void>,
    able$: Observable<unknown> = of(true),
  ): Promise<void> {
    const { name } = controller;
    const by = shardBy(controller);
    const permit: Permit = {
      name,
      localShards: by && new LocalShards(by),
      isOffered: false,
      withdrawn: signal,
      leadership: () => this.#leadershipOf(name, by),
      standby: () => this.#standbyOf(name, by),
      refusal: () => (by && this.#allotment?.failure?.reason ? this.#allotment.failure : undefined),
      holderOf: (shard) => this.#divided(name, by)?.holderOf(shard),
      changed$: merge(this.#leadership$, this.allotted$),
    };
    this.permits.add(permit);
    const announce = (): void => by && this.permitsChanged$.next();
    const stopListening = onAbort(signal, announce);
    if (isSharded(permit)) {
      this.#grant(permit);
      permit.localShards.changed$.subscribe(announce);
      subscribe(able$, signal, () => {
        permit.isOffered = true;
        announce();
      });
      announce();
    }
    try {
      await run(permit);
    } finally {
      stopListening();
      this.permits.delete(permit);
      announce();
    }
  }

  allot(allotment: Allotment): void {
    this.#allotment = allotment;
    for (const permit of this.sharded) this.#grant(permit);
    this.allotted$.next();
  }

  /** Tells how the last attempt on the leader's Lease went. Returns whether that is news. */
  noteAttempt(failure: LeaseFailure | undefined): boolean {
    if (failure?.message === this.#failure?.message) return false;
    this.#failure = failure;
    this.allotted$.next();
    return true;
  }

  #grant({ name, localShards }: ShardedPermit): void {
    if (!this.#allotment) localShards.grant(ALL_SHARDS);
    else localShards.grant((this.#allotment.term && this.#divided(name, localShards.by)?.granted) ?? []);
  }

  /** Unset too while the replicas divide it in another way. */
  #divided(name: string, by: ShardBy | undefined): Divided | undefined {
    const divided = this.#allotment?.controllers.get(name);
    return divided?.by === by ? divided : undefined;
  }

  #leadershipOf(name: string, by: ShardBy | undefined): Leadership {
    const allotment = this.#allotment;
    if (!allotment) return this.#leadership$.value;
    if (by) return (this.#divided(name, by) && allotment.term) ?? "standby";
    return allotment.inDoubt || allotment.controllers.has(name) ? "standby" : this.#leadership$.value;
  }

  #standbyOf(name: string, by: ShardBy | undefined): OwnReport {
    const { controllers, inDoubt, term, message: trouble, failure } = this.#allotment ?? NOTHING;
    const leads = typeof this.#leadership$.value !== "string";
    const other = controllers.get(name)?.by;
    const standby = (message: string): OwnReport => ({ state: "standby", message });
    if (this.#failure || (!by && !leads)) return this.standby;
    if (failure) return blockedBy(failure);
    if (other !== undefined && other !== by)
      return standby(`other replicas divide it by ${other}, and must stop first`);
    if (inDoubt && trouble) return standby(trouble);
    if (leads) return standby("it waits for shards");
    if (!term)
      return standby(`it waits for a leader to count this replica in${trouble ? `; ${trouble}` : ""}`);
    return standby("the leader runs it undivided, or has yet to divide it");
  }
}

function isSharded(permit: Permit): permit is ShardedPermit {
  return permit.localShards !== undefined;
}

function blockedBy(failure: LeaseFailure): OwnReport {
  return { state: "standby", ...failure, blocked: true };
}

export function shardBy({ sharded }: Controller): ShardBy | undefined {
  return typeof sharded === "object" ? sharded.by : sharded ? "name" : undefined;
}
