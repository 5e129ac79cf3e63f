import { randomInt } from "node:crypto";

// JSON can take forty times its length once it is parsed, so its length says little about the memory that it needs.
// These are bytes of memory. They follow what V8 takes for the costliest inputs, with the copies that a
// conversion makes.

/** The text, the strings that are parsed from it, and the answer. */
export const PER_BYTE = 4;
/** A chunk may be one byte long. */
const PER_CHUNK = 512;
const PER_OBJECT_OR_ARRAY = 112;
const PER_ITEM = 56;
const PER_KEY = 24;
/** Outside a string. A long integer is a string of its own before it is a bigint, and again in the answer. */
const PER_DIGIT = 16;
/** V8 makes a hidden class for each sequence of keys that it has not seen. The objects of a real list share theirs. */
const PER_NEW_SHAPE = 512;
/** A key such as "34" is an array index, for which V8 gives the object an array. */
const PER_INDEX_KEY = 768;

const QUOTE = '"'.charCodeAt(0);
const BACKSLASH = "\\".charCodeAt(0);
const OPEN_OBJECT = "{".charCodeAt(0);
const CLOSE_OBJECT = "}".charCodeAt(0);
const OPEN_ARRAY = "[".charCodeAt(0);
const COMMA = ",".charCodeAt(0);
const COLON = ":".charCodeAt(0);
const ZERO = "0".charCodeAt(0);
const NINE = "9".charCodeAt(0);

const FNV_PRIME = 16_777_619;

/** Estimates the memory that a JSON body needs, chunk by chunk and without parsing it. */
export class BodyCost {
  readonly #weight: number;
  #text = 0;
  #structure = 0;
  #place: "outside" | "string-start" | "string" | "escape" = "outside";

  /** A shape is a hash of an object's keys so far. This is that of no keys, which a sender must not know. */
  readonly #emptyShape = randomInt(2 ** 30);
  readonly #seenShapes = new Set<number>();
  /** Of the objects that are open, the innermost last. */
  readonly #openShapes: number[] = [];
  /** What the last string would be and make, if a colon shows it to be a key. */
  readonly #key = { shape: 0, mayBeIndex: false };

  /** `weight` multiplies the cost of the structure, for a hook that makes more copies of it. */
  constructor(weight = 1) {
    this.#weight = weight;
  }

  /** Returns the cost of all chunks so far. */
  add(chunk: Buffer): number {
    this.#text += PER_CHUNK + chunk.length * PER_BYTE;
    for (let index = 0; index < chunk.length; index++) {
      const byte = chunk[index] as number;
      if (this.#place === "outside") this.#takeOutside(byte);
      else this.#takeInString(byte);
    }
    return this.#text + this.#structure * this.#weight;
  }

  #takeOutside(byte: number): void {
    if (byte === QUOTE) this.#place = "string-start";
    else if (byte === COLON) this.#takeKey();
    else if (byte === COMMA) this.#structure += PER_ITEM;
    else if (byte >= ZERO && byte <= NINE) this.#text += PER_DIGIT;
    else if (byte === CLOSE_OBJECT) this.#openShapes.pop();
    else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) {
      this.#structure += PER_OBJECT_OR_ARRAY;
      if (byte === OPEN_OBJECT) this.#openShapes.push(this.#emptyShape);
    }
  }

  #takeInString(byte: number): void {
    const key = this.#key;
    if (this.#place === "string-start") {
      key.shape = this.#openShapes.at(-1) ?? this.#emptyShape;
      // A digit can be written as an escape.
      key.mayBeIndex = (byte >= ZERO && byte <= NINE) || byte === BACKSLASH;
    }
    key.shape = Math.imul(key.shape ^ byte, FNV_PRIME);
    if (this.#place === "escape") this.#place = "string";
    else if (byte === QUOTE) this.#place = "outside";
    else this.#place = byte === BACKSLASH ? "escape" : "string";
  }

  #takeKey(): void {
    const { shape, mayBeIndex } = this.#key;
    this.#structure +=
      (mayBeIndex ? PER_INDEX_KEY : PER_KEY) + (this.#seenShapes.has(shape) ? 0 : PER_NEW_SHAPE);
    this.#seenShapes.add(shape);
    this.#openShapes.splice(-1, 1, shape);
  }
}
