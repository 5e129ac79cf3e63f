import { parseAllDocuments } from "yaml";
import { rightsIn, rulesFor } from "../../src/cli/rbac/rules.js";
import { helm } from "./support.js";

export const objectsIn = (yaml) => parseAllDocuments(yaml).flatMap((document) => document.toJS() ?? []);
/** For a test that is not about the rules, which the chart requires. */
export const SOME_RULES = { rbac: { rules: [{ apiGroups: [""], resources: ["pods"], verbs: ["list"] }] } };
export const render = async (values) =>
  objectsIn(await helm("template", "mine", { ...SOME_RULES, ...values }, "--namespace", "home"));
export const all = (wanted, objects) => objects.filter(({ kind }) => kind === wanted);

/** The merged rules of all roles, by where they hold. */
export function grants(objects) {
  const rights = {};
  for (const { kind, metadata, rules } of objects.filter(({ rules }) => rules)) {
    const place = kind === "ClusterRole" ? "cluster" : `in ${metadata.namespace ?? "home"}`;
    rights[place] = [...(rights[place] ?? []), ...rules.flatMap(rightsIn)];
  }
  return Object.fromEntries(Object.entries(rights).map(([place, all]) => [place, rulesFor(all)]));
}
