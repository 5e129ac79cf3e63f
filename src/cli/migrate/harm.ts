// Which changes of a schema concern one stored object.
import { isDeepStrictEqual } from "node:util";
import {
  EMBEDDED,
  fieldOf,
  LIST_KEYS,
  LIST_TYPE,
  type Node,
  OPEN,
  omit,
  RULES,
} from "../../definitions/crd/structural/node.js";
import { flawOf } from "../../definitions/crd/structural/values.js";
import { isRecord } from "../../input/validation.js";
import { type Change, othersOf } from "../crds/schema-changes.js";

type Effect = Change["effect"];
type Concern = Pick<Change, "effect" | "keyword"> & { readonly field: string };

/** Only the server can try a value on these. So where one has changed, any value may be refused. */
const UNTRIED = [RULES, "format", "allOf", "anyOf", "oneOf", "not", LIST_TYPE, LIST_KEYS, EMBEDDED];
/** What is about the values inside a value, which have paths of their own. */
const INNER = ["properties", "additionalProperties", "items", "required"];
const ANY_VALUE: Node = { nullable: true };

/** Those of the changes from `old` to `now` that would lose or may refuse something of this object. */
export function harmTo<C extends Concern>(
  object: unknown,
  old: Node,
  now: Node,
  changes: readonly C[],
): Set<C> {
  const hits = new Set<C>();
  function hit(path: string, effect: Effect): void {
    for (const each of changes)
      if (covers(each, path) || (each.field === path && each.effect === effect)) hits.add(each);
  }

  function walk(value: unknown, before: Node, after: Node | undefined, path: string): void {
    if (!changes.some((each) => each.field.startsWith(path) || covers(each, path))) return;
    if (!after || (value === null && !after.nullable)) {
      hit(path, "loses");
      return;
    }
    if (mayRefuse(value, before, after)) hit(path, "refuses");
    if (Array.isArray(value))
      for (const item of value) walk(item, before.items ?? {}, after.items ?? {}, `${path}[*]`);
    if (!isRecord(value)) return;
    if (before[EMBEDDED] && !after[EMBEDDED]) hit(path, "loses");
    for (const name of after.required ?? [])
      if (!Object.hasOwn(value, name)) hit(`${path}.${name}`, "refuses");
    for (const [name, inner] of Object.entries(value)) {
      if (path === "" && ["apiVersion", "kind", "metadata"].includes(name)) continue;
      const isNamed = fieldOf(before, name) ?? fieldOf(after, name);
      const [from, to] = [before, after].map((node) => fieldOf(node, name) ?? othersOf(node));
      if (isNamed || to) walk(inner, from ?? {}, to, `${path}.${isNamed ? name : "*"}`);
      else hit(path, "loses");
    }
  }

  walk(object, old, now, "");
  return hits;
}

/** A change of type stands for all that the new schema does to the value, and to the values inside it. */
function covers({ keyword, field }: Concern, path: string): boolean {
  return keyword === "type" && (path === field || [".", "["].some((step) => path.startsWith(field + step)));
}

function mayRefuse(value: unknown, before: Node, after: Node): boolean {
  if (value === null) return false;
  if (UNTRIED.some((keyword) => keyword in after && !isDeepStrictEqual(before[keyword], after[keyword])))
    return true;
  const own = { ...omit(after, [...INNER, OPEN]), additionalProperties: ANY_VALUE, items: ANY_VALUE };
  return flawOf(typeof value === "bigint" ? Number(value) : value, own) !== undefined;
}
