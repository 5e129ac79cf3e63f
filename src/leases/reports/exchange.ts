import type { ReplicaReport, ReplicaStatus } from "../../supervisor/status.js";
import type { Annotations, LeaseObject } from "../lease.js";
import { tableOn } from "../shards/format.js";
import { annotationOf, type Entry, entriesOn, identityIn } from "./format.js";

/** A follower's Lease, as the leader last listed it. */
export interface Follower {
  readonly identity: string;
  readonly lease: LeaseObject;
  /** When the leader first saw this version of it. */
  readonly since: number;
}

/**
 * How replicas learn of each other's reports, by requests that they make anyway. A follower's report goes with its
 * renewals, the leader copies it to the leader's Lease, and every replica reads that. Its times are of
 * `performance.now()`, and only durations are stored, so no two machines' clocks are compared.
 */
export class ReportExchange {
  readonly identity: string;
  readonly #leaseDurationMs: number;
  readonly #report: () => ReplicaReport;
  /** The leader's Lease, and when that renewal of it was first seen. */
  #seen: { readonly lease: LeaseObject; readonly at: number } | undefined;

  constructor(identity: string, leaseDurationMs: number, report: () => ReplicaReport) {
    this.identity = identity;
    this.#leaseDurationMs = leaseDurationMs;
    this.#report = report;
  }

  /** The leader's Lease has been read or written. An edit that is no renewal makes no report younger. */
  saw(lease: LeaseObject): void {
    const last = this.#seen;
    const isKnown = last !== undefined && last.lease.spec?.renewTime === lease.spec?.renewTime;
    this.#seen = { lease, at: isKnown ? last.at : performance.now() };
  }

  /** The other replicas that the leader's Lease tells of. */
  get others(): ReplicaStatus[] {
    const { holderIdentity, leaseDurationSeconds = 0 } = this.#seen?.lease.spec ?? {};
    // A leader with longer settings renews less often.
    const staleAfterMs = Math.max(this.#leaseDurationMs, leaseDurationSeconds * 1000);
    return this.#entries.map(({ identity, ageMs, report }) => ({
      identity,
      leader: identity === holderIdentity,
      ...(report && { report, ageMs, ...(ageMs > staleAfterMs && { stale: true }) }),
    }));
  }

  /** For a follower's own Lease. */
  ownAnnotation(beside: Annotations): Annotations {
    return annotationOf(this.identity, [this.#ownEntry()], beside);
  }

  /** For the leader's Lease. Until a new leader has listed its `followers`, it repeats what it knew of them. */
  leaderAnnotation(
    holder: string,
    followers: readonly Follower[] | "unlisted",
    beside: Annotations,
  ): Annotations {
    const own = holder === this.identity ? [this.#ownEntry()] : [];
    const others = followers === "unlisted" ? this.#entries : followers.map(entryOf);
    return annotationOf(holder, [...own, ...others], beside);
  }

  #ownEntry(): Entry {
    return { identity: this.identity, ageMs: 0, report: this.#report() };
  }

  /** Of the other replicas, as old as they are now. */
  get #entries(): Entry[] {
    if (!this.#seen?.lease.spec?.holderIdentity) return [];
    const { lease, at } = this.#seen;
    const table = tableOn(lease);
    const holder = lease.spec?.holderIdentity;
    // A leader of an earlier release writes no reports, but its table still says who is at work.
    const named = [holder, ...Object.values((table?.leader === holder && table?.replicas) || {})];
    const silent = named
      .flatMap((each) => identityIn(each) ?? [])
      .map((identity) => ({ identity, ageMs: 0 }));
    const entries = new Map([...silent, ...entriesOn(lease)].map((entry) => [entry.identity, entry]));
    entries.delete(this.identity);
    return [...entries.values()].map((entry) => ({ ...entry, ageMs: entry.ageMs + ageMsSince(at) }));
  }
}

/** A follower speaks only for itself. */
function entryOf({ identity, lease, since }: Follower): Entry {
  const report = entriesOn(lease).find((entry) => entry.identity === identity)?.report;
  return { identity, ageMs: ageMsSince(since), report };
}

function ageMsSince(time: number): number {
  return Math.round(performance.now() - time);
}
