import type { LeaseObject } from "../lease.js";
import { type Table, tableOn } from "./format.js";

/** What a replica knows of the leader's Lease. Its times are of `performance.now()`. */
export interface View {
  /** The stored table that it follows, while that is marked for the Lease's holder. */
  readonly table: Table | undefined;
  readonly holder: string | undefined;
  /** The Lease was written with that table at some time after this. */
  readonly renewedAfter: number;
  /** The last request that showed the Lease: what its spec was, and when it was sent. */
  readonly last: { readonly record: string; readonly sentAt: number } | undefined;
  /** What that showed someone to have done. The leader puts it right, and until then no term is extended. */
  readonly damage?: "edited" | "deleted";
}

export const UNREAD: View = {
  table: undefined,
  holder: undefined,
  renewedAfter: Number.NEGATIVE_INFINITY,
  last: undefined,
};

export function viewAfterRead(view: View, lease: LeaseObject | undefined, sentAt: number): View {
  const last = { record: JSON.stringify(lease?.spec) ?? "", sentAt };
  if (!lease) return { ...view, last, ...(view.table && { damage: "deleted" }) };
  const [holder, stored, known] = [lease.spec?.holderIdentity, tableOn(lease), view.table];
  const isOlder = stored && stored.epoch === known?.epoch && stored.version < known.version;
  if (known && known.leader === holder && (!stored || isOlder)) return { ...view, last, damage: "edited" };
  // No clocks are compared: this record was written after the read that showed another.
  const renewedAfter = view.last && view.last.record !== last.record ? view.last.sentAt : view.renewedAfter;
  return { table: stored?.leader === holder && !isOlder ? stored : undefined, holder, renewedAfter, last };
}

export function viewAfterWrite(lease: LeaseObject, sentAt: number): View {
  return { ...viewAfterRead(UNREAD, lease, sentAt), renewedAfter: sentAt };
}
