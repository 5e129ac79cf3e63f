import fc from "fast-check";
import {
  fieldOf,
  LIST_KEYS,
  LIST_TYPE,
  type Node,
  OPEN,
  within,
} from "../../../definitions/crd/structural/node.js";
import { SEED, scalarsOf } from "../../../definitions/crd/structural/scalar-samples.js";
import { withDefaults } from "../../../definitions/crd/structural/storing.js";
import { toJson } from "../../../input/json.js";
import { isRecord } from "../../../input/validation.js";

const SAMPLES = 100;
/** One optional field in this many is left out, so that deep fields are still reached. */
const ABSENT_EVERY = 5;

type Values = fc.Arbitrary<unknown> | undefined;

export interface Samples {
  /** Each has a `spec`, and perhaps a `status`. They are the same on every run. */
  readonly contents: readonly object[];
  /** The fields for which no value was found. */
  readonly untried: readonly string[];
}

/** Objects that a version's schema accepts, with its defaults. CEL rules are not looked at. */
export function samplesOf(schema: Node): Samples {
  const untried = new Set<string>();

  function valuesOf(node: Node, path: string): Values {
    const choices = (node.oneOf ?? node.anyOf)?.filter(({ type }) => !type) ?? [];
    const possible = (
      choices.length > 0
        ? choices.map((choice) => valuesOf(within(node, choice), path))
        : [ofType(node, path)]
    ).filter((values) => values !== undefined);
    if (possible.length === 0) return undefined;
    return node.nullable ? fc.option(fc.oneof(...possible)) : fc.oneof(...possible);
  }

  function ofType(node: Node, path: string): Values {
    if (node.type === "object")
      return isRecord(node.additionalProperties) ? maps(node, path) : objects(node, path);
    if (node.type === "array") return lists(node, path);
    const scalars = scalarsOf(node);
    if (scalars.length > 0) return fc.constantFrom(...scalars);
    untried.add(path);
    return undefined;
  }

  function objects(node: Node, path: string): Values {
    const forbidden = (node.not?.anyOf ?? [node.not]).flatMap((part) =>
      part?.required?.length === 1 && !part.properties ? part.required : [],
    );
    const names = new Set([...Object.keys(node.properties ?? {}), ...(node.required ?? [])]);
    if (node[OPEN]) names.add("unnamed");
    const fields: Record<string, fc.Arbitrary<unknown>> = {};
    for (const name of [...names].filter((each) => !forbidden.includes(each))) {
      const values = valuesOf(fieldOf(node, name) ?? {}, `${path}.${name}`);
      const isRequired = node.required?.includes(name);
      if (!values && isRequired) return undefined;
      if (values)
        fields[name] = isRequired ? values : fc.option(values, { nil: undefined, freq: ABSENT_EVERY });
    }
    return fc.record(fields);
  }

  function maps(node: Node, path: string): Values {
    const values = valuesOf(node.additionalProperties as Node, `${path}.*`);
    const { minLength, maxLength } = lengths(node.minProperties, node.maxProperties);
    const keyed = (items: unknown[]) => Object.fromEntries(items.map((item, index) => [`key${index}`, item]));
    return values && fc.array(values, { minLength, maxLength }).map(keyed);
  }

  function lists(node: Node, path: string): Values {
    const items = valuesOf(node.items ?? {}, `${path}[*]`);
    const { minLength, maxLength } = lengths(node.minItems, node.maxItems);
    const keys = node[LIST_KEYS] as string[] | undefined;
    const identity = (item: unknown): string => toJson(keys?.map((key) => Object(item)[key]) ?? item);
    const isUnique = ["set", "map"].includes(node[LIST_TYPE] as string);
    const distinct = (list: unknown[]) => [...new Map(list.map((item) => [identity(item), item])).values()];
    return (
      items && fc.array(items, { minLength, maxLength }).map((list) => (isUnique ? distinct(list) : list))
    );
  }

  const values = valuesOf(schema, "");
  const generated = values ? fc.sample(values, { seed: SEED, numRuns: SAMPLES, unbiased: true }) : [];
  return {
    contents: generated.map((content) => withDefaults(JSON.parse(toJson(content)), schema)),
    untried: [...untried].map((path) => path.slice(1)),
  };
}

function lengths(least: unknown = 0, most: unknown = Infinity): { minLength: number; maxLength: number } {
  return { minLength: Number(least), maxLength: Math.min(Number(most), Number(least) + 2) };
}
