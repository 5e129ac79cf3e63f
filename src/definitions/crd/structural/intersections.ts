import { isDeepStrictEqual } from "node:util";
import { knownKeywords } from "./keywords.js";
import { ANNOTATIONS, type Node, omit, type Place, pick, RULES, refuse } from "./node.js";

/** A node with its `$ref` and `allOf` worked in. What stays in `allOf` are further patterns and the like. */
export function flattened(given: Node, start: Place): { node: Node; at: Place } {
  const own = knownKeywords(given, start);
  const { $ref } = own;
  const parts = (own.allOf ?? []).map((part) => flattened(part, start));
  if (typeof $ref === "string") {
    const at = { ...start, refs: [...start.refs, $ref] };
    parts.push(flattened(target($ref, start), at));
  }
  let node = omit(own, ["$ref", "allOf"]);
  if ("const" in node) node = both(omit(node, ["const"]), { enum: [node.const] }, start);
  for (const part of parts) node = both(node, part.node, start);
  // Only a reference that encloses the whole node can be met again within it.
  const encloses = !own.properties && parts.length === 1;
  const refs = encloses ? (parts[0]?.at.refs ?? []) : start.refs;
  return { node, at: { ...start, refs } };
}

export const RECURSIVE =
  "a CRD's schema cannot contain itself. Spell out a fixed number of levels, or make this field unknown, which stores any JSON.";

function target(ref: string, at: Place): Node {
  if (at.refs.includes(ref)) refuse(at, RECURSIVE);
  const [start, ...steps] = ref.split("/").map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  const found = steps.reduce<unknown>((node, step) => Object(node)[step], at.root);
  if (start === "#" && found !== undefined)
    return isAnyJson(found as Node, ref) ? pick(found as Node, ANNOTATIONS) : (found as Node);
  return refuse(at, `${JSON.stringify(ref)} is not in this schema. Put what it means in "$defs".`);
}

/** The one recursion that a CRD has a word for. */
function isAnyJson({ anyOf }: Node, $ref: string): boolean {
  return isDeepStrictEqual(anyOf, [
    ...["string", "number", "boolean", "null"].map((type) => ({ type })),
    { type: "array", items: { $ref } },
    { type: "object", propertyNames: { type: "string" }, additionalProperties: { $ref } },
  ]);
}

function both(a: Node, b: Node, at: Place): Node {
  const merged: Record<string, unknown> = { ...b, ...a };
  const further = [...(a.allOf ?? []), ...(b.allOf ?? [])];
  for (const keyword of Object.keys(a)) {
    const isSettled = keyword === "allOf" || keyword === "default" || ANNOTATIONS.includes(keyword);
    if (isSettled || !(keyword in b) || isDeepStrictEqual(a[keyword], b[keyword])) continue;
    if (["pattern", "multipleOf"].includes(keyword)) further.push({ [keyword]: b[keyword] });
    else
      merged[keyword] =
        stricter(keyword, a, b) ??
        refuse(at, `its parts disagree about "${keyword}". Write it as one schema.`);
  }
  return further.length > 0 ? { ...merged, allOf: further } : merged;
}

function stricter(keyword: string, a: Node, b: Node): unknown {
  const values = [a[keyword], b[keyword]];
  if (values.every((value) => typeof value === "number"))
    return /^(min|exclusiveMin)/.test(keyword) ? Math.max(...values) : Math.min(...values);
  switch (keyword) {
    case "type": {
      const allows = (node: Node, type: string): boolean =>
        [node.type].flat().some((each) => each === type || (each === "number" && type === "integer"));
      const common = [...new Set(values.flat() as string[])].filter(
        (type) => allows(a, type) && allows(b, type),
      );
      return common.length > 1 ? common : common[0];
    }
    case "enum":
      return a.enum?.filter((value) => b.enum?.some((other) => isDeepStrictEqual(value, other)));
    case "required":
    case RULES:
      return [...new Set(values.flat())];
    case "properties": {
      const all = Object.entries({ ...a.properties, ...b.properties });
      const inBoth = (name: string): boolean =>
        values.every((fields) => Object.hasOwn(fields as object, name));
      return Object.fromEntries(
        all.map(([name, field]) => [name, inBoth(name) ? { allOf: [a.properties?.[name], field] } : field]),
      );
    }
    case "additionalProperties":
    case "items":
      return values.includes(false) ? false : { allOf: values };
    case "not":
      return { anyOf: values };
    case "anyOf":
    case "oneOf":
      return a[keyword]?.map((choice) => ({ allOf: [choice, { [keyword]: b[keyword] }] }));
    default:
      return undefined;
  }
}
