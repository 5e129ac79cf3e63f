import { InputError } from "../../input/validation.js";
import { escapeControls } from "../../telemetry/logger.js";
import { afterAccepting, listFindings, type Outcome } from "./findings.js";

const NEW_VERSION = 'Undo each, or make it in a new version whose "up" and "down" keep every field.';

/** Prints the notes of a check, and throws if it has a finding that `accept` does not name. */
export function refuseUnaccepted({ findings, notes }: Outcome, accept: readonly string[]): void {
  const { open, notes: accepted } = afterAccepting(findings, accept);
  for (const line of [...notes, ...accepted]) note(line);
  if (open.length === 0) return;
  const count = open.length === 1 ? "1 change" : `${open.length} changes`;
  const remedy = [...new Set(open.map((each) => each.remedy ?? NEW_VERSION))].join(" ");
  throw new InputError(listFindings(`${count} would lose or refuse stored data. ${remedy}`, open));
}

export function note(text: string): void {
  console.error(`note: ${escapeControls(text)}`);
}
