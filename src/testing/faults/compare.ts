import { isDeepStrictEqual } from "node:util";
import { toJson } from "../../input/json.js";
import { isRecord } from "../../input/validation.js";
import type { Outcome } from "./outcome.js";
import { contrast, nameOf, type Path, secretsIn } from "./wording.js";

/** One place in the two clean plays, and in the play that is judged. */
type Values<T = unknown> = readonly [first: T, second: T, actual: T];

type Finding =
  | { readonly type: "difference"; readonly path: Path; readonly values: Values }
  /** There are too many or too few generated keys. */
  | { readonly type: "count"; readonly path: Path; readonly keys: Values<string[]> }
  /** The clean plays differ here, so any value will do. */
  | { readonly type: "generated"; readonly path: Path; readonly values: Values };

/** An item of a list, or a field with a generated key. */
interface Member {
  readonly key: string;
  readonly value: unknown;
}

/** A shorter text could stand in two places by chance. */
const SHORTEST_GENERATED = 8;

/** How an outcome differs from those of two clean plays, in sentences. What differs between those two is taken as generated. */
export function differencesOf(outcomes: Values<Outcome>): string[] {
  const findings = [...compareFields(outcomes, [])];
  const secrets = secretsIn(outcomes);
  const sentences = findings.filter(isWrong).map((finding) => {
    const text =
      finding.type === "count"
        ? `has ${finding.keys[2].length} with a generated name (${finding.keys[2].join(", ")}), and should have ${finding.keys[0].length}`
        : contrast(finding.values[0], finding.values[2], finding.path, secrets);
    return `${nameOf(finding.path)} ${text}`;
  });
  return [...sentences, ...mismatchesAmong(findings)];
}

function isWrong({ type }: Finding): boolean {
  return type !== "generated";
}

function* compare(values: Values, path: Path): Iterable<Finding> {
  const [first, second, actual] = values;
  if (values.every((value) => isDeepStrictEqual(value, first))) return;
  if (values.every(isRecord)) return yield* compareFields(values as Values<Outcome>, path);
  if (values.every(Array.isArray)) return yield* compareItems(values as Values<unknown[]>, path);
  if (
    !isDeepStrictEqual(first, second) &&
    (actual !== undefined || first === undefined || second === undefined)
  )
    yield { type: "generated", path, values };
  else yield { type: "difference", path, values };
}

/** A key that only one clean play has is generated, as a name is by `generateName`. */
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
    yield { type: "count", path, keys: [ofFirst, ofSecond, ofActual] };
  } else {
    const members = (record: Outcome): Member[] => others(record).map((key) => ({ key, value: record[key] }));
    yield* compareUnordered([members(first), members(second), members(actual)], ([a, b, c]) => [
      { type: "generated", path: [...path, "(the generated name)"], values: [a.key, b.key, c.key] },
      ...compare([a.value, b.value, c.value], [...path, c.key]),
    ]);
  }
}

/** The order of a list can follow from the order of the calls, so an item may stand anywhere. */
function* compareItems(lists: Values<unknown[]>, path: Path): Iterable<Finding> {
  const [first, second, actual] = lists;
  if (first.length !== second.length) return;
  if (actual.length !== first.length) return yield { type: "difference", path, values: lists };
  const members = (list: unknown[]): Member[] => list.map((value, index) => ({ key: `${index}`, value }));
  yield* compareUnordered([members(first), members(second), members(actual)], ([a, b, c]) => [
    ...compare([a.value, b.value, c.value], [...path, a.key]),
  ]);
}

/** Compares each member of the first play with those of the other two plays that are most like it. */
function* compareUnordered(
  [first, second, actual]: Values<Member[]>,
  findingsOf: (members: Values<Member>) => Finding[],
): Iterable<Finding> {
  const unlikeness = (a: Member, b: Member): number => findingsOf([a, a, b]).length;
  // In this order a generated member, which fits anything, is the last to choose.
  const clean = pairUp(first, second, unlikeness);
  const wrongs = ([a, b]: [Member, Member], c: Member): number =>
    findingsOf([a, b, c]).filter(isWrong).length;
  for (const [pair, chosen] of pairUp(clean, actual, wrongs)) {
    const findings = findingsOf([...pair, chosen]);
    // Among members that differ only in what is generated, nothing tells which is which.
    const isCertain = actual.every((other) => other === chosen || wrongs(pair, other) > 0);
    yield* isCertain ? findings : findings.filter(isWrong);
  }
}

/** Gives each of `left` its own one of `right`. The pairs with the least cost are made first, and come first. */
function pairUp<A, B>(left: readonly A[], right: readonly B[], costOf: (a: A, b: B) => number): [A, B][] {
  const offers = left.flatMap((a) => right.map((b) => ({ a, b, cost: costOf(a, b) })));
  const pairs = new Map<A, B>();
  const taken = new Set<B>();
  for (const { a, b } of offers.sort((x, y) => x.cost - y.cost)) {
    if (pairs.has(a) || taken.has(b)) continue;
    pairs.set(a, b);
    taken.add(b);
  }
  return [...pairs];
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
