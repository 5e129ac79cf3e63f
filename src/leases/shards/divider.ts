import { childOf } from "../../async/signals.js";
import type { Lease, LeaseObject, Timing } from "../lease.js";
import { decide, type Facts } from "./decide.js";
import { type Note, type Table, tableOn } from "./format.js";
import { newId } from "./own-lease.js";
import { Roster } from "./roster.js";

/** Time for the others to join a new epoch, or the leader would first cache every object itself. */
const GATHER_MS = 300;

/** How this replica comes to write the leader's Lease. */
export type Takeover =
  /** It has seen the Lease unchanged for a whole lease duration, so every term under it has run out. */
  | "expired"
  /** It has led all along, but with nothing to divide. */
  | "undivided"
  | "other";

/** The leader's part: it keeps the table, for as long as its term lasts. */
export class Divider {
  /** The latest that was decided. It may have been stored although no answer said so. */
  table: Table;
  readonly roster: Roster;
  readonly #gatherUntil: number;
  readonly #onDecided: () => void;
  #decidedAt = 0;
  readonly #stop = childOf();
  readonly #watching: Promise<void>;

  constructor(
    { lease, timing, identity }: { lease: Lease; timing: Timing; identity: string },
    current: LeaseObject | undefined,
    takeover: Takeover,
    listener: { onNews(): void; onDecided(): void },
  ) {
    const inherited = takeover === "other" ? tableOn(current) : undefined;
    const settled = takeover === "expired";
    this.table = inherited
      ? { ...inherited, leader: identity }
      : { leader: identity, epoch: newId(), version: 0, settled, replicas: {}, controllers: [] };
    this.#gatherUntil = inherited ? 0 : performance.now() + Math.min(GATHER_MS, timing.retryPeriodMs);
    this.roster = new Roster(lease, timing.leaseDurationMs);
    this.#onDecided = listener.onDecided;
    this.#watching = this.roster.watch(listener.onNews, this.#stop.signal);
  }

  /** When it has something to do although nothing changes. */
  get dueAt(): number {
    const isGathering = this.#gatherUntil > this.#decidedAt;
    return Math.min(this.roster.dueAt, isGathering ? this.#gatherUntil : Number.POSITIVE_INFINITY);
  }

  /** The replica to pass the Lease to: the one that has it, or else one that is not about to leave as well. */
  successor(holder: string | undefined): string | undefined {
    const notes = this.roster.sightings.flatMap(({ id, note }) =>
      note && id in this.table.replicas ? note : [],
    );
    const best =
      notes.find(({ identity }) => identity === holder) ??
      notes.find(({ offers }) => Object.keys(offers).length > 0);
    return (best ?? notes[0])?.identity;
  }

  /** Looks at the other replicas, and brings the table up to date. `own` is asked at the moment of each decision. */
  async divide(
    id: string,
    own: () => Pick<Facts, "undivided"> & { note: Note },
    signal: AbortSignal,
  ): Promise<void> {
    const { roster } = this;
    const decideNow = (): readonly string[] => {
      const { note, undivided } = own();
      const { sightings, fenced } = roster;
      this.#decidedAt = performance.now();
      const gathering = this.#decidedAt < this.#gatherUntil;
      const decision = decide({
        table: this.table,
        own: { id, note },
        undivided,
        sightings,
        fenced,
        gathering,
      });
      this.table = decision.table;
      this.#onDecided();
      return decision.evict;
    };
    await roster.list(id, signal);
    const evictions = decideNow().map((each) => roster.evict(each, signal));
    if (evictions.length === 0) return;
    const failed = (await Promise.allSettled(evictions)).find((each) => each.status === "rejected");
    decideNow();
    if (failed) throw failed.reason;
  }

  close(): Promise<void> {
    this.#stop.abort("Shutdown");
    return this.#watching;
  }
}
