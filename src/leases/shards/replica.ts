import { isDeepStrictEqual } from "node:util";
import type { Divided, Shares } from "../../supervisor/shares.js";
import type { Logger } from "../../telemetry/logger.js";
import type { Lease, LeaseObject, Timing } from "../lease.js";
import { Terms } from "../terms.js";
import { grantedTo } from "./decide.js";
import { Divider, type Takeover } from "./divider.js";
import { type Note, type Row, seal, TABLE, type Table, tableOn } from "./format.js";
import { OwnLease } from "./own-lease.js";
import { troubleOf } from "./trouble.js";

/** A Lease that someone has changed is put right at once, and the status says so for this long. */
const TAMPERING_SHOWN_MS = 300_000;

export interface ReplicaOptions {
  readonly lease: Lease;
  readonly timing: Timing;
  readonly identity: string;
  readonly shares: Shares;
  readonly log: Logger;
  /** Asks for the next round at once. */
  wake(): void;
}

/**
 * One replica's part in dividing the work. The election tells it of each read and write of the leader's Lease,
 * and gives it a step in each round. docs/shard-protocol.md has the rules.
 */
export class Replica {
  readonly #options: ReplicaOptions;
  readonly #own: OwnLease;
  readonly #terms: Terms;
  /** Set while it takes itself for the leader. */
  #divider: Divider | undefined;
  /** The stored table that it follows, while that is marked for the Lease's holder. */
  #table: Table | undefined;
  #lastRead: { readonly record: string; readonly askedAt: number; readonly holder?: string } | undefined;
  /** The leader has renewed, with this replica in its table, at some time after `since`. */
  #vouched = { since: Number.NEGATIVE_INFINITY, forMs: 0 };
  #hasLeft = false;
  #error: unknown;
  #tampering: { readonly what: string; readonly at: number } | undefined;
  #published: unknown;
  #closing: Promise<void> | undefined;

