import { InputError } from "../../../input/validation.js";

/** One node of a JSON Schema, or of the structural schema that the API server wants in its place. */
export interface Node {
  readonly [keyword: string]: unknown;
  readonly type?: string | readonly string[];
  readonly properties?: Readonly<Record<string, Node>>;
  readonly additionalProperties?: Node | boolean;
  readonly required?: readonly string[];
  readonly items?: Node;
  readonly enum?: readonly unknown[];
  readonly allOf?: readonly Node[];
  readonly anyOf?: readonly Node[];
  readonly oneOf?: readonly Node[];
  readonly not?: Node;
  readonly pattern?: string;
  readonly format?: string;
}

export const OPEN = "x-kubernetes-preserve-unknown-fields";
export const INT_OR_STRING = "x-kubernetes-int-or-string";
export const EMBEDDED = "x-kubernetes-embedded-resource";
export const RULES = "x-kubernetes-validations";
export const LIST_TYPE = "x-kubernetes-list-type";
export const LIST_KEYS = "x-kubernetes-list-map-keys";

/** Our own keyword: why a library's schema has no faithful JSON Schema here. It is reported once the path is known. */
export const REFUSED = "x-oncrd-refused";
export const USE_A_RULE = 'Write it as CEL in "rules", or check it in a webhook.';

/** The flag of each bound. */
export const EXCLUSIVE: Readonly<Record<string, string>> = {
  minimum: "exclusiveMinimum",
  maximum: "exclusiveMaximum",
};

/** The API server keeps these fields of a resource, whether or not its schema names them. */
export const OF_RESOURCES = ["apiVersion", "kind", "metadata"];

export const ANNOTATIONS = ["title", "description", "example", "externalDocs"];

/** Where a node is. */
export interface Place {
  /** Such as `spec.ports[*].name`. */
  readonly path: string;
  /** What `$ref` points into. */
  readonly root: Node;
  /** The references that led here. */
  readonly refs: readonly string[];
  /** The library that wrote the schema, if one did. */
  readonly vendor: string | undefined;
}

export type Convert = (schema: Node, at: Place) => Node;

export function below(at: Place, step: string): Place {
  return { ...at, path: `${at.path}${step}` };
}

export function refuse({ path }: Pick<Place, "path">, problem: string): never {
  throw new InputError(`${path}: ${problem}`);
}

export function pick(node: Node, keywords: readonly string[]): Node {
  return Object.fromEntries(Object.entries(node).filter(([keyword]) => keywords.includes(keyword)));
}

export function omit(node: Node, keywords: readonly string[]): Node {
  return Object.fromEntries(Object.entries(node).filter(([keyword]) => !keywords.includes(keyword)));
}

export function isEmpty(value: object | undefined): boolean {
  return Object.keys(value ?? {}).length === 0;
}

/** A field may be called "constructor". */
export function fieldOf({ properties = {} }: Node, name: string): Node | undefined {
  return Object.hasOwn(properties, name) ? properties[name] : undefined;
}

export function typeOfValue(value: unknown): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return "array";
  return Number.isInteger(value) ? "integer" : typeof value;
}

/** The types of the values that a structural node takes, null aside. `undefined` is any. */
export function typesOf(node: Node): string[] | undefined {
  if (node[INT_OR_STRING]) return ["integer", "string"];
  if (node.type === "number") return ["number", "integer"];
  return node.type === undefined ? undefined : [node.type].flat();
}

/** Whether every stored object has this field: it is required, or the API server fills it in. */
export function alwaysHas(node: Node, name: string): boolean {
  return node.required?.includes(name) || fieldOf(node, name)?.default !== undefined;
}

/** What is known of the values that a node accepts by one of its choices. */
export function within(node: Node, choice: Node): Node {
  const fields = Object.entries(choice.properties ?? {}).map(([name, field]) => [
    name,
    within(fieldOf(node, name) ?? {}, field),
  ]);
  return {
    ...node,
    anyOf: undefined,
    oneOf: undefined,
    ...choice,
    required: [...(node.required ?? []), ...(choice.required ?? [])],
    properties: { ...node.properties, ...Object.fromEntries(fields) },
  };
}
