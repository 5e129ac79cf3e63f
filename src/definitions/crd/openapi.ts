import { closest, InputError, isRecord } from "../../input/validation.js";
import { RECURSIVE } from "./structural/intersections.js";
import {
  alwaysHas,
  INT_OR_STRING,
  LIST_KEYS,
  LIST_TYPE,
  type Node,
  pick,
  refuse,
} from "./structural/node.js";

const PREFIX = "#/components/schemas/";
/** Not descriptions, which would make a CRD with one pod template too large for `kubectl apply`. */
const KEPT = ["type", "format", "enum", "required", "x-kubernetes-map-type"];

/**
 * The JSON Schema of a built-in type, for a field of your CRD. `document` is what a cluster serves for the type's
 * group, as `kubectl get --raw /openapi/v3/apis/batch/v1` prints it.
 *
 * @example z.custom<JobTemplate>().meta(builtInSchema(batch, "io.k8s.api.batch.v1.JobTemplateSpec"))
 */
export function builtInSchema(document: unknown, name: string): Record<string, unknown> {
  const schemas: unknown = Object(Object(document).components).schemas;
  if (!isRecord(schemas))
    throw new InputError(
      'builtInSchema needs an OpenAPI v3 document, as "kubectl get --raw /openapi/v3/apis/batch/v1" prints one.',
    );
  return inlined({ $ref: name }, { schemas, enclosing: [] });
}

interface Context {
  readonly schemas: Readonly<Record<string, unknown>>;
  /** The types that led here. */
  readonly enclosing: readonly string[];
}

/**
 * Most of the document's defaults are Go's zero values, which would let an object omit a required field. So only the
 * optional ones among `keys`, which identify the node in a list map, keep theirs.
 */
function inlined(node: Node, context: Context, keys: readonly string[] = []): Node {
  const ref = node.$ref ?? node.allOf?.[0]?.$ref;
  if (typeof ref === "string") {
    const name = ref.replace(PREFIX, "");
    const inner = { ...context, enclosing: [...context.enclosing, name] };
    return { ...inlined(named(name, context), inner, keys), ...pick(node, KEPT) };
  }
  // A quantity, or a port.
  if (node.oneOf || node.format === "int-or-string") return { [INT_OR_STRING]: true };
  const { properties, additionalProperties: values, required = [] } = node;
  const fields = Object.entries(properties ?? {}).map(([name, field]) => [
    name,
    {
      ...inlined(field, context),
      ...(keys.includes(name) && !required.includes(name) && pick(field, ["default"])),
    },
  ]);
  return {
    ...pick(node, KEPT),
    ...(properties && { properties: Object.fromEntries(fields) }),
    ...(isRecord(values) && { additionalProperties: inlined(values, context) }),
    ...(node.items && listOf(node, node.items, context)),
  };
}

/** In a CRD, a list cannot be a map if one of its keys is optional and has no default. */
function listOf(list: Node, given: Node, context: Context): Node {
  const keys = (list[LIST_KEYS] ?? []) as string[];
  const items = inlined(given, context, keys);
  return { items, ...(keys.every((key) => alwaysHas(items, key)) && pick(list, [LIST_TYPE, LIST_KEYS])) };
}

function named(name: string, { schemas, enclosing }: Context): Node {
  if (enclosing.includes(name)) refuse({ path: `builtInSchema: ${name}` }, RECURSIVE);
  if (Object.hasOwn(schemas, name)) return schemas[name] as Node;
  const names = Object.keys(schemas);
  const meant = names.find((each) => each.endsWith(`.${name}`)) ?? closest(name, names);
  const next = meant ? `Did you mean "${meant}"?` : "Use the document of a group that has this type.";
  throw new InputError(`builtInSchema: the document has no ${JSON.stringify(name)}. ${next}`);
}
