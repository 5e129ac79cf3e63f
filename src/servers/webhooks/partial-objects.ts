// During a server-side apply, the API server converts objects from which it has taken some managers' fields, and
// to which it has added no defaults. From the fields of the result it learns which ones are still wanted: a field
// that the result lacks may be removed from the stored object, and one that it has will stay. So `up` and `down`
// get what their types promise, and what they make of our additions is taken out of the result again.
import { isDeepStrictEqual } from "node:util";
import type { Node } from "../../definitions/crd/structural/node.js";
import { entryOf, filled } from "../../definitions/crd/structural/storing.js";
import { isRecord } from "../../input/validation.js";
import type { UntypedObject } from "../../kube/objects.js";

/** A function may take a value apart, and a part such as a unit is often the same in two values. */
const VARIANTS = 8;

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
  // What was made from a default and from a given field together must stay.
  const isDefault: IsMadeUp = (value, _, node) =>
    [node?.default, ...added].some((each) => isDeepStrictEqual(each, value));
  return withoutMadeUp(result, other, conversion.to, isDefault);
}

/** Most conversions only copy a field, and do not mind that it is missing. One that throws gets placeholders. */
async function withoutRequired(
  object: UntypedObject,
  { from, to, convert }: Conversion,
): Promise<UntypedObject> {
  try {
    return await convert(object);
  } catch (error) {
    const { placeholder } = await loadPlaceholders();
    const completed = (variant: number): UntypedObject =>
      filled(object, from, (field, isRequired) =>
        isRequired || "default" in field ? placeholder(field, variant) : undefined,
      );
    if (isDeepStrictEqual(completed(0), object)) throw error;
    // A CEL rule may forbid some of the variants, so that the function need not take them.
    const tries = await Promise.allSettled(
      Array.from({ length: VARIANTS }, (_, each) => convert(completed(each))),
    );
    const results = tries.filter((each) => each.status === "fulfilled").map(({ value }) => value);
    if (results.length < 2) throw error;
    // An annotation may hold given fields too.
    return results.reduce((result, other) =>
      withoutMadeUp(result, { ...other, metadata: result.metadata }, to, (a, b) => !haveSameShape(a, b)),
    );
  }
}

type IsMadeUp = (value: unknown, other: unknown, node: Node | undefined) => boolean;

/** Of the fields that differ in `other`, which was made with other additions, leaves out those that `isMadeUp` picks. */
function withoutMadeUp<T>(value: T, other: unknown, node: Node | undefined, isMadeUp: IsMadeUp): T {
  if (!haveSameShape(value, other)) return value;
  if (Array.isArray(value))
    return value.map((item, index) => withoutMadeUp(item, Object(other)[index], node?.items, isMadeUp)) as T;
  const entries = Object.entries(value as object).flatMap(([name, each]) => {
    const [twin, field] = [Object(other)[name], entryOf(node, name)];
    if (isDeepStrictEqual(each, twin)) return [[name, each]];
    return isMadeUp(each, twin, field) ? [] : [[name, withoutMadeUp(each, twin, field, isMadeUp)]];
  });
  return Object.fromEntries(entries);
}

function haveSameShape(a: unknown, b: unknown): boolean {
  return Array.isArray(a) ? Array.isArray(b) && a.length === b.length : isRecord(a) && isRecord(b);
}
