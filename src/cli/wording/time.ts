/** A `Date` header has whole seconds, and takes time to arrive. */
const CLOCK_SLACK_MS = 2000;

/** The two largest units, as in `5m12s` and `3d4h`. */
export function formatAge(milliseconds: number): string {
  // The other machine's clock may be ahead of ours.
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (minutes === 0) return `${seconds}s`;
  if (hours === 0) return `${minutes}m${seconds % 60}s`;
  return hours < 24 ? `${hours}h${minutes % 60}m` : `${Math.floor(hours / 24)}d${hours % 24}h`;
}

export function ageOf(time: string, now: number): string {
  return formatAge(now - Date.parse(time));
}

/** Like an age, but finer when it is short. */
export function formatDuration(milliseconds: number): string {
  if (milliseconds < 1) return "<1ms";
  if (milliseconds < 1000) return `${Math.floor(milliseconds)}ms`;
  return milliseconds < 10_000 ? `${Math.floor(milliseconds / 100) / 10}s` : formatAge(milliseconds);
}

/** The time that ages go by: the server's, if our clock disagrees with its `Date` header. */
export function serverNow(dateHeader: string | null | undefined, ownNow: number): number {
  const theirs = Date.parse(dateHeader ?? "");
  return Math.abs(theirs - ownNow) > CLOCK_SLACK_MS ? theirs : ownNow;
}
