// The figures are those of client-go's recorder.
const BURST = 25;
export const REFILL_MS = 5 * 60_000;
/** Of the Events that differ in their message alone, the tenth and later ones are merged. */
const SEPARATE_MESSAGES = 9;
const SIMILAR_WITHIN_MS = 10 * 60_000;

/**
 * Takes one write from an object's budget, which is kept as the time at which it is full again. Returns
 * the new such time, or `undefined` if nothing is left.
 */
export function spend(fullAt: number | undefined, now: number): number | undefined {
  const from = Math.max(fullAt ?? now, now);
  // The extra millisecond absorbs the rounding of fractional times.
  return from - now < (BURST - 1) * REFILL_MS + 1 ? from + REFILL_MS : undefined;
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
