import { nextTurn } from "../../async/time.js";
import { unlessThrows } from "../unless-throws.js";
import { LENIENT, type Rules } from "./rules.js";
import type { Source } from "./source.js";
import { compose, PAUSE, type Unit, unitsOf } from "./syntax.js";
import { Values } from "./values.js";

/** One YAML or JSON document, as the JSON value that kubectl would send. An empty one is `null`. */
export interface YamlDocument {
  readonly value: unknown;
  /** Where it begins in its source. */
  readonly offset: number;
  /** Where a mapping within it begins. */
  offsetOf(value: unknown): number | undefined;
}

/** Leaves scalars and merge keys as text, for `Values`. */
const AS_TEXT = { schema: "failsafe", resolveKnownTags: false, merge: false } as const;

/** The documents of a file, in order. Other work goes on while it reads. Throws a `YamlError`. */
export async function* streamDocuments(source: Source, rules: Rules): AsyncGenerator<YamlDocument> {
  for (const step of stepsOf(source, rules)) {
    if (step === PAUSE) await nextTurn();
    else yield step;
  }
}

/** The same, in one go. */
export function readDocuments(source: Source, rules: Rules): YamlDocument[] {
  return [...stepsOf(source, rules)].filter((step) => step !== PAUSE);
}

/**
 * The first document of a configuration file, whatever follows it. Scalars are YAML 1.2's, so a
 * namespace called `no` stays a name. Throws a `YamlError`.
 */
export function readConfiguration(source: Source, rules: Rules = LENIENT): unknown {
  const units: Unit[] = [];
  // The parser reports stray text at the end of a document only after that document.
  for (const unit of unitsOf(source, rules)) if (unit !== PAUSE && units.push(unit) === 2) break;
  const document = units[0] && compose(source, units[0], { merge: true });
  const value: unknown = unlessThrows(() => document?.toJS() ?? null);
  // The library's message quotes the alias, which may be a credential that begins with "*".
  if (value === undefined) throw source.error(0, "an alias that is unknown or expands too far");
  return value;
}

function* stepsOf(source: Source, rules: Rules): Generator<YamlDocument | typeof PAUSE> {
  const values = new Values(source, rules);
  const offsetOf = (value: unknown) => values.offsetOf(value);
  // A function of its own, so that this generator does not hold one document's nodes while it reads the next.
  function documentsOf(unit: Unit): YamlDocument[] {
    const root = compose(source, unit, AS_TEXT)?.contents;
    return root ? [{ value: values.ofDocument(root), offset: root.range[0], offsetOf }] : [];
  }
  for (const unit of unitsOf(source, rules)) yield* unit === PAUSE ? [unit] : documentsOf(unit);
}
