// The generator follows `$ref`, copies `tsType` into its output and names types after titles. So it is never
// handed a CRD's schema, but a new one that has only the keywords written here.
import type { JSONSchema } from "json-schema-to-typescript";
import { InputError, isRecord, listOf, must, oneOf, text } from "../../input/validation.js";

type Keywords = Readonly<Record<string, unknown>>;

/** The deepest of well-known CRDs have a fifth of this. TypeScript itself gives up not far beyond. */
const MAX_DEPTH = 100;
/** More than fit into the largest CRD that etcd stores, but YAML's aliases can make millions. */
const MAX_FIELDS = 100_000;

const TYPE_FIELDS = ["apiVersion", "kind"];
const mapping = must("a mapping", isRecord);
const knownType = oneOf("object", "array", "string", "integer", "number", "boolean");

/** The shape of a version's objects. `origin` names the schema in errors. */
export function shapeOfObjects(root: Keywords, origin: string): JSONSchema {
  let fields = 0;

  function shapeOf(schema: unknown, path: string, depth: number): JSONSchema {
    if (depth > MAX_DEPTH) throw new InputError(`${origin} is nested more than ${MAX_DEPTH} deep`);
    if (++fields > MAX_FIELDS) throw new InputError(`${origin} has more than ${MAX_FIELDS} fields`);
    mapping(schema, path);
    const { description, nullable } = schema as Keywords;
    const shape = valuesOf(schema as Keywords, path, depth);
    return {
      ...(nullable === true && shape.tsType !== "unknown" ? { anyOf: [shape, { type: "null" }] } : shape),
      ...(typeof description === "string" && description.trim() && { description: asComment(description) }),
    };
  }

  /** `anyOf`, `oneOf`, `allOf` and `not` are left out: in a CRD they can only forbid what the rest allows. */
  function valuesOf(schema: Keywords, path: string, depth: number): JSONSchema {
    if (schema["x-kubernetes-int-or-string"]) return literalsOf(schema, "number", "string");
    const type = schema.type || (schema.properties ? "object" : undefined);
    if (type === undefined) return { tsType: "unknown" };
    knownType(type, `${path}.type`);
    if (type === "object") return objectOf(schema, path, depth);
    if (type === "array") return { type, items: shapeOf(schema.items ?? {}, `${path}.items`, depth + 1) };
    return literalsOf(schema, type === "integer" ? "number" : (type as Primitive));
  }

  function objectOf(schema: Keywords, path: string, depth: number): JSONSchema {
    const given = (schema.properties ?? {}) as Record<string, Keywords>;
    const listed = (schema.required ?? []) as string[];
    mapping(given, `${path}.properties`);
    listOf(text)(listed, `${path}.required`);
    // The server sorts them, so an installed CRD gives what its file does.
    const names = Object.keys(given).sort();
    const shapes = names.map((name) => [name, shapeOf(given[name], `${path}.properties.${name}`, depth + 1)]);
    let properties: Record<string, JSONSchema> = Object.fromEntries(shapes);
    // The server fills in a default before it looks for what is required.
    let required = listed.filter((name) => Object.hasOwn(given, name) && given[name]?.default === undefined);
    if (depth === 0 || schema["x-kubernetes-embedded-resource"]) {
      const { apiVersion: _, kind: __, metadata: ___, ...content } = properties;
      const metadata = {
        tsType: depth === 0 ? "oncrd.ObjectMeta" : "{ [K in keyof oncrd.ObjectMeta]?: oncrd.ObjectMeta[K] }",
      };
      properties = { apiVersion: { type: "string" }, kind: { type: "string" }, metadata, ...content };
      required =
        depth === 0
          ? ["metadata", ...required.filter((name) => !TYPE_FIELDS.includes(name))]
          : [...required, ...TYPE_FIELDS];
    }
    const { additionalProperties: rest } = schema;
    const isOpen = rest === true || Boolean(schema["x-kubernetes-preserve-unknown-fields"]);
    // `{}` would take anything, where the server keeps nothing.
    const closed = Object.keys(properties).length > 0 ? false : { tsType: "never" };
    const additionalProperties = isRecord(rest)
      ? shapeOf(rest, `${path}.additionalProperties`, depth + 1)
      : isOpen || closed;
    return { type: "object", properties, required, additionalProperties };
  }

  return shapeOf(
    { ...root, type: "object", nullable: false, "x-kubernetes-int-or-string": false },
    origin,
    0,
  );
}

type Primitive = "string" | "number" | "boolean";

function literalsOf({ enum: listed }: Keywords, ...types: Primitive[]): JSONSchema {
  // No literal of a number stands for a bigint.
  const hasLiterals = Array.isArray(listed) && !listed.some((each) => typeof each === "bigint");
  const values = hasLiterals ? listed.filter((each) => types.includes(typeof each as Primitive)) : [];
  return values.length > 0 ? { enum: values } : { anyOf: types.map((type) => ({ type })) };
}

/** Text that neither ends a comment nor, as `@internal` does, hides its field from declarations. */
function asComment(description: string): string {
  return description
    .trim()
    .replace(/\r\n?|[\u2028\u2029]/g, "\n")
    .replaceAll("\t", "  ")
    .replaceAll("*/", "*\\/")
    .replaceAll("@internal", "@ internal");
}
