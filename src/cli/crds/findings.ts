import { createHash } from "node:crypto";
import { toJson } from "../../input/json.js";
import { isRecord } from "../../input/validation.js";
import { escapeControls } from "../../telemetry/logger.js";

/** A loss or a refusal that stops a command, until the user gives its ID to `--accept`. */
export interface Finding {
  readonly id: string;
  readonly text: string;
  /** What to do about it, if undoing the change or adding a version is not the answer. */
  readonly remedy?: string;
}

/** What a check has found, and what else its user should know. */
export interface Outcome {
  readonly findings: readonly Finding[];
  readonly notes: readonly string[];
}

const ID_LENGTH = 10;

/**
 * The ID is a hash of `facts`, so they must tell this finding from every other, and be the same on each run.
 * Give them where the text says too little for that, or has something that varies, such as a count of objects.
 */
export function finding(text: string, facts: unknown = text): Finding {
  const hash = createHash("sha256").update(toJson(withSortedKeys(facts)));
  return { id: hash.digest("hex").slice(0, ID_LENGTH), text };
}

/** A cluster returns a schema's keywords in another order than a file has them. */
function withSortedKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withSortedKeys);
  if (!isRecord(value)) return value;
  const keys = Object.keys(value).sort();
  return Object.fromEntries(keys.map((key) => [key, withSortedKeys(value[key])]));
}

/**
 * The findings that `accept` leaves open, and a note for each ID in it. An ID that matches nothing is no error,
 * because it stays in a pipeline for a while after its change has been released.
 */
export function afterAccepting<F extends Finding>(
  findings: readonly F[],
  accept: readonly string[],
): { open: F[]; notes: string[] } {
  const notes = [...new Set(accept)].map((given) => {
    const accepted = findings.find(({ id }) => id === given);
    return accepted
      ? `accepted ${given}: ${accepted.text}`
      : `--accept ${given} matches no finding, so you can leave it out.`;
  });
  return { open: findings.filter(({ id }) => !accept.includes(id)), notes };
}

/** An error's text: the heading, and a line for each finding. */
export function listFindings(heading: string, findings: readonly Finding[]): string {
  const lines = findings.map(({ id, text }) => `  [${id}] ${escapeControls(text)}`);
  return [heading, ...lines, "To go ahead in spite of one, give its ID to --accept."].join("\n");
}
