import { isDeepStrictEqual } from "node:util";
import { RecentMap } from "../async/recent-map.js";
import { isRecord } from "../input/validation.js";
import type { KubeObject } from "../kube/objects.js";

/** Past these, a change counts as someone else's. That costs one early retry, and loses nothing. */
const MOST_WRITES = 1000;
const MOST_UNEXPLAINED = 100;
/** What the server changes with any write. */
const BOOKKEEPING = { resourceVersion: true, generation: true, managedFields: true };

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

/** Tells the events that one key's hooks caused from all others. An event can overtake its write's answer. */
export class Echoes {
  /** Under the stamp of the event that each will cause. */
  readonly #writes = new RecentMap<string, { readonly body: unknown; heard: boolean }>(MOST_WRITES);
  #unexplained: Change[] = [];
  #overflowed = false;

  /** Whether anyone else has changed something since `beginTurn`. */
  get heardOthers(): boolean {
    return this.#overflowed || this.#unexplained.length > 0;
  }

  /** Keeps only the writes of earlier turns whose events may still come. */
  beginTurn(): void {
    for (const [stamp, { heard }] of this.#writes) if (heard) this.#writes.delete(stamp);
    this.#unexplained = [];
    this.#overflowed = false;
  }

  sent({ object, gone, body }: Sent): void {
    const stamp = stampOf(object, gone);
    // A second write with the same answer changed nothing.
    if (!this.#writes.has(stamp)) this.#writes.set(stamp, { body, heard: false });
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
    if (!previous || !current || !isRecord(write.body)) return true;
    // A write that changes nothing is answered with someone else's version, and a relist merges versions.
    const { metadata, status } = write.body;
    const named = {
      ...write.body,
      metadata: { ...(metadata as object), ...BOOKKEEPING },
      status: status && true,
    };
    return differsOnlyIn(named, previous, current);
  }
}

function stampOf({ metadata }: KubeObject, gone: boolean): string {
  return `${metadata.uid} ${gone ? "gone" : metadata.resourceVersion}`;
}

/** Whether every difference lies in a field that `named` has. */
function differsOnlyIn(named: unknown, before: unknown, after: unknown): boolean {
  if (named === undefined) return isDeepStrictEqual(before, after);
  if (!isRecord(named) || !isRecord(before) || !isRecord(after)) return true;
  return Object.keys({ ...before, ...after }).every((key) =>
    differsOnlyIn(named[key], before[key], after[key]),
  );
}
