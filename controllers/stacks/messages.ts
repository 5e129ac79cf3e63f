import { clip, firstFew } from "../../src/input/text.js";

const MAX_LINE_BYTES = 2000;
const MOST_SHOWN = 3;

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message || error.name : String(error);
}

/** The first few of a list, to keep a status row short. */
export function summarize(lines: readonly string[]): string {
  const clipped = lines.map((line) => clip(line, MAX_LINE_BYTES));
  return firstFew(clipped, MOST_SHOWN);
}
