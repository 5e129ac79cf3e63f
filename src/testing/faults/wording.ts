import { toJson } from "../../input/json.js";
import { clip } from "../../input/text.js";
import { OUTSIDE, type Outcome } from "./outcome.js";

/** A place in an outcome: a kind, an object's key and its fields, or `outside` and its fields. */
export type Path = readonly string[];

const VALUE_BYTES = 200;
/** A shorter value, such as a port, stands in many texts by chance. */
const SHORTEST_HIDDEN = 6;

/** The forms in which a value of these Secrets can stand in the JSON of something else, the longest first. */
export function secretsIn(outcomes: readonly Outcome[]): string[] {
  return outcomes
    .flatMap(({ Secret }) => Object.values(Secret ?? {}) as ({ data?: Record<string, string> } | undefined)[])
    .flatMap((secret) => Object.values(secret?.data ?? {}))
    .filter((value) => value.length >= SHORTEST_HIDDEN)
    .flatMap((value) => [toJson(value).slice(1, -1), Buffer.from(value).toString("base64")])
    .sort((a, b) => b.length - a.length);
}

/** As in `is 2, and should be 1`. */
export function contrast(expected: unknown, actual: unknown, path: Path, secrets: readonly string[]): string {
  const [kind, ...rest] = path;
  const isObject = kind !== OUTSIDE && rest.length < 2;
  // `kubectl apply` copies a Secret's values into an annotation.
  const isPublic = kind !== "Secret" || (rest[1] === "metadata" && rest[2] !== "annotations");
  const showsValues = !isObject && isPublic;
  const hide = (text: string, secret: string): string => text.replaceAll(secret, "<a Secret's value>");
  const show = (value: unknown): string => clip(secrets.reduce(hide, toJson(value)), VALUE_BYTES);
  const names = (objects: unknown): string =>
    isObject && rest.length === 0 ? `: ${Object.keys(objects as object).join(", ")}` : "";
  if (actual === undefined)
    return showsValues ? `is missing, and should be ${show(expected)}` : `is missing${names(expected)}`;
  if (expected === undefined)
    return showsValues ? `is ${show(actual)}, and should not exist` : `should not exist${names(actual)}`;
  return showsValues ? `is ${show(actual)}, and should be ${show(expected)}` : "has another value";
}

/** As in `status.id of Bucket NAMESPACE/a`, or `outside.buckets`. */
export function nameOf(path: Path): string {
  const [kind, id, ...fields] = path;
  if (kind === OUTSIDE) return path.join(".");
  const object = id ? `${kind} ${id}` : (kind ?? "the cluster");
  return fields.length > 0 ? `${fields.join(".")} of ${object}` : object;
}
