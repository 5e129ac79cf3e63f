import type { Indexer } from "../../cache/store.js";
import { fields as fieldsCheck, InputError, isRecord, must, recordOf, text } from "../../input/validation.js";
import type { KubeObject } from "../../kube/objects.js";
import {
  formatLabelSelector,
  type LabelRequirement,
  type Labels,
  labelRequirements,
  matchesLabels,
  valuesAt,
} from "../../kube/selectors.js";

/** A field that must have a value. */
interface Term {
  readonly path: readonly string[];
  readonly value: string;
}

/** What one `ctx.list` asks for. */
export interface Query {
  readonly namespace: string | undefined;
  readonly labels: readonly LabelRequirement[];
  readonly fields: readonly Term[];
}

const SCALARS = ["string", "number", "boolean", "bigint"];
const checkOptions = fieldsCheck({
  namespace: text,
  labels: must("a selector", (value) => typeof value === "string" || isRecord(value)),
  fields: recordOf(must("a string, a number or a boolean", (value) => SCALARS.includes(typeof value))),
});

export function queryOf(options: unknown, isNamespaced: boolean): Query {
  checkOptions(options, "ctx.list:");
  const {
    namespace,
    labels,
    fields = {},
  } = options as { namespace?: string; labels?: Labels; fields?: object };
  return {
    namespace: (isNamespaced && namespace) || undefined,
    labels: labels ? labelRequirements(labels) : [],
    fields: Object.entries(fields).map(([path, value]) => termOf(path, value)),
  };
}

function termOf(path: string, value: unknown): Term {
  if (!/^[^.[\]]+(\.[^.[\]]+)*$/.test(path))
    throw new InputError(`ctx.list: ${JSON.stringify(path)} is not a path of fields, such as "spec.server"`);
  return { path: path.split("."), value: String(value) };
}

/** The same for queries that ask the same. */
export function nameOf({ namespace, labels, fields }: Query): string {
  return JSON.stringify([namespace, formatLabelSelector(labels), fields]);
}

export function matchesMetadata({ namespace, labels }: Query, { metadata }: KubeObject): boolean {
  return (!namespace || metadata.namespace === namespace) && matchesLabels(labels, metadata.labels);
}

export function matches(query: Query, object: KubeObject): boolean {
  return (
    matchesMetadata(query, object) &&
    query.fields.every(({ path, value }) => valuesAt(object, path).includes(value))
  );
}

/** Where an index files every object that can match a query. */
export interface Place {
  readonly indexer: Indexer;
  readonly value: string;
}

/** Past this many, as when a label's key is made from a name, a further query goes by its namespace alone. */
const MOST_INDEXERS = 32;

/** One kind's indexers, each for the queries that have the same paths. */
export class Indexers {
  readonly #byPaths = new Map<string, Indexer>();

  get all(): Iterable<Indexer> {
    return this.#byPaths.values();
  }

  placeOf({ namespace, labels, fields }: Query): Place {
    const terms = [
      ...(namespace ? [{ path: ["metadata", "namespace"], value: namespace }] : []),
      ...labels.flatMap(({ key, operator, values: [value, ...more] }) =>
        operator === "In" && value !== undefined && more.length === 0
          ? { path: ["metadata", "labels", key], value }
          : [],
      ),
      ...fields,
    ];
    const paths = terms.map(({ path }) => path);
    const name = JSON.stringify(paths);
    const known = this.#byPaths.get(name);
    if (!known && this.#byPaths.size >= MOST_INDEXERS && terms.length > (namespace ? 1 : 0))
      return this.placeOf({ namespace, labels: [], fields: [] });
    const indexer = known ?? indexerOf(paths);
    this.#byPaths.set(name, indexer);
    return { indexer, value: terms.map(({ value }) => `${value}\n`).join("") };
  }
}

/** Files an object under each combination of the values that it has at these paths. */
function indexerOf(paths: readonly Term["path"][]): Indexer {
  return (object) =>
    paths.reduce(
      (starts, path) =>
        valuesAt(object, path).flatMap((value) => starts.map((start) => `${start}${value}\n`)),
      [""],
    );
}
