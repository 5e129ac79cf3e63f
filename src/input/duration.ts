const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const PART = /(\d+(?:\.\d+)?|\.\d+)(ms|s|m|h|d)/gy;

/**
 * Reads a duration such as `500ms`, `30s`, `1h30m` or `7d` as milliseconds. Throws on anything else.
 *
 * @example const ms = parseDuration("1h30m");
 */
export function parseDuration(text: string): number {
  const duration = text.trim();
  if (duration === "0") return 0;
  let total = 0;
  let read = 0;
  for (const [part, amount, unit] of duration.matchAll(PART)) {
    total += Number(amount) * UNIT_MS[unit as keyof typeof UNIT_MS];
    read += part.length;
  }
  if (read > 0 && read === duration.length && total <= Number.MAX_SAFE_INTEGER) return Math.round(total);
  throw new Error(`${JSON.stringify(text)} is not a duration. Write it as 500ms, 30s or 1h30m.`);
}
