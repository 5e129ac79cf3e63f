import { isDeepStrictEqual } from "node:util";
import { BehaviorSubject } from "rxjs";
import { first } from "../../async/signals.js";
import { after } from "../../async/time.js";
import type { Allocator } from "../../supervisor/allocator.js";
import type { Logger } from "../../telemetry/logger.js";
import type { Lease, LeaseObject, Tenancy, Timing } from "../lease.js";
import type { Follower, ReportExchange } from "../reports/exchange.js";
import { Terms } from "../terms.js";
import { allotmentOf, type Standing } from "./allotment.js";
import { grantedTo } from "./decide.js";
import { Divider, type Inheritance } from "./divider.js";
import { type Note, tableOn } from "./format.js";
import { OwnLease } from "./own-lease.js";
import { stepFailureOf, troubleOf } from "./trouble.js";
import { NEVER, UNREAD, type View, viewAfterEvent, viewAfterRead, viewAfterWrite } from "./view.js";

/** A Lease that someone has changed is put right at once, and the status says so for this long. */
const TAMPERING_SHOWN_MS = 300_000;

export interface ReplicaOptions {
  readonly lease: Lease;
  readonly timing: Timing;
  readonly identity: string;
  readonly allocator: Allocator;
  readonly reports: ReportExchange;
  readonly log: Logger;
  /** Asks for the next round at once. */
  wake(): void;
}

/**
 * One replica's part in dividing the work. The election tells it of each read and write of the leader's Lease,
 * and asks for a step after each round. docs/internals/shard-protocol.md has the rules.
 */
export class Replica {
  readonly #options: ReplicaOptions;
  readonly #terms: Terms;
  /** What the last round left this replica as, until a step has begun on that. */
  readonly #asked$ = new BehaviorSubject<"leader" | "follower" | undefined>(undefined);
  #view = UNREAD;
  #own: OwnLease;
  /** Set while it takes itself for the leader. */
  #divider: Divider | undefined;
  #closing: Promise<unknown> | undefined;
  #hasLeft = false;
  /** Of its last step. */
  #error: unknown;
  #tampering: { readonly what: string; readonly at: number } | undefined;
  #published: Standing | undefined;

