import {
  type Check,
  fields,
  InputError,
  isRecord,
  listOf,
  matching,
  must,
  text,
} from "../input/validation.js";
import { DNS_LABEL } from "../kube/resource.js";
import { type Labels, labelRequirements } from "../kube/selectors.js";

/** How a message about a definition begins. */
export function subjectOf(kind: string, definition: unknown, nameField = "name"): string {
  const given = isRecord(definition) && definition[nameField];
  return typeof given === "string" ? `${kind} ${JSON.stringify(given)}:` : `${kind}:`;
}

export const name = matching(
  'a DNS label (up to 63 lower-case letters, digits and inner hyphens, such as "my-controller")',
  DNS_LABEL,
);

export const labels: Check = (value, path) => {
  must("a selector or an object", (given) => typeof given === "string" || isRecord(given))(value, path);
  try {
    labelRequirements(value as Labels);
  } catch (error) {
    throw new InputError(`${path}: ${(error as Error).message}`);
  }
};

const words = listOf(text);
export const rbac = listOf(
  fields({ apiGroups: words, resources: words, resourceNames: words, nonResourceURLs: words, verbs: words }, [
    "verbs",
  ]),
);
