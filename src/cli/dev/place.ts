import { readFileSync } from "node:fs";
import { relative, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { unlessThrows } from "../../input/unless-throws.js";
import { shorten } from "../wording/text.js";
import type { Failed } from "./messages.js";
import { isInPackage, type Sources } from "./sources.js";

export interface Place {
  readonly file: string;
  readonly line: number;
}

/** The innermost line of the user's own that a failure names. Node gives none for a syntax error, but the scan does. */
export function placeOf({ message, stack = "" }: Failed, { stamps, flaws }: Sources): Place | undefined {
  const files = [...stamps.keys()].filter((file) => !isInPackage(file));
  for (const text of [message, ...stack.split("\n")]) {
    for (const file of files) {
      const following = [pathToFileURL(file).href, file].flatMap((name) => text.split(`${name}:`).slice(1));
      const line = following.find((rest) => /^\d/.test(rest));
      if (line) return { file, line: Number.parseInt(line, 10) };
    }
  }
  // Without a stack it is no module that has failed.
  if (!stack) return undefined;
  const location = flaws.find((flaw) => flaw.location)?.location;
  return location ? { file: resolve(location.file), line: location.line } : undefined;
}

/** As fields of a log line. */
export function describePlace({ file, line }: Place): { at: string; source?: string } {
  const at = `${relative(".", file)}:${line}`;
  // It may have been moved since.
  const lines = unlessThrows(() => readFileSync(file, "utf8").split("\n"));
  return lines ? { at, source: shorten(lines[line - 1]?.trim() ?? "") } : { at };
}
