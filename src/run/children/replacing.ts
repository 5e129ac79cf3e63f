// Which children may be deleted in order to change them, and what is said when one would have to be.
import type { Child } from "../../definitions/children.js";
import { firstFew } from "../../input/text.js";
import { withPreface } from "../../kube/client/sent-values.js";
import type { ApiError } from "../../kube/errors.js";
import type { Impasse } from "./repair/repair.js";

/** Deleting one of these deletes data, or other objects. */
const NEVER_REPLACED = new Set([
  "persistentvolumeclaims",
  "persistentvolumes",
  "namespaces",
  "customresourcedefinitions.apiextensions.k8s.io",
]);
const STATEFUL_SETS = "statefulsets.apps";
const MOST_NAMED = 5;

export function whyNotReplaceable(
  resource: string,
  { replace, keep }: Pick<Child, "replace" | "keep">,
): string | undefined {
  if (!replace) return undefined;
  if (keep) return 'has both "keep" and "replace", but a kept child is never deleted. Leave one out.';
  if (NEVER_REPLACED.has(resource))
    return `has "replace", but what is stored in ${resource} would be lost with them. Leave it out.`;
  if (resource === STATEFUL_SETS && replace !== "orphan")
    return 'has "replace: true", which would delete all pods of the StatefulSet at once. Write replace: "orphan".';
  return undefined;
}

/** The server's refusal, after the fields that it is about and the ways on. */
export function errorFor(
  { fields, error }: Impasse,
  resource: string,
  { keep, replace }: Pick<Child, "replace" | "keep">,
): ApiError {
  const named =
    firstFew(
      fields.filter((field) => /^\w/.test(field)),
      MOST_NAMED,
    ) || "it";
  const form = resource === STATEFUL_SETS ? '"orphan"' : "true";
  const isOffered = !(keep || replace || NEVER_REPLACED.has(resource));
  const otherwise = isOffered ? `, or set replace: ${form} to have it deleted and made again` : "";
  return withPreface(
    error,
    `${named} cannot be changed. Undo the edit or use a new name${otherwise}. The cause: `,
  );
}
