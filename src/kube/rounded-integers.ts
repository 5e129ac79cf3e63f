import { InputError } from "../input/validation.js";

/** 2^53 has this many digits, so a number holds every shorter integer exactly. */
const LONG = 16;
const REMEMBERED = 50_000;
const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const MINUS = 0x2d;

/**
 * Kubernetes' integers have 64 bits, and a number has 53. This remembers what the longer ones that were
 * read have been rounded to, so that none is written back. A program's own large numbers pass.
 */
export class RoundedIntegers {
  readonly #values = new Set<number>();
  readonly #limit: number;

  constructor(limit = REMEMBERED) {
    this.#limit = limit;
  }

  /** To be called with each JSON document that is read. */
  notice(json: Buffer): void {
    let scanned = 0;
    for (let at = nextLongRun(json, 0); at >= 0 && !this.#isFull(); ) {
      let start = at;
      let end = at;
      while (isDigit(json[start - 1])) start--;
      while (isDigit(json[end])) end++;
      const rounded = end - start < LONG ? undefined : roundedAt(json, start, end);
      if (rounded !== undefined) {
        scanned = skipStrings(json, scanned, start);
        if (scanned === start) this.#values.add(rounded);
      }
      at = nextLongRun(json, Math.max(end, scanned));
    }
  }

  /** Throws if the body of a write to `path` holds one. */
  check(body: unknown, path: string): void {
    const field = this.#values.size > 0 ? this.#fieldIn(body) : undefined;
    if (field === undefined) return;
    throw new InputError(
      `cannot write ${path}: ${field.replace(/^\./, "")} is an integer beyond 2^53 that ` +
        `${this.#isFull() ? "may have been" : "was"} rounded when it was read. Use patch, and leave that field out.`,
    );
  }

  /** From then on any large integer may be a rounded one. */
  #isFull(): boolean {
    return this.#values.size > this.#limit;
  }

  #fieldIn(value: unknown): string | undefined {
    if (typeof value === "number") {
      const isLarge = Math.abs(value) > Number.MAX_SAFE_INTEGER;
      return isLarge && (this.#isFull() || this.#values.has(value)) ? "" : undefined;
    }
    if (typeof value !== "object" || value === null) return undefined;
    for (const [key, child] of Object.entries(value)) {
      const rest = this.#fieldIn(child);
      if (rest !== undefined) return (Array.isArray(value) ? `[${key}]` : `.${key}`) + rest;
    }
    return undefined;
  }
}

function isDigit(byte: number | undefined): boolean {
  return ((byte as number) ^ 0x30) < 10;
}

/** The next place that may be in a run of 16 digits. It reads few of the bytes, and so beats a regex. */
function nextLongRun(json: Buffer, from: number): number {
  // One read out of bounds would slow the whole loop, so the last place is tried apart.
  const last = json.length - 9;
  let at = from + LONG - 1;
  for (; at <= last; at += LONG) {
    if (!isDigit(json[at])) continue;
    // The run goes on for 8 bytes to one side or the other.
    if (isDigit(json[at - 8]) && isDigit(json[at - 4]) && isDigit(json[at - 6])) return at;
    if (isDigit(json[at + 8]) && isDigit(json[at + 4]) && isDigit(json[at + 6])) return at;
  }
  return at < json.length && isDigit(json[at]) ? at : -1;
}

/** What these digits are read as, if they are an integer that would be written back as another. */
function roundedAt(json: Buffer, start: number, end: number): number | undefined {
  const from = json[start - 1] === MINUS ? start - 1 : start;
  const literal = /^[\s:,[](-?\d+)[\s,\]}]$/.exec(json.toString("latin1", from - 1, end + 1))?.[1];
  return literal === undefined || String(Number(literal)) === literal ? undefined : Number(literal);
}

/** Goes from a place outside any string to `to`, or past it to the end of the string that it is in. */
function skipStrings(json: Buffer, from: number, to: number): number {
  let at = from;
  while (at < to) {
    if (json[at++] !== QUOTE) continue;
    while (at < json.length && json[at] !== QUOTE) at += json[at] === BACKSLASH ? 2 : 1;
    at++;
  }
  return at;
}
