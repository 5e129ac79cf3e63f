import { inspect } from "node:util";

/** Something that a user wrote is wrong. The message is complete, so it is shown without a stack. */
export class InputError extends Error {
  override readonly name = "InputError";
}

/** Throws an {@link InputError} that names `path` if `value` will not do. */
export type Check = (value: unknown, path: string) => void;

export function must(be: string, holds: (value: unknown) => boolean): Check {
  return (value, path) => {
    if (holds(value)) return;
    const shown = inspect(value, { depth: 0, maxStringLength: 80, breakLength: Number.POSITIVE_INFINITY });
    throw new InputError(`${path} must be ${be}, not ${shown}`);
  };
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export const text = must("a string", (value) => typeof value === "string");
export const boolean = must("true or false", (value) => typeof value === "boolean");
export const callable = must("a function", (value) => typeof value === "function");
export const positive = must("a number above 0", (value) => Number.isFinite(value) && Number(value) > 0);
export const notNegative = must("0 or more", (value) => Number.isFinite(value) && Number(value) >= 0);
const record = must("an object", isRecord);
const array = must("an array", Array.isArray);

export function wholeNumber(least: number): Check {
  return must(`a whole number from ${least}`, (value) => Number.isInteger(value) && Number(value) >= least);
}

export function oneOf(...choices: readonly string[]): Check {
  return must(choices.map((choice) => `"${choice}"`).join(" or "), (value) =>
    choices.includes(value as string),
  );
}

export function listOf(item: Check, { nonEmpty = false } = {}): Check {
  return (value, path) => {
    array(value, path);
    const items = value as unknown[];
    if (nonEmpty && items.length === 0) throw new InputError(`${path} must not be empty`);
    for (const [index, each] of items.entries()) item(each, `${path}[${index}]`);
  };
}

export function recordOf(item: Check): Check {
  return (value, path) => {
    record(value, path);
    for (const [key, each] of Object.entries(value as object)) item(each, `${path}.${key}`);
  };
}

/** A string that `parse` accepts. */
export function parsedBy(parse: (source: string) => unknown): Check {
  return (value, path) => {
    text(value, path);
    try {
      parse(value as string);
    } catch (error) {
      throw new InputError(`${path}: ${(error as Error).message}`);
    }
  };
}

/** An object with these fields and no others. A `path` that ends in a colon is the subject of the message. */
export function fields(checks: Record<string, Check>, required: readonly string[] = []): Check {
  return (value, path) => {
    const subject = path.replace(/:$/, "");
    record(value, subject);
    const given = value as Record<string, unknown>;
    const known = Object.keys(checks);
    for (const field of Object.keys(given)) {
      if (known.includes(field)) continue;
      const meant = closest(field, known);
      const fix = meant ? `Did you mean "${meant}"?` : `The fields are ${known.join(", ")}.`;
      throw new InputError(`${subject}: unknown field ${JSON.stringify(field)}. ${fix}`);
    }
    for (const [field, check] of Object.entries(checks)) {
      if (given[field] !== undefined) check(given[field], `${path}${path === subject ? "." : " "}${field}`);
      else if (required.includes(field)) throw new InputError(`${subject}: "${field}" is required`);
    }
  };
}

/** The candidate that `word` is most likely a typo of. */
export function closest(word: string, candidates: Iterable<string>): string | undefined {
  let best: string | undefined;
  let limit = word.length < 6 ? 1 : 2;
  for (const candidate of candidates) {
    if (candidate === word || Math.abs(candidate.length - word.length) > limit) continue;
    const distance = editDistance(word.toLowerCase(), candidate.toLowerCase(), limit);
    if (distance <= limit) [best, limit] = [candidate, distance - 1];
  }
  return best;
}

/** Exact up to `limit`. Giving up early keeps it cheap against a thousand CRDs. */
function editDistance(from: string, to: string, limit: number): number {
  const row: number[] = [];
  for (let j = 0; j <= to.length; j++) row.push(j);
  for (let i = 0; i < from.length; i++) {
    let diagonal = i;
    let left = i + 1;
    let least = left;
    for (let j = 0; j < to.length; j++) {
      const above = row[j + 1] as number;
      left = Math.min(above + 1, left + 1, diagonal + (from[i] === to[j] ? 0 : 1));
      diagonal = above;
      row[j + 1] = left;
      least = Math.min(least, left);
    }
    if (least > limit) return least;
  }
  return row[to.length] as number;
}
