// The status page is built from this folder too, so nothing in it may need Node.

const LONGEST_TEXT = 2000;

/** An error can quote a whole response. The JSON has all of it. */
export function shorten(text: string): string {
  if (text.length <= LONGEST_TEXT) return text;
  const start = text.slice(0, LONGEST_TEXT).replace(/\p{Surrogate}$/u, "");
  return `${start}… (${counted(text.length - start.length, "more character")})`;
}

export function formatCount(count: number): string {
  return count.toLocaleString("en-US");
}

/** As in `1 object` and `10,000 objects`. */
export function counted(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** Joins the parts that are there. */
export function joined(separator: string, ...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(separator);
}
