import type { Revision } from "../../kube/objects.js";
import { type Fetched, NO_CRD } from "./fetch.js";

/** What is known of one CRD since the last list. An event holds only a name and a revision, so the rest is fetched. */
export type CrdState = (Current | Outdated) & {
  /** The CRD's UID at the last fetch, until the event of its deletion. */
  readonly uid?: string | undefined;
  /** A fetch has found the CRD missing or replaced, and the event of that has yet to come. */
  readonly foundGone?: boolean | undefined;
};

/** The copy is as new as the latest event, or newer. */
interface Current {
  readonly state: "current";
  readonly copy: Fetched;
}

/** A fetch falls back from `fetching` to `outdated` if its answer is not to be used. */
interface Outdated {
  readonly state: "outdated" | "fetching";
  /** An answer that an event has overtaken. It serves until the next one comes. */
  readonly copy?: Fetched | undefined;
  /** The revision of the latest event, which an answer must have reached to be current. */
  readonly announced: Revision;
}

export const UNREAD: CrdState = { state: "outdated", announced: 0n };

export type CrdNews =
  | { readonly type: "changed"; readonly revision: Revision; readonly wanted: boolean }
  | { readonly type: "deleted"; readonly revision: Revision }
  /** Its turn to be fetched has come. */
  | { readonly type: "due"; readonly wanted: boolean }
  | { readonly type: "answered"; readonly answer: Fetched }
  | { readonly type: "failed" };

export function nextCrdState(crd: CrdState, news: CrdNews): CrdState {
  if (news.type === "changed" || news.type === "deleted") return afterEvent(crd, news);
  if (crd.state === "current") return crd;
  if (news.type === "due" && news.wanted) return { ...crd, state: "fetching" };
  if (news.type === "due") return crd.copy ? { ...crd, copy: undefined } : crd;
  if (crd.state !== "fetching") return crd;
  if (news.type === "failed") return { ...crd, state: "outdated" };

  const { answer: copy } = news;
  // A CRD that has just gone is left to its event, which says as of when. So is one that is back already.
  if (copy.entry === NO_CRD || (crd.uid ?? copy.uid) !== copy.uid)
    return { ...crd, state: "outdated", foundGone: true };
  const known = { copy, uid: copy.uid, foundGone: crd.foundGone };
  return copy.revision >= crd.announced
    ? { state: "current", ...known }
    : { state: "outdated", announced: crd.announced, ...known };
}

function afterEvent(crd: CrdState, event: Extract<CrdNews, { revision: Revision }>): CrdState {
  // A fetch can be ahead of the watch.
  if (crd.copy && event.revision <= crd.copy.revision) return { ...crd, foundGone: false };
  if (event.type === "deleted") return UNREAD;
  const { uid } = crd;
  // No fetch will follow, so the answer to one that is under way could stay although it is older than the event.
  if (!event.wanted) return uid ? { ...UNREAD, uid } : UNREAD;
  return { state: crd.state === "fetching" ? "fetching" : "outdated", announced: event.revision, uid };
}
