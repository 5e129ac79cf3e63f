import { checkKeywords } from "../../definitions/crd/structural/keywords.js";
import type { Node } from "../../definitions/crd/structural/node.js";
import { toJson } from "../../input/json.js";
import { isRecord } from "../../input/validation.js";

/** A schema from a file, checked for its form. As to the API server, a keyword with no value is none. */
export function writtenSchema(written: unknown, path: string): Node {
  // It is compared with a definition, whose integers are numbers. So a bigint is rounded as those are.
  return checkedNode(JSON.parse(toJson(written ?? {})), path);
}

function checkedNode(written: unknown, path: string): Node {
  const entries = Object.entries(isRecord(written) ? written : {});
  const node: Node = Object.fromEntries(entries.filter(([, value]) => value !== null));
  checkKeywords(node, path);
  const inner = (keyword: string, value: unknown): unknown => {
    const at = `${path}.${keyword}`;
    if (["allOf", "anyOf", "oneOf"].includes(keyword))
      return (value as Node[]).map((each, index) => checkedNode(each, `${at}[${index}]`));
    if (keyword === "properties")
      return Object.fromEntries(
        Object.entries(value as object).map(([name, field]) => [name, checkedNode(field, `${at}.${name}`)]),
      );
    return ["items", "additionalProperties", "not"].includes(keyword) && isRecord(value)
      ? checkedNode(value, at)
      : value;
  };
  return Object.fromEntries(Object.entries(node).map(([keyword, value]) => [keyword, inner(keyword, value)]));
}
