import { TokenBucket } from "../../async/token-bucket.js";

// The figures are those of client-go's recorder.
const BURST = 25;
export const REFILL_MS = 5 * 60_000;
/** Of the Events that differ in their message alone, the tenth and later ones are merged. */
const SEPARATE_MESSAGES = 9;
const SIMILAR_WITHIN_MS = 10 * 60_000;

/** The writes that one object's Events may take. */
export function newBudget(): TokenBucket {
  return new TokenBucket(1000 / REFILL_MS, BURST);
}

/** The recent Events of one object, type and reason. */
export interface Similar {
  readonly lastAt: number;
  /** The messages that have an Event of their own. Any other is merged. */
  readonly separate: readonly string[];
}

/** What is known after one more message. A long enough silence starts afresh. */
export function withMessage(similar: Similar | undefined, message: string, now: number): Similar {
  const separate = similar && now - similar.lastAt <= SIMILAR_WITHIN_MS ? similar.separate : [];
  const isAdded = separate.length < SEPARATE_MESSAGES && !separate.includes(message);
  return { lastAt: now, separate: isAdded ? [...separate, message] : separate };
}
