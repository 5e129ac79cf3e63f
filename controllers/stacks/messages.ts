import { clip } from "../../src/input/text.js";

const MAX_LINE_BYTES = 2000;

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message || error.name : String(error);
}

/** The first few of a list, to keep a status row short. */
export function summarize(lines: readonly string[]): string {
  const shown = lines
    .slice(0, 3)
    .map((line) => clip(line, MAX_LINE_BYTES))
    .join("; ");
  return lines.length > 3 ? `${shown}; and ${lines.length - 3} more` : shown;
}
