import { type Node, omit, REFUSED } from "../structural/node.js";
import { changesValue, checksNothing, flagsProblem, isNoJson, runsCode } from "./problems.js";

/** A schema or an action of Valibot. */
interface Part {
  readonly kind: string;
  readonly type: string;
  readonly requirement?: unknown;
  readonly pipe?: readonly Part[];
  readonly entries?: Readonly<Record<string, Part>>;
  readonly key?: Part;
  readonly [field: string]: unknown;
}

interface Converted {
  readonly jsonSchema: Node;
  readonly errors?: readonly string[] | undefined;
}

/** Valibot's converter names no field in its errors, and passes over some parts. These options mark each place. */
export const valibotOptions = {
  errorMode: "ignore",
  // For its input, it would stop reading a pipe at the first transform.
  typeMode: "ignore",
  ignoreActions: ["brand", "finite", "flavor", "readonly"],
  overrideAction({ valibotAction: action, jsonSchema, errors }: Converted & { valibotAction: Part }): Node {
    if (action.kind === "transformation") return marked(jsonSchema, changesValue(`"${action.type}"`));
    // A second factor would replace the first.
    if (action.type === "multiple_of")
      return {
        ...omit(jsonSchema, ["multipleOf"]),
        allOf: [...(jsonSchema.allOf ?? []), { multipleOf: action.requirement }],
      };
    if (action.requirement instanceof RegExp) return withPattern(jsonSchema, action.type, action.requirement);
    // The converter has room for one pattern.
    if (
      errors &&
      ["starts_with", "ends_with", "includes"].includes(action.type) &&
      jsonSchema.type === "string"
    )
      return withPattern(jsonSchema, action.type, patternOf(action));
    return marked(jsonSchema, errors && runsCode(`"${action.type}" here`));
  },
  overrideSchema({ valibotSchema: schema, jsonSchema, errors }: Converted & { valibotSchema: Part }): Node {
    if (schema.type === "undefined") return { enum: [] };
    const isTypeAlone = schema.type === "custom" && checksNothing(schema.check);
    const hasListedKeys = ["picklist", "enum"].includes(schema.key?.type ?? "");
    if (errors && !hasListedKeys && !isTypeAlone) return marked(jsonSchema, schemaProblem(schema));
    const inner = ["wrapped", "item", "items", "value", "rest", "options"].flatMap(
      (field) => schema[field] ?? [],
    );
    return marked(
      corrected(schema, jsonSchema),
      [schema, ...(inner as Part[])].map(unseenProblem).find(Boolean),
    );
  },
};

function patternOf({ type, requirement }: Part): RegExp {
  const literal = String(requirement).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return new RegExp(`${type === "starts_with" ? "^" : ""}${literal}${type === "ends_with" ? "$" : ""}`);
}

function schemaProblem({ type, key }: Part): string {
  if (type === "custom") return runsCode("v.custom's function");
  if (type.startsWith("non_"))
    return `Valibot has no JSON Schema for ${type}, as v.required makes it. Write the field as it is meant.`;
  return isNoJson(type === "record" ? `${key?.type} keys` : type);
}

function marked(node: Node, problem: string | undefined): Node {
  return problem ? { [REFUSED]: problem, ...node } : node;
}

/** The converter shows neither of these to an override, so they are looked for from the schema around. */
function unseenProblem({ fallback, pipe }: Part): string | undefined {
  if (fallback !== undefined) return changesValue("fallback");
  if (pipe?.slice(1).some(({ kind }) => kind === "schema"))
    return "a pipe of several schemas has no JSON Schema. Write it as one.";
  return pipe?.[0] && unseenProblem(pipe[0]);
}

function corrected({ type, entries }: Part, node: Node): Node {
  // Valibot puts such a default in the place of a null, as the API server does unless the field is nullable.
  if (["nullable", "nullish"].includes(type) && (node.default ?? null) !== null)
    return { ...node, anyOf: node.anyOf?.slice(0, 1) };
  if (type === "tuple") return { ...node, items: false as unknown as Node };
  if (!entries) return node;
  const fields = Object.entries(entries).map(([name, entry]) => [
    name,
    marked(node.properties?.[name] ?? {}, unseenProblem(entry)),
  ]);
  return {
    ...node,
    properties: Object.fromEntries(fields),
    ...(type === "loose_object" && { additionalProperties: true }),
  };
}

/** The converter writes a format for some, which the API server reads in another way than Valibot. */
function withPattern(node: Node, action: string, { source, flags }: RegExp): Node {
  // Valibot's own patterns have flags that their user cannot spell out.
  const ignoresCase = action !== "regex" && flags.includes("i");
  const problem = flagsProblem({ source, flags: ignoresCase ? flags.replace("i", "") : flags });
  const rest = node.pattern === source ? omit(node, ["pattern"]) : node;
  return marked(
    { ...rest, allOf: [...(node.allOf ?? []), { pattern: ignoresCase ? `(?i)${source}` : source }] },
    problem,
  );
}
