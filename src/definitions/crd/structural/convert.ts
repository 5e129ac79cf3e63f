import { arrayOf, objectOf } from "./containers.js";
import { checkExtensions } from "./extensions.js";
import { flattened, RECURSIVE } from "./intersections.js";
import { inOrder } from "./keywords.js";
import {
  ANNOTATIONS,
  INT_OR_STRING,
  isEmpty,
  type Node,
  OPEN,
  omit,
  type Place,
  pick,
  REFUSED,
  RULES,
  refuse,
  typeOfValue,
} from "./node.js";
import { numberOf, stringOf } from "./scalars.js";
import { filled } from "./storing.js";
import { union } from "./unions.js";
import { checksOf } from "./value-checks.js";
import { flawOf } from "./values.js";

/** What belongs to a union as a whole, and not to each of its choices. */
const OF_THE_WHOLE = [...ANNOTATIONS, "default", RULES];
const DEEPEST = 100;

/** The structural schema that accepts what a JSON Schema does. Throws, naming the field, if there is none. */
export function structural(schema: Node, start: Place): Node {
  // Plain JSON Schema can contain itself with no reference.
  if (start.path.split(/[.[]/).length > DEEPEST) refuse({ path: `${start.path.slice(0, 60)}...` }, RECURSIVE);
  const { node, at } = flattened(schema, start);
  const whole = pick(node, OF_THE_WHOLE);
  const converted = inOrder({ ...valuesOf(omit(node, OF_THE_WHOLE), at), ...whole });
  // ArkType leaves its mark in the place of a default that is no JSON.
  if (Object(converted.default)[REFUSED]) refuse(at, "its default is no JSON. Give one that is.");
  if (converted.default === null)
    refuse(at, "the API server takes a default of null for none. Make the field optional instead.");
  checkExtensions(converted, at);
  if (!("default" in converted)) return converted;
  // The API server checks a default before it fills in the defaults within it.
  const value = filled(converted.default, converted, (field, isRequired) =>
    isRequired ? field.default : undefined,
  );
  const flaw = flawOf(value, converted);
  if (flaw) refuse(at, `its default ${flaw}. Give one that the schema accepts.`);
  return { ...converted, default: value };
}

function valuesOf(node: Node, at: Place): Node {
  if (node.nullable) return orNull(valuesOf(omit(node, ["nullable"]), at));
  const split = choicesOf(node);
  if (!split) return single(node, at);
  const { keyword, choices } = split;
  const possible = choices.filter((choice) => !isImpossible(flattened(choice, at).node));
  const others = possible.filter((choice) => !isNull(flattened(choice, at).node));
  if (others.length === 0) refuse(at, NO_VALUE);
  const converted = union(
    others.map((choice) => structural(choice, at)),
    keyword,
    at,
    others.map((choice) => flattened(choice, at).node.additionalProperties === false),
  );
  return others.length < possible.length ? orNull(converted) : converted;
}

const NO_VALUE = "it can hold no value that the API server would store. Leave the field out.";

/** Each way of writing "one of these", as whole schemas. */
function choicesOf(node: Node): { keyword: "anyOf" | "oneOf"; choices: Node[] } | undefined {
  for (const keyword of ["anyOf", "oneOf"] as const) {
    const rest = omit(node, [keyword, INT_OR_STRING]);
    const typed = node[INT_OR_STRING] ? { ...rest, type: ["integer", "string"] } : rest;
    const choices = node[keyword]?.map((choice) => (isEmpty(typed) ? choice : { allOf: [choice, typed] }));
    if (choices) return { keyword, choices };
  }
  const types = node[INT_OR_STRING] ? ["integer", "string"] : (node.type ?? node.enum?.map(typeOfValue));
  if (!Array.isArray(types)) return undefined;
  const isOf = (type: string, value: unknown): boolean =>
    (type === "number" ? typeof value : typeOfValue(value)) === type;
  const choices = [...new Set(types)].map((type) => ({
    ...omit(node, [INT_OR_STRING]),
    type,
    enum: node.enum?.filter((value) => isOf(type, value)),
  }));
  return { keyword: "anyOf", choices };
}

function isImpossible(node: Node): boolean {
  return node.enum?.length === 0 || (node.not !== undefined && isEmpty(node.not));
}

function isNull(node: Node): boolean {
  return node.type === "null" || (node.enum?.every((value) => value === null) ?? false);
}

function orNull(node: Node): Node {
  if (!node.enum) return { ...node, nullable: true };
  // The API server finds no null in an enum, not even one that lists it. It checks no null against `allOf`.
  return { ...omit(node, ["enum"]), nullable: true, allOf: [{ enum: node.enum }, ...(node.allOf ?? [])] };
}

const BY_TYPE = { object: objectOf, array: arrayOf, string: stringOf, integer: numberOf, number: numberOf };

function single(node: Node, at: Place): Node {
  if (isImpossible(node) || isNull(node)) refuse(at, NO_VALUE);
  if (node.type === undefined) {
    const [keyword] = Object.keys(omit(node, [OPEN, "nullable"]));
    if (keyword) refuse(at, `it has "${keyword}" but no type. Give it one.`);
    return { nullable: true, [OPEN]: true };
  }
  const own = BY_TYPE[node.type as keyof typeof BY_TYPE]?.(node, at, structural);
  const converted = { ...pick(node, ["type", "enum"]), ...own };
  if (!node.not) return converted;
  const shape = pick(node, ["type", "properties", "additionalProperties", "items"]);
  return { ...converted, not: checksOf(structural({ allOf: [shape, node.not] }, at), converted) };
}
