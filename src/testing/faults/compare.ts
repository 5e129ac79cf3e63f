import { isDeepStrictEqual } from "node:util";
import { toJson } from "../../input/json.js";
import { clip } from "../../input/text.js";
import { isRecord } from "../../input/validation.js";
import { OUTSIDE, type Outcome } from "./outcome.js";

type Path = readonly string[];

/** One place in the two clean plays, and in the play that is judged. */
type Values<T = unknown> = readonly [first: T, second: T, actual: T];

type Finding =
  | { readonly type: "difference"; readonly path: Path; readonly text: string }
  /** The clean plays differ here, so any value will do. */
  | { readonly type: "generated"; readonly path: Path; readonly values: Values };

const VALUE_BYTES = 200;
/** A shorter text could stand in two places by chance. */
const SHORTEST_GENERATED = 8;

/** How an outcome differs from those of two clean plays, in sentences. What differs between those two is taken as generated. */
export function differencesOf(outcomes: Values<Outcome>): string[] {
  const findings = [...compareFields(outcomes, [])];
  return [
    ...findings.flatMap((each) => (each.type === "difference" ? `${nameOf(each.path)} ${each.text}` : [])),
    ...mismatchesAmong(findings),
  ];
}

function* compare(values: Values, path: Path): Iterable<Finding> {
  const [first, second, actual] = values;
  if (values.every(isRecord)) return yield* compareFields(values as Values<Outcome>, path);
  if (values.every(Array.isArray)) return yield* compareItems(values as Values<unknown[]>, path);
  if (
    !isDeepStrictEqual(first, second) &&
    (actual !== undefined || first === undefined || second === undefined)
  )
    yield { type: "generated", path, values };
  else if (!isDeepStrictEqual(first, actual))
    yield { type: "difference", path, text: contrast(first, actual, path) };
}

/** A key that only one clean play has is generated, as a name is by `generateName`. Such keys are counted. */
function* compareFields(records: Values<Outcome>, path: Path): Iterable<Finding> {
  const [first, second, actual] = records;
  const isSteady = (key: string): boolean => Object.hasOwn(first, key) && Object.hasOwn(second, key);
  const others = (record: Outcome): string[] => Object.keys(record).filter((key) => !isSteady(key));
  for (const key of Object.keys(first).filter(isSteady))
    yield* compare([first[key], second[key], actual[key]], [...path, key]);

  const [ofFirst, ofSecond, ofActual] = [others(first), others(second), others(actual)];
  if (ofFirst.length !== ofSecond.length) return;
  if (ofFirst.length === 0) {
    for (const key of ofActual) yield* compare([undefined, undefined, actual[key]], [...path, key]);
  } else if (ofActual.length !== ofFirst.length) {
    const text = `has ${ofActual.length} with a generated name (${ofActual.join(", ")}), and should have ${ofFirst.length}`;
    yield { type: "difference", path, text };
  } else if (ofActual.length === 1) {
    const keys = [...ofFirst, ...ofSecond, ...ofActual] as [string, string, string];
    yield { type: "generated", path: [...path, "(the generated name)"], values: keys };
    yield* compare([first[keys[0]], second[keys[1]], actual[keys[2]]], [...path, keys[2]]);
  }
}

/** The order of a list can follow from the order of the calls, so an item may stand anywhere. */
function* compareItems([first, second, actual]: Values<unknown[]>, path: Path): Iterable<Finding> {
  if (first.length !== second.length) return;
  if (actual.length !== first.length)
    return yield { type: "difference", path, text: contrast(first, actual, path) };
  const left = [...actual];
  for (const index of first.keys()) {
    const findingsOf = (item: unknown): Finding[] => [
      ...compare([first[index], second[index], item], [...path, `${index}`]),
    ];
    const fitting = left.findIndex((item) => findingsOf(item).every(({ type }) => type !== "difference"));
    yield* findingsOf(left.splice(Math.max(0, fitting), 1)[0]);
  }
}

/** A generated text that stands in two places in each clean play, as a password does in a Secret and in a database, must do so again. */
function mismatchesAmong(findings: readonly Finding[]): string[] {
  const firstPlaces = new Map<string, { readonly path: Path; readonly actual: unknown }>();
  return findings.flatMap((finding) => {
    if (finding.type !== "generated") return [];
    const [first, second, actual] = finding.values;
    if (typeof first !== "string" || first.length < SHORTEST_GENERATED) return [];
    const pair = toJson([first, second]);
    const place = firstPlaces.get(pair) ?? { path: finding.path, actual };
    firstPlaces.set(pair, place);
    return place.actual === actual
      ? []
      : `${nameOf(finding.path)} should be the same as ${nameOf(place.path)}, and is not`;
  });
}

function contrast(expected: unknown, actual: unknown, [kind, ...rest]: Path): string {
  const isObject = kind !== OUTSIDE && rest.length < 2;
  const showsValues = !isObject && (kind !== "Secret" || rest[1] === "metadata");
  const show = (value: unknown): string => clip(toJson(value), VALUE_BYTES);
  const names = (objects: unknown): string =>
    isObject && rest.length === 0 ? `: ${Object.keys(objects as object).join(", ")}` : "";
  if (actual === undefined)
    return showsValues ? `is missing, and should be ${show(expected)}` : `is missing${names(expected)}`;
  if (expected === undefined)
    return showsValues ? `is ${show(actual)}, and should not exist` : `should not exist${names(actual)}`;
  return showsValues ? `is ${show(actual)}, and should be ${show(expected)}` : "has another value";
}

/** As in `status.id of Bucket NAMESPACE/a`, or `outside.buckets`. */
function nameOf(path: Path): string {
  const [kind, id, ...fields] = path;
  if (kind === OUTSIDE) return path.join(".");
  const object = id ? `${kind} ${id}` : (kind ?? "the cluster");
  return fields.length > 0 ? `${fields.join(".")} of ${object}` : object;
}
