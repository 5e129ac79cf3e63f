import { type Check, fields, InputError, isRecord, listOf, must, text } from "../input/validation.js";
import { DNS_LABEL } from "../kube/resource.js";
import { type Labels, labelRequirements } from "../kube/selectors.js";

/** How a message about a definition begins. */
export function subjectOf(kind: string, definition: unknown): string {
  const named = isRecord(definition) && typeof definition.name === "string";
  return named ? `${kind} ${JSON.stringify(definition.name)}:` : `${kind}:`;
}

export const name = must(
  'a DNS label (up to 63 lower-case letters, digits and inner hyphens, such as "my-controller")',
  (value) => typeof value === "string" && DNS_LABEL.test(value),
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
