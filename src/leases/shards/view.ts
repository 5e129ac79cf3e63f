import { isDeepStrictEqual } from "node:util";
import { type Revision, revisionOf } from "../../kube/objects.js";
import type { LeaseObject } from "../lease.js";
import { type Table, tableOn } from "./format.js";

/** What a replica knows of the leader's Lease. Its times are of `performance.now()`. */
export interface View {
  /** The stored table that it follows, while that is marked for the Lease's holder. */
  readonly table: Table | undefined;
  readonly holder: string | undefined;
  /** The Lease was written with that table at some time after this. `NEVER` until a renewal has been seen. */
  readonly renewedAfter: number;
  /** The last request that showed the Lease: what its spec and its revision were, and when it was sent. */
  readonly last:
    | { readonly record: string; readonly revision: Revision; readonly sentAt: number }
    | undefined;
  /** What that showed someone to have done. The leader puts it right, and until then no term is extended. */
  readonly damage?: "edited" | "deleted";
}

export const NEVER = Number.NEGATIVE_INFINITY;

export const UNREAD: View = { table: undefined, holder: undefined, renewedAfter: NEVER, last: undefined };

export function viewAfterRead(view: View, lease: LeaseObject | undefined, sentAt: number): View {
  const revision = revisionOf(lease?.metadata.resourceVersion);
  const last = { record: JSON.stringify(lease?.spec) ?? "", revision, sentAt };
  const [holder, stored, known] = [lease?.spec?.holderIdentity, tableOn(lease), view.table];
  if (!lease) return { ...view, last, ...(known && { damage: "deleted" }) };
  const isSameEpoch = stored !== undefined && stored.epoch === known?.epoch;
  const isOlder = isSameEpoch && stored.version < known.version;
  const isEdited = holder ? holder === known?.leader && (!stored || isOlder) : isSameEpoch;
  if (isEdited) return { ...view, last, damage: "edited" };
  // Prevents: a table that is not marked for the holder.
  const isForHolder = stored?.leader === holder;
  const table = isForHolder && !isOlder ? stored : undefined;
  // An old copy that someone has put back is a change too, so only a renewal within one epoch counts.
  // Prevents: an old copy taken for a renewal.
  if (!isSameEpoch || !table) return { table, holder, renewedAfter: NEVER, last };
  // No clocks are compared: this record was written after the read that showed another.
  // Prevents: a read taken for a renewal.
  const hasChanged = view.last?.record !== last.record;
  const renewedAfter = view.last && hasChanged ? view.last.sentAt : view.renewedAfter;
  return { table, holder, renewedAfter, last };
}

/** A watch can lag, so its events count only as renewals: those that follow the last read, and keep the table. */
export function viewAfterEvent(view: View, lease: LeaseObject): View {
  const { last } = view;
  if (!last) return view;
  // Prevents: a late event taken for a renewal.
  const isLater = revisionOf(lease.metadata.resourceVersion) > last.revision;
  if (!isLater) return view;
  const { table, renewedAfter } = viewAfterRead(view, lease, last.sentAt);
  return isDeepStrictEqual(table, view.table) ? { ...view, renewedAfter } : view;
}

export function viewAfterWrite(lease: LeaseObject, sentAt: number): View {
  return { ...viewAfterRead(UNREAD, lease, sentAt), renewedAfter: sentAt };
}