  constructor(options: ReplicaOptions) {
    this.#options = options;
    this.#own = new OwnLease(options.lease, options.timing, (what) => this.#noteTampering(what));
    this.#terms = new Terms({
      began() {},
      lost: (cause = "the Leases were not renewed in time") => options.log.warn("lost its shards", { cause }),
      ended: () => this.#publish(),
    });
  }

  /** A follower can go three rounds between two proofs that the leader lives. */
  get periodMs(): number {
    const { retryPeriodMs, renewDeadlineMs } = this.#options.timing;
    return Math.min(retryPeriodMs, renewDeadlineMs / 4);
  }

  /** Whether a state of the leader's Lease, as a watch shows it, calls for a round. */
  isNews(lease: LeaseObject | undefined): boolean {
    return !this.#divider || !tableOn(lease);
  }

  /** The leader's Lease has been read. Within its term, a leader goes by its own table and not by that. */
  read(lease: LeaseObject | undefined, askedAt: number, leads: boolean): void {
    const { identity, timing, lease: leader } = this.#options;
    const { holderIdentity: holder, leaseDurationSeconds = 0 } = lease?.spec ?? {};
    const [last, record, table] = [this.#lastRead, JSON.stringify(lease?.spec) ?? "", tableOn(lease)];
    this.#lastRead = { record, askedAt, holder: lease ? holder : last?.holder };
    if (!leads || (lease && holder !== identity)) this.#stopDividing();
    if (this.#table && (!lease || (!table && holder === this.#table.leader))) {
      // Its leader puts that right, and until then no term is extended.
      this.#noteTampering(`the Lease ${leader.name} was ${lease ? "edited" : "deleted"}`);
      return;
    }
    if (this.#divider) return;
    if (!table || table.leader !== holder) {
      this.#follow(undefined, "the leader's Lease has changed hands");
      return;
    }
    if (table.epoch === this.#table?.epoch && table.version < this.#table.version) return;
    this.#follow(table);
    // No clocks are compared: this record was written after the read that showed another.
    if (last && last.record !== record && this.#own.id in table.replicas) {
      const margin = timing.renewDeadlineMs / timing.leaseDurationMs;
      const forMs = Math.min(timing.renewDeadlineMs, leaseDurationSeconds * 1000 * margin);
      this.#vouched = { since: last.askedAt, forMs };
    }
    this.#extendAsFollower();
  }

  /** What to store with a write that takes or renews the leader's Lease. */
  annotationsFor(current: LeaseObject | undefined, takeover: Takeover): Record<string, string> {
    return { [TABLE]: seal(this.#dividerFor(current, takeover).table) };
  }

  /** Such a write has landed. */
  wrote(lease: LeaseObject, sentAt: number): void {
    const table = tableOn(lease);
    if (!table || !this.#divider) return;
    this.#lastRead = undefined;
    this.#divider.roster.stored(table);
    this.#follow(table);
    if (this.#own.id in table.replicas) this.#terms.extend(sentAt + this.#options.timing.renewDeadlineMs);
    this.#publish();
  }

  /** Does its part of a round, and resolves with when the next is due at the latest. Never rejects. */
  async step(leads: boolean, signal: AbortSignal): Promise<number> {
    let dueAt = Number.POSITIVE_INFINITY;
    const divider = leads ? this.#divider : undefined;
    try {
      await (divider ? this.#lead(divider, signal) : this.#report(signal));
      this.#error = divider?.roster.refusal;
      dueAt = divider?.dueAt ?? dueAt;
    } catch (error) {
      if (signal.reason !== "Shutdown") this.#error = error;
    }
    this.#publish();
    return divider && !isDeepStrictEqual(divider.table, this.#table) ? 0 : dueAt;
  }

  /** Says that all of its work has stopped. Then the leader's Lease must be read, as it may be passed to it. */
  async leave(signal: AbortSignal): Promise<void> {
    this.#hasLeft = true;
    this.#terms.end("Shutdown");
    if (this.#own.mayExist) await this.#own.renew(this.#note(), signal);
  }

  /**
   * What a leader that has left writes: the Lease goes straight to another replica, with this one's shards
   * given away. Only if nobody holds any may it be empty. Nothing: it must be left to expire.
   */
  async bequest(
    current: LeaseObject,
    signal: AbortSignal,
  ): Promise<{ holder: string; annotations: Record<string, string | undefined> } | undefined> {
    const divider = this.#dividerFor(current, "other");
    await this.#lead(divider, signal);
    const { table } = divider;
    const holder = divider.successor(current.spec?.holderIdentity);
    if (holder) return { holder, annotations: { [TABLE]: seal({ ...table, leader: holder }) } };
    const isDrained = table.settled && table.controllers.length === 0;
    return isDrained ? { holder: "", annotations: { [TABLE]: undefined } } : undefined;
  }

  /** `leader` is the Lease as it was last read. If no leader divides, none would delete this replica's own. */
  async close(leader: LeaseObject | undefined, signal: AbortSignal): Promise<void> {
    this.#stopDividing();
    await this.#closing;
    if (!leader?.spec?.holderIdentity || tableOn(leader)?.leader !== leader.spec.holderIdentity)
      await this.#own.delete(signal);
  }

  #dividerFor(current: LeaseObject | undefined, takeover: Takeover): Divider {
    const listener = { onNews: this.#options.wake, onDecided: () => this.#publish() };
    this.#divider ??= new Divider(this.#options, current, takeover, listener);
    return this.#divider;
  }

  async #lead(divider: Divider, signal: AbortSignal): Promise<void> {
    const undivided = (): Set<string> =>
      new Set([...this.#options.shares.claims].flatMap(({ name, share }) => (share ? [] : name)));
    // The leader's Lease speaks for it.
    await this.#own.delete(signal);
    await divider.divide(this.#own.id, () => ({ note: this.#note(), undivided: undivided() }), signal);
  }

  async #report(signal: AbortSignal): Promise<void> {
    if (this.#divider) return;
    if (!this.#table) return this.#own.mayExist ? this.#own.delete(signal) : undefined;
    const isDue = performance.now() - this.#own.renewedAt > this.periodMs * 0.75;
    if (!isDue && this.#own.says(this.#note())) return;
    if (await this.#own.renew(this.#note(), signal)) return this.#extendAsFollower();
    this.#terms.end("LeaseLost", "its own Lease has gone");
    this.#own.startAnew();
    this.#vouched = { since: Number.NEGATIVE_INFINITY, forMs: 0 };
    await this.#own.renew(this.#note(), signal);
  }

  /** A term goes on only under a table of the same epoch that names this replica. */
  #follow(table: Table | undefined, cause = "the leader no longer counts it in"): void {
    const goesOn = table?.epoch === this.#table?.epoch && table && this.#own.id in table.replicas;
    this.#table = table;
    if (!goesOn) {
      this.#vouched = { since: Number.NEGATIVE_INFINITY, forMs: 0 };
      this.#terms.end("LeaseLost", cause);
    }
    this.#publish();
  }

  #extendAsFollower(): void {
    const { since, forMs } = this.#vouched;
    if (!this.#hasLeft) this.#terms.extend(Math.min(since, this.#own.renewedAt) + forMs);
    this.#publish();
  }

  #stopDividing(): void {
    if (!this.#divider) return;
    this.#closing = Promise.all([this.#closing, this.#divider.close()]).then(() => {});
    this.#divider = undefined;
  }

  #note(): Note {
    const { identity, shares } = this.#options;
    const { epoch = "", version = 0, controllers = [] } = this.#table ?? {};
    const draining = shares.sharded.flatMap(({ name, share }) => {
      const row = controllers.find((each) => each.name === name);
      const granted = row ? grantedTo(this.#own.id, row) : [];
      return share.shards.flatMap(({ number }) => (granted.includes(number) ? [] : `${name}/${number}`));
    });
    const offered = shares.sharded.filter(({ withdrawn }) => !withdrawn.aborted);
    const offers = Object.fromEntries(offered.map(({ name, share }) => [name, share.by]));
    return { identity, epoch, version, offers, draining, left: this.#hasLeft };
  }

  #noteTampering(what: string): void {
    if (!this.#tampering?.what.startsWith(what)) this.#options.log.warn(what);
    this.#tampering = { what: `${what} at ${new Date().toISOString()}`, at: performance.now() };
  }

  /** Tells the controllers, if anything has changed for them. */
  #publish(): void {
    const { shares, identity } = this.#options;
    const [table, term, { id }] = [this.#table, this.#terms.present, this.#own];
    const holder = this.#lastRead?.holder;
    const isRecent = this.#tampering && performance.now() - this.#tampering.at < TAMPERING_SHOWN_MS;
    const message = troubleOf({
      table,
      otherLeader: holder === identity ? undefined : holder,
      error: this.#error,
      tampering: isRecent ? this.#tampering?.what : undefined,
    });
    // What the leader has decided binds it before that is stored.
    const decided = this.#divider?.table;
    const state = [table, term, id, message, decided];
    if (isDeepStrictEqual(state, this.#published)) return;
    this.#published = state;
    const dividedBy = (row: Row, isStored: boolean): [string, Divided] => [
      row.name,
      {
        by: row.by,
        granted: isStored ? grantedTo(id, row) : [],
        holderOf: (shard) =>
          table?.replicas[Object.keys(row.holders).find((each) => row.holders[each]?.includes(shard)) ?? ""],
      },
    ];
    shares.allot({
      term,
      controllers: new Map([
        ...(decided?.controllers.map((row) => dividedBy(row, false)) ?? []),
        ...(table?.controllers.map((row) => dividedBy(row, true)) ?? []),
      ]),
      inDoubt: table?.settled === false,
      replicas: Object.keys(table?.replicas ?? {}).length,
      message,
    });
  }
}
