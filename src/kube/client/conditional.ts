// Read, decide, write on condition that the object is still as it was read, and after a conflict begin again.
import { backoffMs, jittered, sleep } from "../../async/time.js";
import { hasCode } from "../errors.js";
import type { ObjectMeta } from "../objects.js";

/** How often a write is decided before its conflict is the caller's. */
const ATTEMPTS = 10;
const BACKOFF = { firstMs: 10, longestMs: 250 };

/** No object has this resourceVersion. An apply that creates ignores it, and any other conflicts. */
export const ONLY_IF_ABSENT = { resourceVersion: "1" };

/** The UID keeps an apply from creating an object that has gone, and the resourceVersion pins its content. */
export type Preconditions = Pick<ObjectMeta, "uid" | "resourceVersion">;

/** One version of an object, or `undefined` for its absence. */
type Version = { readonly metadata: Preconditions } | undefined;

export interface ConditionalWrite<Seen extends Version, Result> {
  /** What the first decision goes by. It may be out of date. */
  readonly seen: Seen;
  /** Asks the server. Called only after a conflict. */
  read(): Promise<Seen>;
  /** Decides, and puts the preconditions in the `metadata` of what it sends. */
  write(seen: Seen, preconditions: Preconditions, isLastTry: boolean): Promise<Result>;
  /** Whether an error may mean that another writer came first. Default: whether it is a 409. */
  isConflict?(error: unknown): boolean;
  /** Ends the wait between two tries. `read` must then throw. */
  readonly signal: AbortSignal;
}

export async function writeConditionally<Seen extends Version, Result>(
  conditional: ConditionalWrite<Seen, Result>,
): Promise<Result> {
  const { read, write, signal, isConflict = (error) => hasCode(error, 409) } = conditional;
  let { seen } = conditional;
  for (let attempt = 1; ; attempt++) {
    const isLastTry = attempt === ATTEMPTS;
    try {
      return await write(seen, preconditionsOn(seen), isLastTry);
    } catch (error) {
      if (!isConflict(error) || isLastTry) throw error;
      // The first conflict mostly means that a cache lags, and no wait would help with that.
      if (attempt > 1) await sleep(jittered(backoffMs(BACKOFF, attempt - 2)), signal);
      const latest = await read();
      // Nobody came first, so the conflict is over fields or over the caller's own preconditions.
      if (latest?.metadata.resourceVersion === seen?.metadata.resourceVersion) throw error;
      seen = latest;
    }
  }
}

export function preconditionsOn(seen: Version): Preconditions {
  return seen ? { uid: seen.metadata.uid, resourceVersion: seen.metadata.resourceVersion } : ONLY_IF_ABSENT;
}
