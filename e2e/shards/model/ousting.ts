import { tableOn } from "../../../src/leases/shards/format.js";

/**
 * The time after someone has taken the leader's Lease from its holder by hand. It excuses the overlaps that
 * docs/internals/shard-protocol.md says cannot be prevented, and no others.
 */
export class Ousting {
  until = 0;
  /** Those who took themselves for the leader. */
  readonly ousted = new Set();
  /** Whether the last table has gone, which alone said what they hold. */
  isTableLost = false;
  #isUsurped = false;
  /** Whether one has taken the Lease that knows nothing of shards. */
  #isBlind = false;

  /** A replica has written the leader's Lease. */
  wrote(replica, before, after): void {
    if (before?.spec.holderIdentity === replica.identity && this.ousted.has(replica)) return;
    this.#isUsurped = true;
    this.isTableLost ||= !tableOn(before);
    this.#isBlind ||=
      Boolean(after.spec.holderIdentity) && tableOn(after)?.leader !== after.spec.holderIdentity;
  }

  excuses(...pair): boolean {
    const isUnknown = this.isTableLost && pair.some((replica) => this.ousted.has(replica));
    return this.#isUsurped && (this.#isBlind || isUnknown);
  }
}
