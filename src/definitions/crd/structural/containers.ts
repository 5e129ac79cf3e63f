import { isDeepStrictEqual } from "node:util";
import { withoutUndefined } from "../../../input/without-undefined.js";
import { KEYS_ARE_UNCHECKED } from "./keywords.js";
import {
  ANNOTATIONS,
  below,
  type Convert,
  EMBEDDED,
  isEmpty,
  LIST_KEYS,
  LIST_TYPE,
  type Node,
  OPEN,
  omit,
  type Place,
  pick,
  refuse,
} from "./node.js";

const OF_OBJECTS = ["minProperties", "maxProperties", "x-kubernetes-map-type", EMBEDDED];

export function objectOf(given: Node, at: Place, convert: Convert): Node {
  const node = withKeysSpelledOut(given, at, convert);
  const fields = Object.entries(node.properties ?? {}).map(
    ([name, field]) => [name, convert(field, below(at, `.${name}`))] as const,
  );
  const { additionalProperties: others = isAnyObject(node, at) } = node;
  const values = others === false ? undefined : convert(others as Node, below(at, ".*"));
  const isMap = values !== undefined && !isAnything(values);
  if (isMap && fields.length > 0)
    refuse(
      at,
      "a CRD's object has either named fields or any keys. Move the others into a map in a field of its own.",
    );
  const isOpen = node[OPEN] || (values && !isMap);
  const unknown = node.required?.find(
    (name) => !values && !isOpen && !fields.some(([field]) => field === name),
  );
  if (unknown) refuse(at, `it requires "${unknown}", which is none of its fields. Add it to "properties".`);
  return withoutUndefined({
    ...pick(node, OF_OBJECTS),
    required: node.required?.length ? node.required : undefined,
    properties: fields.length > 0 ? Object.fromEntries(fields) : undefined,
    additionalProperties: isMap ? values : undefined,
    [OPEN]: isOpen ? true : undefined,
  });
}

/** The API server would prune all of such an object. ArkType writes its `object` with an empty list of fields. */
function isAnyObject({ properties }: Node, { vendor }: Place): boolean {
  return vendor === "arktype" ? isEmpty(properties) : properties === undefined;
}

function isAnything(node: Node): boolean {
  return isEmpty(omit(node, [...ANNOTATIONS, "nullable", OPEN]));
}

/** A map whose keys are an enum is an object with those fields. */
function withKeysSpelledOut(node: Node, at: Place, convert: Convert): Node {
  if (node.propertyNames === undefined) return node;
  const keys = convert({ allOf: [{ type: "string" }, node.propertyNames as Node] }, at);
  if (isEmpty(omit(keys, [...ANNOTATIONS, "type"]))) return node;
  if (!isEmpty(omit(keys, [...ANNOTATIONS, "type", "enum"])) || node.properties)
    refuse(at, KEYS_ARE_UNCHECKED);
  const fields = keys.enum?.map((key) => [key, node.additionalProperties ?? true]) ?? [];
  return { ...node, properties: Object.fromEntries(fields), additionalProperties: false };
}

export function arrayOf(node: Node, at: Place, convert: Convert): Node {
  const [first, rest = true] = Array.isArray(node.items)
    ? [node.items, node.additionalItems]
    : [node.prefixItems ?? [], node.items];
  const all = [...(first as Node[]), ...(rest === false ? [] : [rest as Node])];
  const [items = convert({}, at), ...others] = all.map((item) => convert(item, below(at, "[*]")));
  if (others.some((other) => !isDeepStrictEqual(omit(other, ANNOTATIONS), omit(items, ANNOTATIONS))))
    refuse(at, "all items of a CRD's list have one schema. Write this tuple as an object with named fields.");
  const isScalar = ["string", "integer", "number", "boolean"].includes(items.type as string);
  if (node.uniqueItems && !isScalar && node[LIST_TYPE] !== "map")
    refuse(at, `only a list of scalars can be a set. Give it "${LIST_TYPE}": "map" and "${LIST_KEYS}".`);
  return {
    ...(node.uniqueItems === true && { [LIST_TYPE]: "set" }),
    ...pick(node, ["minItems", "maxItems", LIST_KEYS, ...(node.uniqueItems && isScalar ? [] : [LIST_TYPE])]),
    ...(rest === false && { maxItems: Math.min(all.length, Number(node.maxItems ?? all.length)) }),
    items,
  };
}
