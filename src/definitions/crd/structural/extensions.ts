import {
  alwaysHas,
  below,
  EMBEDDED,
  fieldOf,
  LIST_KEYS,
  LIST_TYPE,
  type Node,
  OPEN,
  type Place,
  refuse,
} from "./node.js";

/** Refuses a converted node whose `x-kubernetes-*` keywords or choices the API server would refuse. */
export function checkExtensions(node: Node, at: Place): void {
  if (node[LIST_KEYS] && node[LIST_TYPE] !== "map") refuse(at, `"${LIST_KEYS}" needs "${LIST_TYPE}": "map".`);
  if (["map", "set"].includes(node[LIST_TYPE] as string) && node.items?.nullable)
    refuse(below(at, "[*]"), `the items of a list ${node[LIST_TYPE]} need a type, and cannot be null.`);
  if (node[LIST_TYPE] === "map") checkListMap(node, at);
  if (node[LIST_TYPE] === "set" && !isAtomic(node.items ?? {}))
    refuse(
      at,
      `the items of a set must be scalars or atomic. Give it "${LIST_TYPE}": "map" and "${LIST_KEYS}".`,
    );
  if (node[EMBEDDED]) checkEmbedded(node, at);
  const path = logicOf(node).map(metadataIn).find(Boolean);
  if (path)
    refuse(
      below(at, path),
      'the API server lets no choice of a union check a field called "metadata". Give it the same schema in every choice, or another name.',
    );
}

function checkListMap({ items = {}, [LIST_KEYS]: given }: Node, at: Place): void {
  const keys = (given ?? []) as string[];
  if (items.type !== "object" || keys.length === 0 || new Set(keys).size < keys.length)
    refuse(at, `a list map holds objects, and "${LIST_KEYS}" names each field that identifies one, once.`);
  for (const key of keys) {
    const [field, place] = [fieldOf(items, key), below(at, `[*].${key}`)];
    if (!field) refuse(place, "it is a key of the list, but no field of its items. Add it to them.");
    if (field.nullable || field.type === "object" || field.type === "array")
      refuse(
        place,
        "it is a key of the list, so it must be a string, a number or a boolean, and never null.",
      );
    if (!alwaysHas(items, key))
      refuse(place, "it is a key of the list, so it cannot be optional. Require it, or give it a default.");
  }
}

function isAtomic(node: Node): boolean {
  if (node.type === "object") return node["x-kubernetes-map-type"] === "atomic";
  return node.type !== "array" || (node[LIST_TYPE] ?? "atomic") === "atomic";
}

function checkEmbedded(node: Node, at: Place): void {
  if (node.additionalProperties || !(node.properties || node[OPEN]))
    refuse(at, "an embedded resource needs named fields, or must keep unknown ones. Make it a loose object.");
  for (const [name, type] of Object.entries({ apiVersion: "string", kind: "string", metadata: "object" })) {
    const field = fieldOf(node, name);
    if (field && field.type !== type)
      refuse(below(at, `.${name}`), `in an embedded resource its type must be ${type}.`);
  }
}

function logicOf({ allOf = [], anyOf = [], oneOf = [], not }: Node): Node[] {
  return [...allOf, ...anyOf, ...oneOf, ...(not ? [not] : [])];
}

/** The path to a field called "metadata" within the checks of a choice. */
function metadataIn(checks: Node): string | undefined {
  if (fieldOf(checks, "metadata")) return ".metadata";
  const inner = [
    ...Object.entries(checks.properties ?? {}).map(([name, field]) => [`.${name}`, field] as const),
    ...(checks.items ? [["[*]", checks.items] as const] : []),
    ...logicOf(checks).map((part) => ["", part] as const),
  ];
  for (const [step, node] of inner) {
    const path = metadataIn(node);
    if (path) return step + path;
  }
  return undefined;
}
