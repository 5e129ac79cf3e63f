import { isDeepStrictEqual } from "node:util";
import { withoutUndefined } from "../../../input/without-undefined.js";
import { ANNOTATIONS, EXCLUSIVE, fieldOf, isEmpty, type Node, omit, pick } from "./node.js";

/** Inside `anyOf` and `not`, a structural schema may only check values. All else is said once, outside. */
export function isOfShape(keyword: string): boolean {
  return (
    ["type", "default", "nullable", "additionalProperties"].includes(keyword) ||
    keyword.startsWith("x-kubernetes-")
  );
}

/** Whether two nodes say the same with a keyword. A bound and its flag go together. */
export function agree(a: Node, b: Node, keyword: string): boolean {
  const together = Object.entries(EXCLUSIVE).find((pair) => pair.includes(keyword)) ?? [keyword];
  return together.every((each) => isDeepStrictEqual(a[each], b[each]));
}

/** What a node checks beyond the node `around` it. */
export function checksOf(node: Node, around: Node): Node {
  const fields = Object.entries(node.properties ?? {})
    .map(([name, field]) => [name, checksOf(field, fieldOf(around, name) ?? {})] as const)
    .filter(([, checks]) => !isEmpty(checks));
  const items = node.items && checksOf(node.items, around.items ?? {});
  const keywords = Object.keys(omit(node, ANNOTATIONS)).filter(
    (keyword) => !isOfShape(keyword) && !agree(node, around, keyword),
  );
  return withoutUndefined({
    ...pick(node, keywords),
    ...(node.anyOf?.some(({ type }) => type) && { anyOf: undefined }),
    properties: fields.length > 0 ? Object.fromEntries(fields) : undefined,
    items: isEmpty(items) ? undefined : items,
  });
}
