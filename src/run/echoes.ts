import { isDeepStrictEqual } from "node:util";
import { RecentMap } from "../async/recent-map.js";
import { isRecord } from "../input/validation.js";
import type { KubeObject } from "../kube/objects.js";

/** Past these, a change counts as someone else's. That costs one early retry, and loses nothing. */
const MOST_WRITES = 1000;
const MOST_UNEXPLAINED = 100;
const LATEST_ECHO_MS = 60_000;

export interface Change {
  readonly previous: KubeObject | undefined;
  readonly current: KubeObject | undefined;
}

/** A write as the server answered it. A delete sends no body. */
export interface Sent {
  readonly object: KubeObject;
  readonly gone: boolean;
  readonly body: unknown;
}

/** Whether a change to the version that a write was answered with is all that write's doing. */
type Claim = (previous: KubeObject, current: KubeObject) => boolean;

/** Tells the events that one key's hooks caused from all others. An event can overtake its write's answer. */
export class Echoes {
  /** Under the stamp of the event that each will cause. */
  readonly #writes = new RecentMap<string, { readonly claims: Claim; readonly at: number; heard: boolean }>(
    MOST_WRITES,
  );
  #unexplained: Change[] = [];
  #overflowed = false;

  /** Whether anyone else has changed something since `beginTurn`. */
  get heardOthers(): boolean {
    return this.#overflowed || this.#unexplained.length > 0;
  }

  /** Keeps only the writes of earlier turns whose events may still come. Those that a filter drops never do. */
  beginTurn(): void {
    const now = performance.now();
    for (const [stamp, { heard, at }] of this.#writes)
      if (heard || now - at > LATEST_ECHO_MS) this.#writes.delete(stamp);
    this.#unexplained = [];
    this.#overflowed = false;
  }

  sent({ object, gone, body }: Sent): void {
    const stamp = stampOf(object, gone);
    // A second write with the same answer changed nothing.
    if (this.#writes.has(stamp)) return;
    this.#writes.set(stamp, { claims: claimOf(body), at: performance.now(), heard: false });
    if (this.#unexplained.length > 0)
      this.#unexplained = this.#unexplained.filter((each) => !this.explains(each));
  }

  /** A change has come during a turn. */
  hear(change: Change): void {
    if (this.explains(change)) return;
    if (this.#unexplained.length < MOST_UNEXPLAINED) this.#unexplained.push(change);
    else this.#overflowed = true;
  }

  explains({ previous, current }: Change): boolean {
    const write = this.#writes.get(stampOf((current ?? previous) as KubeObject, !current));
    if (!write) return false;
    write.heard = true;
    return !previous || !current || write.claims(previous, current);
  }
}

function stampOf({ metadata }: KubeObject, gone: boolean): string {
  return `${metadata.uid} ${gone ? "gone" : metadata.resourceVersion}`;
}

/** The version alone does not tell: an idle write is answered with someone else's, and a relist merges versions. */
function claimOf(body: unknown): Claim {
  if (!isRecord(body)) return () => true;
  const { apiVersion: _, kind, metadata, stringData, ...content } = body;
  const pinned = isRecord(metadata) && metadata.resourceVersion;
  if (pinned) return pinnedTo(pinned);
  const generation = Object.keys(content).length > 0 || undefined;
  const bookkeeping = { resourceVersion: true, managedFields: true, generation };
  // A Secret's stringData is stored as its data.
  const secret = isRecord(stringData) && { data: { ...(content.data as object), ...stringData } };
  // Only an apply names its kind and yet has no resourceVersion. It also removes what it leaves out.
  return within(
    namesIn({ ...content, ...secret, metadata: { ...(metadata as object), ...bookkeeping } }),
    Boolean(kind),
  );
}

// These two are apart from `claimOf`, so that a claim does not keep its body alive.
function pinnedTo(resourceVersion: unknown): Claim {
  return ({ metadata }) => metadata.resourceVersion === resourceVersion;
}

function within(names: unknown, removes: boolean): Claim {
  const differsOnlyIn = (named: unknown, before: unknown, after: unknown, depth: number): boolean => {
    if (named === undefined)
      return (removes && depth > 1 && after === undefined) || isDeepStrictEqual(before, after);
    if (!isRecord(named) || !isRecord(before) || !isRecord(after)) return true;
    return Object.keys({ ...before, ...after }).every((key) =>
      differsOnlyIn(named[key], before[key], after[key], depth + 1),
    );
  };
  return (previous, current) => differsOnlyIn(names, previous, current, 0);
}

/** The fields of a value, without their values. */
function namesIn(value: unknown): unknown {
  if (!isRecord(value)) return value === undefined ? undefined : true;
  return Object.fromEntries(Object.entries(value).map(([name, child]) => [name, namesIn(child)]));
}
