import { childOf } from "../../async/signals.js";
import { type Lease, type LeaseObject, RELEASED, type Tenancy, type Timing } from "../lease.js";
import { decide, type Facts, holdersOf } from "./decide.js";
import { type Note, newId, seal, TABLE, type Table, tableOn } from "./format.js";
import { Roster } from "./roster.js";

/** Time for the others to join a new epoch, or the leader would first cache every object itself. */
const GATHER_MS = 300;

/** What a new leader begins with. */
export type Inheritance =
  /** The table that was passed to it. */
  | { readonly table: Table }
  /** A new epoch, and whether all earlier work is known to have ended. */
  | { readonly table?: undefined; readonly settled: boolean };

export interface DividerOptions {
  readonly lease: Lease;
  readonly timing: Timing;
  readonly identity: string;
  /** The leader's own part of the facts, asked at the moment of each decision. */
  own(): Pick<Facts, "undivided"> & { id: string; note: Note };
  onNews(): void;
  onDecided(): void;
}

/** The leader's part: it keeps the table, for as long as it holds the Lease. */
export class Divider {
  /** The latest that was decided. It may have been stored although no answer said so. */
  table: Table;
  readonly roster: Roster;
  readonly #options: DividerOptions;
  readonly #since = performance.now();
  readonly #gatherUntil: number;
  readonly #inheritedMs: number;
  /** Since when no stored table has named each of these holders. */
  #unnamed = new Map<string, number>();
  /** The Lease's count of transitions, once this leader has written it. */
  #tenure: number | undefined;
  readonly #stop = childOf();
  readonly #watching: Promise<void>;

  constructor(options: DividerOptions, from: Inheritance) {
    const { lease, timing, identity, onNews } = options;
    const { renewDeadlineMs, leaseDurationMs } = timing;
    const marks = { leader: identity, renewDeadlineMs, leaseDurationMs };
    this.#options = options;
    this.table = from.table
      ? { ...from.table, ...marks }
      : { ...marks, epoch: newId(), version: 0, settled: from.settled, replicas: {}, controllers: [] };
    // Prevents: an heir that shortens the lease at once.
    this.#inheritedMs = from.table?.leaseDurationMs ?? 0;
    this.#gatherUntil = from.table ? 0 : this.#since + Math.min(GATHER_MS, timing.retryPeriodMs);
    this.roster = new Roster(lease, () => this.#durationMs);
    this.#watching = this.roster.watch(onNews, this.#stop.signal);
  }

  /** When it has something to do although nothing changes. */
  get dueAt(): number {
    const { expiries, listedAt } = this.roster;
    const fences = [...this.#unnamed.values()].map((since) => since + this.#durationMs);
    return Math.min(...[this.#gatherUntil, ...fences, ...expiries].filter((at) => at > listedAt));
  }

  /** Whether this leader has written the Lease, and nobody else has held it since. */
  stillHolds({ spec }: LeaseObject): boolean {
    const isSame = this.#tenure !== undefined && spec?.leaseTransitions === this.#tenure;
    return isSame && (!spec?.holderIdentity || spec.holderIdentity === this.#options.identity);
  }

  /** A table has been stored. A holder that it does not name can extend its term no further. */
  stored(lease: LeaseObject): void {
    this.#tenure = lease.spec?.leaseTransitions;
    // Another table may have been decided while this one was on its way, and that one is written next.
    const named = { ...tableOn(lease)?.replicas, ...this.table.replicas };
    const unnamed = [...holdersOf(this.table)].filter((id) => !(id in named));
    this.#unnamed = new Map(unnamed.map((id) => [id, this.#unnamed.get(id) ?? performance.now()]));
  }

  /** What gives the Lease, with the table, to this replica or another. */
  tenancyOf(holder: string): Tenancy {
    const durationMs = this.#durationMs;
    const table = { ...this.table, leader: holder, leaseDurationMs: durationMs };
    return { holder, durationMs, annotations: { [TABLE]: seal(table) } };
  }

  /**
   * What a leader that has left writes: the Lease goes straight to another replica, with this one's shards
   * given away. Only if nobody holds any may it be empty. Nothing: it must be left to expire.
   */
  bequest(holder: string | undefined): Tenancy | undefined {
    const { replicas, settled, controllers } = this.table;
    const notes = this.roster.sightings.flatMap(({ id, note }) => (note && id in replicas ? note : []));
    // The one that has it already, or else one that is not about to leave as well.
    const heir =
      notes.find(({ identity }) => identity === holder) ??
      notes.find(({ offers }) => Object.keys(offers).length > 0) ??
      notes[0];
    if (heir) {
      // Prevents: a Lease that is passed on through empty.
      return this.tenancyOf(heir.identity);
    }
    return settled && controllers.length === 0
      ? { ...RELEASED, annotations: { [TABLE]: undefined } }
      : undefined;
  }

  /** Looks at the other replicas, and brings the table up to date. */
  async divide(signal: AbortSignal): Promise<void> {
    const { roster } = this;
    await roster.list(this.#options.own().id, signal);
    const due = this.#decide([]);
    if (due.length === 0) return;
    const evicted: string[] = [];
    const outcomes = await Promise.allSettled(
      due.map(async (id) => (await roster.evict(id, signal)) && evicted.push(id)),
    );
    this.#decide(evicted);
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  }

  close(): Promise<void> {
    this.#stop.abort("Shutdown");
    return this.#watching;
  }

  /** The lease duration. A longer one of the last leader's is kept until the terms that it gave have run out. */
  get #durationMs(): number {
    const inheritedMs = performance.now() < this.#since + this.#inheritedMs ? this.#inheritedMs : 0;
    return Math.max(this.#options.timing.leaseDurationMs, inheritedMs);
  }

  /** Returns the replicas to evict. */
  #decide(evicted: readonly string[]): readonly string[] {
    const { undivided, ...own } = this.#options.own();
    const { sightings, listedAt } = this.roster;
    const waitedFor = [...this.#unnamed].flatMap(([id, since]) =>
      // Prevents: a takeover with no wait for a holder whose Lease has gone.
      since + this.#durationMs <= listedAt ? id : [],
    );
    const fenced = new Set([...evicted, ...waitedFor]);
    const gathering = listedAt < this.#gatherUntil;
    const { table, evict } = decide({ table: this.table, own, undivided, sightings, fenced, gathering });
    this.table = table;
    for (const id in table.replicas) this.#unnamed.delete(id);
    this.#options.onDecided();
    return evict;
  }
}
