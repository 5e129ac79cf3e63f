import { isDeepStrictEqual } from "node:util";
import { isRecord } from "../../../input/validation.js";
import { EMBEDDED, fieldOf, type Node, OF_RESOURCES, OPEN, typeOfValue, typesOf } from "./node.js";
import { jsPattern } from "./patterns.js";

const SIZES: Readonly<Record<string, string>> = { string: "Length", array: "Items", object: "Properties" };

/** Why a structural node refuses a value, as the end of a sentence. Formats and CEL are left to the server. */
export function flawOf(value: unknown, node: Node, path = ""): string | undefined {
  if (value === null && node.nullable) return undefined;
  const broken = brokenKeyword(value, node) ?? brokenChoices(value, node);
  if (broken) return `breaks "${broken}"${path && ` at ${path}`}`;
  const further = node.allOf?.map((part) => flawOf(value, part, path)).find(Boolean);
  if (further) return further;
  if (Array.isArray(value))
    return value.map((item, index) => flawOf(item, node.items ?? {}, `${path}[${index}]`)).find(Boolean);
  if (!isRecord(value)) return undefined;
  const required = [...(node.required ?? []), ...(node[EMBEDDED] ? ["apiVersion", "kind"] : [])];
  const missing = required.find((name) => !(name in value));
  if (missing) return `lacks ${path}.${missing}`;
  // A node with no type is any value, or the checks of a choice, which name only some of the fields.
  const others = (node.additionalProperties ?? (node[OPEN] || !node.type ? {} : undefined)) as
    | Node
    | undefined;
  const flaws = Object.entries(value).map(([name, each]) => {
    const field = fieldOf(node, name) ?? (node[EMBEDDED] && OF_RESOURCES.includes(name) ? {} : others);
    return field ? flawOf(each, field, `${path}.${name}`) : `has the unknown field ${path}.${name}`;
  });
  return flaws.find(Boolean);
}

function brokenChoices(value: unknown, { anyOf, oneOf, not }: Node): string | undefined {
  const matches = (choice: Node): boolean => !flawOf(value, choice);
  if (anyOf && !anyOf.some(matches)) return "anyOf";
  // Two choices that seem to match may differ in a format.
  const isCertain = (choice: Node): boolean =>
    matches(choice) && !JSON.stringify(choice).includes('"format":');
  if (oneOf && (!oneOf.some(matches) || oneOf.filter(isCertain).length > 1)) return "oneOf";
  return not && isCertain(not) ? "not" : undefined;
}

function brokenKeyword(value: unknown, node: Node): string | undefined {
  const type = typeOfValue(value);
  if (typesOf(node)?.includes(type) === false) return "type";
  if (node.enum?.every((each) => !isDeepStrictEqual(each, value))) return "enum";
  if (typeof value === "number") {
    if (value < Number(node.minimum) || (node.exclusiveMinimum && value === node.minimum)) return "minimum";
    if (value > Number(node.maximum) || (node.exclusiveMaximum && value === node.maximum)) return "maximum";
    return value % Number(node.multipleOf) ? "multipleOf" : undefined;
  }
  if (!SIZES[type]) return undefined;
  const size = typeof value === "string" ? [...value].length : Object.keys(value as object).length;
  if (size < Number(node[`min${SIZES[type]}`])) return `min${SIZES[type]}`;
  if (size > Number(node[`max${SIZES[type]}`])) return `max${SIZES[type]}`;
  const { pattern } = node;
  if (typeof value !== "string" || !pattern) return undefined;
  return jsPattern(pattern)?.test(value) === false ? "pattern" : undefined;
}
