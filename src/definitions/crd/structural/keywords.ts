import {
  boolean,
  type Check,
  closest,
  isRecord,
  listOf,
  must,
  oneOf,
  positive,
  recordOf,
  text,
  wholeNumber,
} from "../../../input/validation.js";
import { withoutUndefined } from "../../../input/without-undefined.js";
import { checkRule } from "../checks.js";
import {
  EMBEDDED,
  INT_OR_STRING,
  LIST_KEYS,
  LIST_TYPE,
  type Node,
  OPEN,
  type Place,
  pick,
  REFUSED,
  RULES,
  refuse,
  USE_A_RULE,
} from "./node.js";

const anything: Check = () => {};
const schema = must(
  "a schema",
  (value) => typeof value === "boolean" || isRecord(value) || "~standard" in Object(value),
);
const schemas = listOf(schema, { nonEmpty: true });
const count = wholeNumber(0);
const finite = must("a number", Number.isFinite);
const bound = must("a number", (value) => Number.isFinite(value) || typeof value === "boolean");
const type = oneOf("object", "array", "string", "integer", "number", "boolean", "null");

const KEYWORDS: Readonly<Record<string, Check>> = {
  $ref: text,
  title: text,
  description: text,
  type: (value, path) => (Array.isArray(value) ? listOf(type) : type)(value, path),
  nullable: boolean,
  default: anything,
  const: anything,
  enum: listOf(anything),
  format: text,
  pattern: text,
  contentEncoding: text,
  minLength: count,
  maxLength: count,
  minimum: finite,
  exclusiveMinimum: bound,
  maximum: finite,
  exclusiveMaximum: bound,
  multipleOf: positive,
  minItems: count,
  maxItems: count,
  uniqueItems: boolean,
  minProperties: count,
  maxProperties: count,
  required: listOf(text),
  properties: recordOf(schema),
  propertyNames: schema,
  additionalProperties: schema,
  prefixItems: listOf(schema),
  items: (value, path) => (Array.isArray(value) ? listOf(schema) : schema)(value, path),
  additionalItems: schema,
  allOf: schemas,
  anyOf: schemas,
  oneOf: schemas,
  not: schema,
  example: anything,
  externalDocs: anything,
  [OPEN]: boolean,
  [INT_OR_STRING]: boolean,
  [LIST_TYPE]: oneOf("atomic", "set", "map"),
  [LIST_KEYS]: listOf(text),
  "x-kubernetes-map-type": oneOf("atomic", "granular"),
  [EMBEDDED]: boolean,
  [RULES]: listOf(checkRule),
};

/** These say nothing about which values are valid, and a CRD has no place for them. */
const PASSED_OVER =
  /^(\$(schema|id|comment|defs)|id|definitions|examples|deprecated|discriminator|(read|write)Only|x-(?!kubernetes-).*)$/;

export const KEYS_ARE_UNCHECKED = `a CRD's schema cannot check the keys of a map. Let them be any string, and check them with CEL in "rules".`;

/** The keywords of a node that matter, each checked for its form. */
export function knownKeywords(given: Node | boolean, at: Place): Node {
  if (typeof given === "boolean") return given ? {} : { not: {} };
  if (!at.vendor && "~standard" in given)
    refuse(at, "a library's schema cannot be part of plain JSON Schema. Write all of it in one way.");
  if (given[REFUSED]) refuse(at, String(given[REFUSED]));
  if (given.patternProperties) refuse(at, KEYS_ARE_UNCHECKED);
  const node = withoutUndefined(given);
  checkKeywords(node, at.path);
  const unknown = Object.keys(node).find(
    (keyword) => !Object.hasOwn(KEYWORDS, keyword) && !PASSED_OVER.test(keyword),
  );
  if (unknown !== undefined) {
    const meant = closest(unknown, Object.keys(KEYWORDS));
    refuse(
      at,
      `a CRD's schema has no ${JSON.stringify(unknown)}. ${meant ? `Did you mean "${meant}"?` : USE_A_RULE}`,
    );
  }
  return pick(node, Object.keys(KEYWORDS));
}

/** Checks the form of each keyword that we know, but not the nodes within. */
export function checkKeywords(node: Node, path: string): void {
  for (const [keyword, check] of Object.entries(KEYWORDS))
    if (node[keyword] !== undefined) check(node[keyword], `${path}: ${keyword}`);
}

/** The same node, with its keywords in the order in which one reads them. */
export function inOrder(node: Node): Node {
  return withoutUndefined(
    Object.fromEntries(Object.keys(KEYWORDS).map((keyword) => [keyword, node[keyword]])),
  );
}
