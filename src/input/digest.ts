import { hash } from "node:crypto";
import { toJson } from "./json.js";

/** A short stand-in for values that JSON can carry, so that a key made of them holds no copy of them. */
export function digestOf(...values: readonly unknown[]): string {
  return hash("sha256", toJson(values), "base64");
}
