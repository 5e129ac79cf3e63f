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

/** A string that matches a pattern, or passes a test. */
export function matching(be: string, form: RegExp | ((value: string) => boolean)): Check {
  const holds = form instanceof RegExp ? (value: string) => form.test(value) : form;
  return must(be, (value) => typeof value === "string" && holds(value));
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
  const known = Object.keys(checks);
  return (value, path) => {
    const subject = path.endsWith(":") ? path.slice(0, -1) : path;
    record(value, subject);
    const given = value as Record<string, unknown>;
    for (const field of Object.keys(given)) {
      if (known.includes(field)) continue;
      const meant = closest(field, known);
      const fix = meant ? `Did you mean "${meant}"?` : `The fields are ${known.join(", ")}.`;
      throw new InputError(`${subject}: unknown field ${JSON.stringify(field)}. ${fix}`);
    }
    for (const field of known) {
      if (given[field] !== undefined)
        checks[field]?.(given[field], `${path}${path === subject ? "." : " "}${field}`);
      else if (required.includes(field)) throw new InputError(`${subject}: "${field}" is required`);
    }
  };
}

/** The candidate that `word` is most likely a typo of. */
export function closest(word: string, candidates: Iterable<string>): string | undefined {
  let best: string | undefined;
  let fewest = Number.POSITIVE_INFINITY;
  for (const candidate of candidates) {
    if (candidate === word) continue;
    const typos = typosBetween(word.toLowerCase(), candidate.toLowerCase());
    if (typos < fewest) [best, fewest] = [candidate, typos];
  }
  return best;
}

/** How many letters of `word` are wrong, missing or extra. Infinity if too many for it to be a slip. */
export function typosBetween(word: string, meant: string): number {
  const most = word.length < 6 ? 1 : 2;
  for (let typos = 0; typos <= most; typos++) if (restMatches(word, 0, meant, 0, typos)) return typos;
  return Number.POSITIVE_INFINITY;
}

/** With so few typos allowed, trying each sort at the first difference is far cheaper than a table of distances. */
function restMatches(a: string, inA: number, b: string, inB: number, typos: number): boolean {
  if (Math.abs(a.length - inA - (b.length - inB)) > typos) return false;
  let [i, j] = [inA, inB];
  for (; i < a.length && a[i] === b[j]; i++) j++;
  if (i === a.length || j === b.length) return true;
  return (
    typos > 0 &&
    (restMatches(a, i + 1, b, j + 1, typos - 1) ||
      restMatches(a, i + 1, b, j, typos - 1) ||
      restMatches(a, i, b, j + 1, typos - 1))
  );
}
