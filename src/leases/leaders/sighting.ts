import type { LeaseObject } from "../lease.js";
import { type Listing, listingOn } from "./listing.js";

/** The server's times are in whole seconds. */
const ROUNDING_MS = 1000;

/** What a process without election knows of one leader's Lease. Its times are of `performance.now()`. */
export interface Sighting {
  /** The last that the Lease named. It is empty if the Lease was only seen released. */
  readonly holder: string;
  readonly listing: Listing;
  /** The Lease's spec, which each renewal changes. */
  readonly record: string;
  /** If the Lease has not changed by then, its operator has gone. */
  readonly goneAt: number;
}

/** `writtenAt` is the latest time at which this state of the Lease can have been written. */
export function sightingOf(
  lease: LeaseObject,
  writtenAt: number,
  known: Sighting | undefined,
): Sighting | undefined {
  const listing = listingOn(lease);
  if (!listing) return undefined;
  const record = JSON.stringify(lease.spec) ?? "";
  if (record === known?.record) return { ...known, listing };
  const { holderIdentity, leaseDurationSeconds = 0 } = lease.spec ?? {};
  // Once the Lease has run out or is released, another replica gets a whole duration to take it over.
  const goneAt = writtenAt + leaseDurationSeconds * 1000 + listing.leaseDurationMs;
  return { holder: holderIdentity || known?.holder || "", listing, record, goneAt };
}

/**
 * How long a listed Lease has certainly not been written, so that one left by an operator that was uninstalled
 * delays no start. This machine's clock plays no part: the server has set both the answer's `Date` header
 * and the times in `managedFields`.
 */
export function ageMsOf({ metadata, spec }: LeaseObject, dateHeader: string | undefined): number {
  const times = [spec?.renewTime, ...(metadata.managedFields ?? []).map(({ time }) => time)];
  const latest = Math.max(0, ...times.map((time) => Date.parse(time ?? "") || 0));
  return Math.max(0, Date.parse(dateHeader ?? "") - latest - ROUNDING_MS) || 0;
}
