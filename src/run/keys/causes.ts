import { outranks, type Priority } from "../../async/work-queue.js";
import type { CauseType, ExplainedWrite } from "../../definitions/explanation.js";
import type { Key } from "../../kube/objects.js";
import type { Change, Difference } from "./changes.js";

/** How many causes of one turn keep their details. */
export const MOST_CAUSES = 8;

/** Each reason for which a key is queued, with its place in the queue. */
const PRIORITIES: Record<CauseType, Priority> = {
  created: "fresh",
  changed: "fresh",
  deleted: "fresh",
  owned: "fresh",
  watched: "fresh",
  read: "fresh",
  enqueued: "fresh",
  // Prevents: changes that queue behind requeues.
  requeue: "due",
  // Prevents: changes that queue behind retries.
  retry: "due",
  listed: "backlog",
  resync: "backlog",
  kind: "backlog",
};

/** One reason for a turn. All the keys that an event concerns share it. */
export interface Cause {
  readonly type: CauseType;
  /** The kind that it is about, unless that is the reconciled one. */
  readonly resource?: string | undefined;
  readonly object?: Key | undefined;
  readonly event?: Change["event"] | undefined;
  readonly differences?: readonly Difference[] | undefined;
  /** Set once it is known to be the controller's own doing, which may be after its key was queued. */
  origin?: Origin | undefined;
  /** Set in its place if someone else made the change, and an own write provoked that. */
  reaction?: Reaction | undefined;
}

export interface Reaction {
  /**
   * - `overwrite`: another writer has changed a field that the write had just changed.
   * - `stamp`: admission has changed a field in the course of the write.
   * - `status`: the object's controller has reported on the write.
   */
  readonly type: "overwrite" | "stamp" | "status";
  readonly origin: Origin;
}

/** One of the controller's own writes. */
export interface Origin {
  readonly write: ExplainedWrite;
  /** The key in whose turn it was made. One by `onStart` has none. */
  readonly id: string | undefined;
  /** That turn's `ownInARow`. */
  readonly ownInARow: number;
  /** When it was answered. */
  readonly at: number;
  /** Whether that turn went on from the write's answer, and so has nothing to learn from its event. */
  readonly isAccountedFor: boolean;
}

export const NO_CAUSES: readonly Cause[] = [];

/** For each type, the list of one cause with no details. Sharing these keeps a queued key small. */
const BARE = Object.fromEntries(
  Object.keys(PRIORITIES).map((type) => [
    type,
    // With every field, so that code which is compiled during the first list still fits an event's cause.
    [
      {
        type,
        resource: undefined,
        object: undefined,
        event: undefined,
        differences: undefined,
        origin: undefined,
        reaction: undefined,
      },
    ],
  ]),
) as unknown as Readonly<Record<CauseType, readonly [Cause]>>;

/** Past `most`, an own write or a reaction gives way if another stands for it. Or else the new cause loses its details. */
export function withCause(
  causes: readonly Cause[],
  given: Cause | CauseType,
  most = MOST_CAUSES,
): readonly Cause[] {
  if (causes.length === 0) return typeof given === "string" ? BARE[given] : [given];
  const cause = typeof given === "string" ? BARE[given][0] : given;
  if (causes.includes(cause)) return causes;
  const all = [...causes, cause];
  if (causes.length < most || typeof given === "string") return all;
  const spare = all.findLastIndex(
    (one, index) => provokerOf(one) && all.findIndex((other) => isAlike(one, other)) < index,
  );
  return spare < 0 ? withCause(causes, cause.type) : all.toSpliced(spare, 1);
}

export function priorityOf(causes: readonly Cause[]): Priority {
  let priority: Priority = "backlog";
  for (const { type } of causes) if (outranks(PRIORITIES[type], priority)) priority = PRIORITIES[type];
  return priority;
}

/** Whether a cause tells a key only what its own turn has acted on. A call that had read the object has not. */
export function isNoNews(id: string, { type, origin }: Cause): boolean {
  return type !== "read" && origin?.id === id && origin.isAccountedFor;
}

/** The own write that a cause is the event of, or a reaction to. */
export function provokerOf({ origin, reaction }: Cause): Origin | undefined {
  return origin ?? reaction?.origin;
}

/** Whether both follow the writes of one key, and in the same way. */
function isAlike(one: Cause, other: Cause): boolean {
  const [origin, others] = [provokerOf(one), provokerOf(other)];
  return Boolean(origin && others && origin.id === others.id && one.reaction?.type === other.reaction?.type);
}
