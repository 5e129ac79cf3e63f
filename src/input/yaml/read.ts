import { isCollection, isPair, isScalar } from "yaml";
import { nextTurn } from "../../async/time.js";
import { Parts } from "./parts.js";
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
  const whole = { ...rules, partLength: Number.POSITIVE_INFINITY };
  // The parser reports stray text at the end of a document only after that document.
  for (const unit of unitsOf(source, whole)) if (Array.isArray(unit) && units.push(unit) === 2) break;
  const document = units[0] && compose(source, units[0], { merge: true });
  try {
    return document?.toJS() ?? null;
  } catch {
    // The library's message quotes the alias, which may be a credential that begins with "*".
    throw source.error(0, "an alias that is unknown or expands too far");
  }
}

function* stepsOf(source: Source, rules: Rules): Generator<YamlDocument | typeof PAUSE> {
  const parts = new Parts();
  const values = new Values(source, rules, parts);
  const offsetOf = (value: unknown) => values.offsetOf(value);
  for (const unit of unitsOf(source, rules)) {
    if (unit === PAUSE) {
      yield PAUSE;
      continue;
    }
    const root = compose(source, "document" in unit ? [unit.document] : unit, AS_TEXT)?.contents;
    if (!root) continue;
    compact(root);
    if ("document" in unit) parts.add(root);
    else yield { value: values.ofDocument(root), offset: root.range[0], offsetOf };
  }
}

/** The library builds strings and arrays piece by piece, which leaves them many times their size. */
function compact(node: unknown): void {
  // V8 joins the pieces of a string when it is first searched.
  if (isScalar(node)) /./s.test(node.source ?? "");
  else if (isPair(node)) for (const side of [node.key, node.value]) compact(side);
  else if (isCollection(node)) {
    node.items = node.items.slice();
    for (const item of node.items) compact(item);
  }
}
