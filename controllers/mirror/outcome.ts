import type { Mirror } from "./resources.js";

/** The `Ready` condition's reason and message. */
export interface Outcome {
  readonly reason:
    | "Copied"
    | "InvalidSelector"
    | "CopyFailed"
    | "SourceNotFound"
    | "SourceIsCopy"
    | "NamespaceNotWatched"
    | "Conflict";
  readonly message: string;
}

/** What one pass over a Mirror's namespaces came upon. */
export interface Findings {
  readonly hasSource: boolean;
  /** The other Mirror whose copy the source is. */
  readonly sourceMadeBy: string | undefined;
  /** Selected namespaces that `--namespace` leaves out. */
  readonly unwatched: readonly string[];
  /** Namespaces in which the name is somebody else's. */
  readonly taken: readonly string[];
  readonly failures: readonly string[];
}

export function outcomeOf({ namespace: home, name }: Mirror["spec"]["source"], findings: Findings): Outcome {
  const { hasSource, sourceMadeBy, unwatched, taken, failures } = findings;
  if (failures.length > 0) return { reason: "CopyFailed", message: firstFew(failures) };
  if (!hasSource)
    return { reason: "SourceNotFound", message: `there is no ConfigMap "${name}" in "${home}"` };
  if (sourceMadeBy) {
    const message = `the source is a copy made by the Mirror "${sourceMadeBy}", which may delete it. Use that Mirror's source instead.`;
    return { reason: "SourceIsCopy", message };
  }
  if (unwatched.length > 0) {
    const message = `the operator's --namespace leaves out ${firstFew(unwatched)}, so no copy is kept there. Widen it, or narrow the selector.`;
    return { reason: "NamespaceNotWatched", message };
  }
  if (taken.length === 0) return { reason: "Copied", message: "every selected namespace has a copy" };
  const message = `another ConfigMap is named "${name}" in ${firstFew(taken)}. Delete it, or narrow the selector.`;
  return { reason: "Conflict", message };
}

function firstFew(items: readonly string[]): string {
  return items.slice(0, 5).join(", ") + (items.length > 5 ? ` and ${items.length - 5} more` : "");
}
