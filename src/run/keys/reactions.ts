// Which changes by others a run's own writes have provoked. They keep a loop going just as its own events do.
import { RecentMap } from "../../async/recent-map.js";
import { managersOf } from "../../kube/field-managers.js";
import type { ManagedFieldsEntry } from "../../kube/objects.js";
import type { Origin, Reaction } from "./causes.js";
import type { Change, Difference } from "./changes.js";

const REMEMBERED = 1000;
/** A change that comes later than this after a write is no reaction to it. */
const REACTION_MS = 5000;

/** The last change that the run made to one object. */
interface OwnChange {
  readonly origin: Origin;
  readonly change: Change;
  /** The change that overwrote it. A later one, such as a person's, has overwritten nothing of ours. */
  overwrite: Change | undefined;
  /** When a write to this object was last overwritten, this one or an earlier one. */
  contestedAt: number;
}

export class Reactions {
  /** Under each object's UID. */
  readonly #own = new RecentMap<string | undefined, OwnChange>(REMEMBERED);

  noteOwn(change: Change, origin: Origin): void {
    // A write that has only moved fields between managers leaves the last one to be overwritten.
    const last = this.#own.get(change.uid);
    if (change.event !== "changed" || (change.differences.length === 0 && last?.change.differences.length))
      return;
    const contestedAt = last?.contestedAt ?? Number.NEGATIVE_INFINITY;
    this.#own.set(change.uid, { origin, change, overwrite: undefined, contestedAt });
  }

  /** Judges a change that is not the run's own. `isOfKey` says that the object is itself the one to reconcile. */
  judge(change: Change, isOfKey: boolean): Reaction | undefined {
    const own = this.#own.get(change.uid);
    if (!own || change.event !== "changed") return undefined;
    const { origin, overwrite = change } = own;
    const now = performance.now();
    if (now - origin.at > REACTION_MS) return undefined;
    // Several listeners may hear of the same change.
    if (overwrite.to === change.to && overwrites(change.differences, own.change.differences, isOfKey)) {
      own.overwrite = change;
      own.contestedAt = now;
      return { type: "overwrite", origin };
    }
    const isContested = now - own.contestedAt <= REACTION_MS;
    return !isOfKey && reportsOnWrite(change.differences, isContested)
      ? { type: "status", origin }
      : undefined;
  }
}

/** Whether a change has set a field that our write had just changed, and may be put off for that. */
function overwrites(theirs: readonly Difference[], ours: readonly Difference[], isOfKey: boolean): boolean {
  const isOurs = (their: Difference): boolean => ours.some((our) => overlap(their, our));
  // The spec of a reconciled object is its user's, and so is any field that we have left alone.
  if (isOfKey)
    return (
      theirs.length > 0 &&
      theirs.every((each) => (each.path[0] === "status" || each.path[0] === "metadata") && isOurs(each))
    );
  // A cache of metadata shows neither side's fields.
  return theirs.length + ours.length === 0 || theirs.some(isOurs);
}

/** Whether a change is no more than another controller's account of our write, or of a contest over the object. */
function reportsOnWrite(differences: readonly Difference[], isContested: boolean): boolean {
  return (
    differences.length > 0 &&
    differences.every(({ path }) => path[0] === "status") &&
    (isContested || differences.some(({ path }) => path[1] === "observedGeneration"))
  );
}

/** The server notes the managers of a write before admission, so a field that a mutating webhook sets has none. */
export function isStamped(
  differences: readonly Difference[],
  entries: readonly ManagedFieldsEntry[],
): boolean {
  return (
    entries.length > 0 &&
    differences.some(({ path, removed }) => !removed && managersOf(entries, path).length === 0)
  );
}

function overlap({ path: one }: Difference, { path: other }: Difference): boolean {
  return one.every((step, depth) => depth >= other.length || step === other[depth]);
}
