import { isDeepStrictEqual } from "node:util";
import { isRecord } from "../../input/validation.js";
import type { VersionDefinition } from "./definition.js";
import { describe } from "./libraries/describe.js";
import type { Schema } from "./schema.js";
import { structural } from "./structural/convert.js";
import { inOrder } from "./structural/keywords.js";
import { fieldOf, LIST_KEYS, LIST_TYPE, type Node, OPEN, RULES, refuse } from "./structural/node.js";

const GENERATION: Node = { type: "integer", format: "int64" };

/** As Kubernetes' own conditions, but a status is not refused for the spelling of a reason. */
const CONDITION_FIELDS: Readonly<Record<string, Node>> = {
  type: { type: "string" },
  status: { type: "string", enum: ["True", "False", "Unknown"] },
  reason: { type: "string" },
  message: { type: "string" },
  observedGeneration: GENERATION,
  lastTransitionTime: { type: "string", format: "date-time" },
};

/** The `openAPIV3Schema` of one version. */
export function objectSchema({ spec, status, rules }: VersionDefinition): Node {
  const properties = {
    spec: converted(spec, "spec"),
    status: withConditions(status ? converted(status, "status") : { type: "object" }),
  };
  return inOrder({
    type: "object",
    required: ["spec"],
    properties,
    [RULES]: rules?.length ? rules : undefined,
  });
}

function converted(schema: Schema, path: string): Node {
  const once = (): Node => {
    const { root, vendor } = describe(schema, path);
    return structural(root, { path, root, refs: ["#"], vendor });
  };
  const node = once();
  if (node.type !== "object" || node.nullable)
    refuse({ path }, "it must be an object. Put the value in a field of one.");
  // A default may be a function, and one that reads the clock shows only once that has moved.
  for (
    const start = Date.now(), limit = performance.now() + 2;
    Date.now() === start && performance.now() < limit;
  );
  const unsteady = firstDifference(node, once(), path);
  if (unsteady)
    refuse(
      { path: unsteady },
      "its default differs each time, and a CRD holds one. Make the field optional, and fill it in with a webhook.",
    );
  return node;
}

function firstDifference(a: Node, b: Node | undefined, path: string): string | undefined {
  if (isDeepStrictEqual(a, b)) return undefined;
  const inner = [
    ...Object.entries(a.properties ?? {}).map(([name, field]) =>
      firstDifference(field, b?.properties?.[name], `${path}.${name}`),
    ),
    a.items && firstDifference(a.items, b?.items, `${path}[*]`),
    isRecord(a.additionalProperties) &&
      firstDifference(a.additionalProperties, b?.additionalProperties as Node, `${path}.*`),
  ];
  return inner.find(Boolean) || path;
}

function withConditions(status: Node): Node {
  if (status.additionalProperties)
    refuse({ path: "status" }, "a map has no room for conditions. Put it in a field of an object.");
  const { conditions: own = { type: "array", items: { type: "object" } }, observedGeneration = GENERATION } =
    status.properties ?? {};
  if (own.items?.type !== "object" || own.items.additionalProperties)
    refuse(
      { path: "status.conditions" },
      "it is always a list of conditions. Leave it out, or give this field another name.",
    );
  if (!["integer", "number"].includes(observedGeneration.type as string))
    refuse(
      { path: "status.observedGeneration" },
      "it is always an integer. Leave it out, or give this field another name.",
    );
  const items = inOrder({
    ...own.items,
    required: [...new Set(["type", "status", ...(own.items.required ?? [])])],
    properties: { ...CONDITION_FIELDS, ...own.items.properties },
  });
  const conditions = inOrder({ ...own, items, [LIST_TYPE]: "map", [LIST_KEYS]: ["type"] });
  return inOrder({ ...status, properties: { ...status.properties, conditions, observedGeneration } });
}

/** The node at a path such as `.spec.replicas`. Empty where the schema does not say, and `undefined` if it is pruned. */
export function nodeAt(schema: Node, jsonPath: string): Node | undefined {
  if (!/^\.(spec|status)(\.[\w-]+)*$/.test(jsonPath)) return {};
  const step = (node: Node | undefined, name: string): Node | undefined =>
    node &&
    (fieldOf(node, name) ??
      (node.additionalProperties as Node | undefined) ??
      (node[OPEN] ? { [OPEN]: true } : undefined));
  return jsonPath.split(".").slice(1).reduce(step, schema);
}