  constructor(options: ReplicaOptions) {
    this.#options = options;
    this.#own = this.#newLease();
    this.#terms = new Terms({
      began() {},
      lost: (cause = "the Leases were not renewed in time") => options.log.warn("lost its shards", { cause }),
      ended: () => this.#publish(),
    });
  }

  /** A follower can go three rounds between two proofs that the leader lives. */
  get periodMs(): number {
    return Math.min(this.#options.timing.retryPeriodMs, this.#deadlineMs / 4);
  }

  /** While it leads: the other replicas' Leases. */
  get followers(): Follower[] | "unlisted" {
    const roster = this.#divider?.roster;
    return roster?.listedAt ? roster.followers : "unlisted";
  }

  /** Whether a state of the leader's Lease, as a watch shows it, calls for a round. */
  isNews(lease: LeaseObject | undefined): boolean {
    return !this.#divider || !tableOn(lease);
  }

  /** A watch has shown the leader's Lease. On a slow server that is well before the next read does. */
  heard(lease: LeaseObject): void {
    if (this.#divider) return;
    this.#view = viewAfterEvent(this.#view, lease);
    this.#extendAsFollower();
  }

  /** The leader's Lease has been read. While nobody else can have led, a leader goes by its own table. */
  read(lease: LeaseObject | undefined, sentAt: number, isInTerm: boolean): void {
    const stillLeads = lease ? this.#divider?.stillHolds(lease) : isInTerm;
    if (!stillLeads) this.#stopDividing();
    const view = viewAfterRead(this.#view, lease, sentAt);
    if (view.damage) this.#noteTampering(`the Lease ${this.#options.lease.name} was ${view.damage}`);
    if (this.#divider) return;
    this.#follow(view);
    this.#extendAsFollower();
  }

  /** How long a table on the Lease keeps this replica from taking it, even if it has been emptied or shortened. */
  waitMs(lease: LeaseObject | undefined): number {
    const isOwn = this.#divider || lease?.spec?.holderIdentity === this.#options.identity;
    // Prevents: trust in a duration that can be edited.
    return isOwn ? 0 : (tableOn(lease)?.leaseDurationMs ?? 0);
  }

  /** What to store with a write that renews the leader's Lease, or takes it after waiting for `waitedMs`. */
  tenancy(current: LeaseObject | undefined, waitedMs: number): Tenancy {
    return this.#dividerFor(current, waitedMs).tenancyOf(this.#options.identity);
  }

  /** Such a write has landed. */
  wrote(lease: LeaseObject, sentAt: number): void {
    this.#divider?.stored(lease);
    this.#follow(viewAfterWrite(lease, sentAt));
    if (this.#isNamed) this.#terms.extend(sentAt + this.#deadlineMs);
    this.#publish();
  }

  /** A round has ended. Rounds that end during a step get one more step between them. */
  askForStep(leads: boolean): void {
    this.#asked$.next(leads ? "leader" : "follower");
  }

  /**
   * Takes one step at a time, until `signal` fires. Rounds do not wait for steps: on a slow server, followers
   * would then learn of the leader's renewals too late to keep their shards.
   */
  async run(signal: AbortSignal): Promise<void> {
    let cancelTimer: (() => void) | undefined;
    while ((await first(this.#asked$, signal)) && !signal.aborted) {
      const leads = this.#asked$.value === "leader";
      this.#asked$.next(undefined);
      cancelTimer?.();
      const dueAt = await this.#step(leads, signal);
      cancelTimer = after(dueAt - performance.now(), this.#options.wake);
    }
    cancelTimer?.();
  }

  /** Makes its requests on the replicas' Leases, and resolves with when the next step is due at the latest. Never rejects. */
  async #step(leads: boolean, signal: AbortSignal): Promise<number> {
    let dueAt = Number.POSITIVE_INFINITY;
    const divider = leads ? this.#divider : undefined;
    const before = divider?.table;
    try {
      if (divider) {
        await divider.divide(signal);
        dueAt = divider.dueAt;
        // The leader's Lease speaks for it.
        await this.#own.delete(signal);
      } else if (!this.#divider) await this.#report(signal);
      this.#error = divider?.roster.refusal;
    } catch (error) {
      if (signal.reason !== "Shutdown") this.#error = error;
    }
    this.#publish();
    if (divider?.table !== before) this.#options.wake();
    return dueAt;
  }

  /** Says that all of its work has stopped. Then the leader's Lease must be read, as it may be passed to it. */
  async leave(signal: AbortSignal): Promise<void> {
    this.#hasLeft = true;
    this.#terms.end("Shutdown");
    if (this.#own.mayExist && !(await this.#own.renew(this.#note(), signal))) await this.#own.delete(signal);
  }

  /** What to store with the leader's Lease on leaving, if anything. */
  async bequest(current: LeaseObject, signal: AbortSignal): Promise<Tenancy | undefined> {
    const divider = this.#dividerFor(current, 0);
    await divider.divide(signal);
    return divider.bequest(current.spec?.holderIdentity);
  }

  /** `leader` is the Lease as it was last read. If no leader divides, none would delete this replica's own. */
  async close(leader: LeaseObject | undefined, signal: AbortSignal): Promise<void> {
    this.#stopDividing();
    await this.#closing;
    if (!leader?.spec?.holderIdentity || tableOn(leader)?.leader !== leader.spec.holderIdentity)
      await this.#own.delete(signal);
  }

  /** For its own renewals. A leader with shorter settings waits less long for it. */
  get #deadlineMs(): number {
    const { renewDeadlineMs } = this.#options.timing;
    return Math.min(renewDeadlineMs, this.#view.table?.renewDeadlineMs ?? renewDeadlineMs);
  }

  get #isNamed(): boolean {
    return this.#own.id in (this.#view.table?.replicas ?? {});
  }

  #newLease(): OwnLease {
    const { lease, timing, reports } = this.#options;
    return new OwnLease(lease, timing, reports, (what) => this.#noteTampering(what));
  }

  #dividerFor(current: LeaseObject | undefined, waitedMs: number): Divider {
    const { allocator, wake } = this.#options;
    const own = () => ({
      id: this.#own.id,
      note: this.#note(),
      undivided: new Set(
        [...allocator.permits].flatMap(({ name, localShards }) => (localShards ? [] : name)),
      ),
    });
    this.#divider ??= new Divider(
      { ...this.#options, own, onNews: wake, onDecided: () => this.#publish() },
      this.#inheritance(current, waitedMs),
    );
    return this.#divider;
  }

  #inheritance(current: LeaseObject | undefined, waitedMs: number): Inheritance {
    const { identity, timing } = this.#options;
    const { table, damage, renewedAfter } = this.#view;
    const wasPassedOn = table?.leader === identity && !damage && renewedAfter !== NEVER;
    if (wasPassedOn) return { table };
    // Once the Lease has stayed the same for a whole duration, every term under it has run out.
    const { settled = true, leaseDurationMs = timing.leaseDurationMs } = tableOn(current) ?? {};
    return { settled: current !== undefined && settled && waitedMs >= leaseDurationMs };
  }

  #stopDividing(): void {
    if (!this.#divider) return;
    this.#closing = Promise.all([this.#closing, this.#divider.close()]).then(() => {});
    this.#divider = undefined;
  }

  async #report(signal: AbortSignal): Promise<void> {
    if (!this.#view.table) return this.#own.mayExist ? this.#own.delete(signal) : undefined;
    const isDue = performance.now() - this.#own.renewedAt > this.periodMs * 0.75;
    if (!isDue && this.#own.says(this.#note())) return;
    if (await this.#own.renew(this.#note(), signal)) return this.#extendAsFollower();
    this.#terms.end("LeaseLost", "its own Lease has gone");
    this.#own = this.#newLease();
    await this.#own.renew(this.#note(), signal);
  }

  /** A term goes on only under a table of the same epoch that names this replica. */
  #follow(view: View): void {
    const isSameEpoch = view.table?.epoch === this.#view.table?.epoch;
    this.#view = view;
    if (!isSameEpoch) this.#terms.end("LeaseLost", "the leader's Lease has changed hands");
    if (!this.#isNamed) this.#terms.end("LeaseLost", "the leader no longer counts it in");
  }

  #extendAsFollower(): void {
    const { table, renewedAfter } = this.#view;
    // Prevents: a follower that works without renewing.
    const ownDeadline = this.#own.renewedAt + this.#deadlineMs;
    if (table && this.#isNamed && !this.#hasLeft)
      this.#terms.extend(Math.min(renewedAfter + table.renewDeadlineMs, ownDeadline));
    this.#publish();
  }

  #note(): Note {
    const { identity, allocator } = this.#options;
    const { epoch = "", version = 0, controllers = [] } = this.#view.table ?? {};
    const draining = allocator.draining((name) => {
      const row = controllers.find((each) => each.name === name);
      return row ? grantedTo(this.#own.id, row) : [];
    });
    return { identity, epoch, version, offers: allocator.offer(), draining, left: this.#hasLeft };
  }

  #noteTampering(what: string): void {
    if (!this.#tampering?.what.startsWith(what)) this.#options.log.warn(what);
    this.#tampering = { what: `${what} at ${new Date().toISOString()}`, at: performance.now() };
  }

  /** Tells the controllers, if anything has changed for them. */
  #publish(): void {
    const { allocator, identity } = this.#options;
    const { table, holder } = this.#view;
    const isRecent = this.#tampering && performance.now() - this.#tampering.at < TAMPERING_SHOWN_MS;
    const message = troubleOf({
      table,
      otherLeader: holder === identity ? undefined : holder,
      error: this.#error,
      tampering: isRecent ? this.#tampering?.what : undefined,
    });
    const standing = {
      id: this.#own.id,
      term: this.#terms.present,
      table,
      decided: this.#divider?.table,
      message,
      failure: stepFailureOf(this.#error),
    };
    if (isDeepStrictEqual(standing, this.#published)) return;
    this.#published = standing;
    allocator.allot(allotmentOf(standing));
  }
}
