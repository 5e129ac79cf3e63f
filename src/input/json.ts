// Kubernetes' integers have 64 bits, and a number has 53. So an integer whose digits a number would change is
// read as a bigint, and a bigint is written as an integer. Node 20's JSON can do neither, so on their way
// through it the digits are a string that begins with a random mark.
import { randomBytes } from "node:crypto";
import { unlessThrows } from "./unless-throws.js";

/** 2^53 has 16 digits. V8 finds them ten times as fast when they are spelled out, and most texts have none. */
const SIXTEEN_DIGITS = new RegExp("\\d".repeat(16));
/** A string that is only digits, as a resourceVersion is, does not match. */
const MAY_HOLD_LARGE_INTEGER = /[:,[]\s*-?\d{16}/;
/** Beyond 19 digits, the API server has a float too. */
const LARGE_INTEGER = /^-?[1-9]\d{15,18}$/;
const ESCAPE_QUOTE_OR_NUMBER = /\\.|"|-?\d[\d.eE+-]*/g;

/** `JSON.parse` of an object or array, in which an integer that a number would change is a bigint. */
export function fromJson(text: string): unknown {
  if (!(SIXTEEN_DIGITS.test(text) && MAY_HOLD_LARGE_INTEGER.test(text))) return JSON.parse(text);
  const mark = newMark();
  const marked = markLargeIntegers(text, mark);
  const parsed: unknown = JSON.parse(marked);
  if (marked !== text) reviveMarked(parsed as object, mark);
  return parsed;
}

/** `JSON.stringify`, which writes a bigint as an integer. */
export function toJson(value: unknown): string {
  // Some programs give every bigint a `toJSON` that makes it a string. Without one, a bigint throws.
  const plain = "toJSON" in BigInt.prototype ? undefined : unlessThrows(() => JSON.stringify(value));
  return plain ?? withBigints(value);
}

/** Several times slower than `JSON.stringify` alone. */
function withBigints(value: unknown): string {
  let mark: string | undefined;
  const text = JSON.stringify(value, function (this: Record<string, unknown>, key, converted: unknown) {
    if (typeof this[key] !== "bigint") return converted;
    mark ??= newMark();
    return `${mark}${this[key]}`;
  });
  return mark ? text.replace(new RegExp(`"${mark}(-?\\d+)"`, "g"), "$1") : text;
}

/** A copy of a value, as it would be read back once it was written. */
export function throughJson<T>(value: T): T {
  return fromJson(toJson(value)) as T;
}

/** Whether a number would change the digits of this integer. */
export function needsBigint(digits: string): boolean {
  return String(Number(digits)) !== digits;
}

function newMark(): string {
  return randomBytes(9).toString("base64url");
}

function markLargeIntegers(text: string, mark: string): string {
  let marked = "";
  let copied = 0;
  let isInString = false;
  for (const { 0: token, index } of text.matchAll(ESCAPE_QUOTE_OR_NUMBER)) {
    if (token === '"') isInString = !isInString;
    if (isInString || !LARGE_INTEGER.test(token) || !needsBigint(token)) continue;
    marked += `${text.slice(copied, index)}"${mark}${token}"`;
    copied = index + token.length;
  }
  return marked + text.slice(copied);
}

/** Not with a reviver or by recursion, as an object may be nested more deeply than the stack allows. */
function reviveMarked(root: object, mark: string): void {
  const pending = [root];
  while (pending.length > 0) {
    const parent = pending.pop() as Record<string, unknown>;
    for (const key of Array.isArray(parent) ? parent.keys() : Object.keys(parent)) {
      const value = parent[key];
      if (typeof value === "object" && value !== null) pending.push(value);
      else if (typeof value === "string" && value.startsWith(mark))
        parent[key] = BigInt(value.slice(mark.length));
    }
  }
}
