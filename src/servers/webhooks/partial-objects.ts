// During a server-side apply, the API server converts objects from which it has taken some managers' fields, and
// to which it has added no defaults. From the fields of the result it learns which ones are still wanted: a field
// that the result lacks may be removed from the stored object, and one that it has will stay. So `up` and `down`
// get what their types promise, and what they make of our additions is taken out of the result again.
import { isDeepStrictEqual } from "node:util";
import type { Node } from "../../definitions/crd/structural/node.js";
import { entryOf, filled } from "../../definitions/crd/structural/storing.js";
import { isRecord } from "../../input/validation.js";
import type { UntypedObject } from "../../kube/objects.js";

/** Most processes never need the generator behind them. */
const loadPlaceholders = () => import("../../definitions/crd/structural/placeholders.js");

/** A conversion of whole objects, with the schemas of its two ends. */
export interface Conversion {
  readonly from: Node;
  readonly to: Node;
  convert(object: UntypedObject): Promise<UntypedObject>;
}

/** Converts an object that may lack its spec, required fields or defaults. */
export async function convertPartial(object: UntypedObject, conversion: Conversion): Promise<UntypedObject> {
  if (isRecord(object.spec)) return withoutDefaults(object, conversion);
  if (!isRecord(object.status)) return object;
  const { status } = await withoutDefaults({ ...object, spec: {} }, conversion).catch(() => object);
  return { ...object, status };
}

/** If a default stayed in the result, a field that its manager no longer applies would keep its old value. */
async function withoutDefaults(object: UntypedObject, conversion: Conversion): Promise<UntypedObject> {
  const added: unknown[] = [];
  const defaulted = filled(object, conversion.from, (field) => {
    if ("default" in field) added.push(field.default);
    return field.default;
  });
  const result = await withoutRequired(defaulted, conversion);
  if (added.length === 0) return result;
  const { placeholder } = await loadPlaceholders();
  const varied = filled(object, conversion.from, (field) =>
    "default" in field
      ? [placeholder(field, 0), placeholder(field, 1)].find((each) => !isDeepStrictEqual(each, field.default))
      : undefined,
  );
  const other = await withoutRequired(varied, conversion).catch(() => result);
  return withoutAdded(result, other, conversion.to, added);
}

/**
 * Leaves out each default that differs in `other`, which was made with other values than those `added`. What was made
 * from a default and from a given field together stays.
 */
function withoutAdded<T>(value: T, other: unknown, node: Node | undefined, added: readonly unknown[]): T {
  if (!haveSameShape(value, other)) return value;
  if (Array.isArray(value))
    return value.map((item, index) => withoutAdded(item, Object(other)[index], node?.items, added)) as T;
  const entries = Object.entries(value as object).flatMap(([name, each]) => {
    const [twin, field] = [Object(other)[name], entryOf(node, name)];
    if (isDeepStrictEqual(each, twin)) return [[name, each]];
    const isDefault = [field?.default, ...added].some((value) => isDeepStrictEqual(value, each));
    return isDefault ? [] : [[name, withoutAdded(each, twin, field, added)]];
  });
  return Object.fromEntries(entries);
}

/** Most conversions only copy a field, and do not mind that it is missing. One that throws gets placeholders. */
async function withoutRequired(object: UntypedObject, { from, convert }: Conversion): Promise<UntypedObject> {
  try {
    return await convert(object);
  } catch (error) {
    const { completed, VARIANTS } = await loadPlaceholders();
    const first = completed(object, from, 0);
    if (isDeepStrictEqual(first, object)) throw error;
    const variants = Array.from({ length: VARIANTS }, (_, each) =>
      each ? completed(object, from, each) : first,
    );
    // A CEL rule may forbid some of the variants, so that the function need not take them.
    const tries = await Promise.allSettled(variants.map(convert));
    const results = tries.filter((each) => each.status === "fulfilled").map(({ value }) => value);
    if (results.length < 2) throw error;
    // An annotation may hold given fields too.
    return { ...(agreedBy(results) as UntypedObject), metadata: (results[0] as UntypedObject).metadata };
  }
}

/**
 * What did not come from the placeholders of any result. Some results may lack a given field, as a placeholder
 * can decide on a branch, so two that have it and agree are enough.
 */
function agreedBy(results: readonly unknown[]): unknown {
  const values = results.filter((each) => each !== undefined);
  const [first] = values;
  if (values.length < 2) return undefined;
  if (values.every((each) => isDeepStrictEqual(each, first))) return first;
  if (!values.every((each) => haveSameShape(each, first))) return undefined;
  const at = (key: string | number): unknown => agreedBy(values.map((each) => Object(each)[key]));
  if (Array.isArray(first)) {
    const items = first.map((_, index) => at(index));
    return items.includes(undefined) ? undefined : items;
  }
  const names = new Set(values.flatMap((each) => Object.keys(each as object)));
  const entries = [...names].map((name) => [name, at(name)]).filter(([, each]) => each !== undefined);
  return entries.length > 0 || values.length === results.length ? Object.fromEntries(entries) : undefined;
}

function haveSameShape(a: unknown, b: unknown): boolean {
  return Array.isArray(a) ? Array.isArray(b) && a.length === b.length : isRecord(a) && isRecord(b);
}
