import { RecentMap } from "../../async/recent-map.js";
import { isRecord } from "../../input/validation.js";
import type { KubeObject, ManagedFieldsEntry } from "../../kube/objects.js";
import type { Cause, Origin } from "../keys/causes.js";
import type { Change, Difference } from "../keys/changes.js";
import { isStamped, Reactions } from "../keys/reactions.js";

/** Past this many of either, a change counts as someone else's. That costs one early retry, and loses nothing. */
const REMEMBERED = 1000;
/** Of one write. Its event may never come, as when it is outside the selector. */
const MOST_NAMES = 100;
/** From this many turns of a possible loop on, an answer's `managedFields` are worth keeping until its event. */
const SUSPECT_TURNS = 10;

/** A write as the server answered it. A delete sends no body. */
export interface Sent {
  readonly object: KubeObject;
  readonly gone: boolean;
  readonly body: unknown;
  readonly origin: Origin;
  /** What `begin` returned for it. */
  readonly since: number;
  /** Whether the cache has this version already, so that no event for it is still to come. */
  readonly isCached: boolean;
}

/** Whether a change to the version that a write was answered with is all that write's doing. */
type Explains = (change: Change) => boolean;

const ALWAYS: Explains = () => true;

interface Write {
  readonly origin: Origin;
  explains: Explains;
  readonly managedFields: readonly ManagedFieldsEntry[] | undefined;
}

/** An event that came while a write was under way. */
interface Early {
  readonly change: Change;
  readonly causes: Cause[];
  readonly at: number;
  /** The same object's next event, if that was early too. */
  next: Early | undefined;
}

/**
 * Tells the events that one run's writes caused, and the reactions to those, from all others. Either can overtake the
 * write's answer.
 */
export class Echoes {
  /** Under the stamp of the event that each will cause. */
  readonly #writes = new RecentMap<string, Write>(REMEMBERED);
  /** Under their stamps. */
  readonly #early = new RecentMap<string, Early>(REMEMBERED);
  readonly #reactions = new Reactions();
  #underWay = 0;
  #begun = 0;

  /** A write is about to be sent. Call `end` once it has been answered or has failed. */
  begin(): number {
    this.#underWay++;
    return ++this.#begun;
  }

  end(): void {
    this.#underWay--;
  }

  sent({ object, gone, body, origin, since, isCached }: Sent): void {
    const stamp = stampOf(object.metadata.uid, gone ? undefined : object.metadata.resourceVersion);
    // A second write with the same answer changed nothing.
    if (this.#writes.has(stamp)) return;
    const early = this.#early.get(stamp);
    const overtook = early !== undefined && early.at >= since;
    if (isCached && !overtook) return;
    const managedFields =
      origin.ownInARow >= SUSPECT_TURNS ? (object.metadata.managedFields ?? []) : undefined;
    const write = { origin, explains: explainedBy(body), managedFields };
    if (!isCached) this.#writes.set(stamp, write);
    if (!overtook) return;
    for (const cause of early.causes) this.#attribute(write, early.change, cause);
    if (!early.causes.some((cause) => cause.origin ?? cause.reaction?.type === "stamp")) return;
    this.#early.delete(stamp);
    for (let later = early.next; later; later = later.next)
      for (const cause of later.causes) this.#judge(later.change, cause);
  }

  /** Gives the cause its `origin` or its `reaction` if it has one, now or when the write's answer comes. */
  hear(change: Change, cause: Cause): void {
    if (this.#begun === 0) return;
    const stamp = stampOf(change.uid, change.to);
    const write = this.#writes.get(stamp);
    if (write && this.#attribute(write, change, cause)) return;
    this.#judge(change, cause);
    if (this.#underWay === 0) return;
    const early = this.#early.get(stamp);
    if (early) early.causes.push(cause);
    else this.#noteEarly(stamp, { change, causes: [cause], at: this.#begun, next: undefined });
  }

  #noteEarly(stamp: string, early: Early): void {
    const { uid, from } = early.change;
    const before = from === undefined ? undefined : this.#early.get(stampOf(uid, from));
    if (before) before.next = early;
    this.#early.set(stamp, early);
  }

  /** Returns whether the change to the version that a write was answered with came of that write. */
  #attribute(write: Write, change: Change, cause: Cause): boolean {
    const { origin, explains, managedFields } = write;
    if (explains(change)) {
      cause.origin = origin;
      cause.reaction = undefined;
      // Another listener may hear of it too.
      write.explains = ALWAYS;
      this.#reactions.noteOwn(change, origin);
      return true;
    }
    // A guess does no harm in the first turns, as it takes many more to make a loop.
    const isStamp = !managedFields || isStamped(change.differences, managedFields);
    if (isStamp) cause.reaction = { type: "stamp", origin };
    return isStamp;
  }

  #judge(change: Change, cause: Cause): void {
    if (!cause.origin)
      cause.reaction = this.#reactions.judge(change, cause.resource === undefined) ?? cause.reaction;
  }
}

/** What a write's answer and its event have in common. An object that has gone has no version. */
function stampOf(uid: string | undefined, resourceVersion = "gone"): string {
  return `${uid} ${resourceVersion}`;
}

/** The version alone does not tell: an idle write is answered with someone else's, and a relist merges versions. */
function explainedBy(body: unknown): Explains {
  if (!isRecord(body)) return ALWAYS;
  const { apiVersion: _, kind, metadata, stringData, ...content } = body;
  const pinned = isRecord(metadata) && metadata.resourceVersion;
  if (pinned) return pinnedTo(pinned);
  // A Secret's stringData is stored as its data.
  const secret = isRecord(stringData) && { data: { ...(content.data as object), ...stringData } };
  // Only an apply names its kind and yet has no resourceVersion. It also removes what it leaves out.
  return within(
    namesIn({ ...content, ...secret, metadata: { ...(metadata as object) } }),
    Boolean(kind),
    Object.keys(content).length > 0,
  );
}

// These two are apart from `explainedBy`, so that what they return does not keep the body alive.
function pinnedTo(resourceVersion: unknown): Explains {
  return ({ event, from }) => event !== "changed" || from === resourceVersion;
}

function within(names: unknown, removes: boolean, hasContent: boolean): Explains {
  function isNamed({ path, removed }: Difference): boolean {
    let named = names;
    for (const [depth, step] of path.entries()) {
      if (!isRecord(named)) return true;
      named = named[step];
      if (named === undefined) return removes && removed && depth > 0 && depth === path.length - 1;
    }
    return true;
  }
  return ({ event, isNewGeneration, differences }) => {
    if (event !== "changed") return true;
    // The annotations of a Deployment count towards its generation.
    const explainsGeneration = !isNewGeneration || hasContent || differences.some(isAnnotation);
    return explainsGeneration && differences.every(isNamed);
  };
}

const isAnnotation = ({ path }: Difference): boolean => path[0] === "metadata" && path[1] === "annotations";

/** The fields of a body, without their values. Past the limit, a field stands for all that is in it. */
function namesIn(body: object): unknown {
  let left = MOST_NAMES;
  function namesOf(value: unknown): unknown {
    if (!isRecord(value)) return value === undefined ? undefined : true;
    const entries = Object.entries(value);
    if (value !== body && entries.length > left) return true;
    left -= entries.length;
    return Object.fromEntries(entries.map(([name, child]) => [name, namesOf(child)]));
  }
  return namesOf(body);
}
