import { isDeepStrictEqual } from "node:util";
import { unlessThrows } from "../../../input/unless-throws.js";
import { isRecord } from "../../../input/validation.js";
import { fieldOf, type Node, OPEN, typeOfValue, typesOf } from "./node.js";

const SIZES: Readonly<Record<string, string>> = { string: "Length", array: "Items", object: "Properties" };

/** Why a structural node refuses a value, as the end of a sentence. Formats, unions and CEL are left to the server. */
export function flawOf(value: unknown, node: Node, path = ""): string | undefined {
  if (value === null && node.nullable) return undefined;
  const broken = [node, ...(node.allOf ?? [])].map((part) => brokenKeyword(value, part)).find(Boolean);
  if (broken) return `breaks "${broken}"${path && ` at ${path}`}`;
  if (Array.isArray(value))
    return value.map((item, index) => flawOf(item, node.items ?? {}, `${path}[${index}]`)).find(Boolean);
  if (!isRecord(value) || !node.type) return undefined;
  const missing = node.required?.find(
    (name) => !(name in value) && fieldOf(node, name)?.default === undefined,
  );
  if (missing) return `lacks ${path}.${missing}`;
  const others = (node.additionalProperties ?? (node[OPEN] ? {} : undefined)) as Node | undefined;
  const flaws = Object.entries(value).map(([name, each]) => {
    const field = fieldOf(node, name) ?? others;
    return field ? flawOf(each, field, `${path}.${name}`) : `has the unknown field ${path}.${name}`;
  });
  return flaws.find(Boolean);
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
  // The pattern may have syntax that only RE2 reads.
  return unlessThrows(() => new RegExp(pattern, "u"))?.test(value) === false ? "pattern" : undefined;
}
