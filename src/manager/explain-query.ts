import type { ExplainQuery } from "../definitions/explanation.js";
import { type Check, fields, InputError, isRecord, must, text } from "../input/validation.js";
import { type KeyLike, keyOf } from "../kube/objects.js";
import type { Row } from "../supervisor/board.js";
import { unknownName } from "./items.js";

const nameLike = must(
  "a name of at most 253 characters, with no slash or space",
  (value) => typeof value === "string" && /^[^/\s\p{Cc}]{1,253}$/u.test(value),
);

const checkQuery = fields({
  name: must(
    "a name of at most 1,024 characters, with no slash. Give a namespace apart",
    // Those of roles, for one, may hold almost anything.
    (value) => typeof value === "string" && /^[^/]{1,1024}$/.test(value),
  ),
  namespace: nameLike,
  controller: nameLike,
  instance: nameLike,
  cluster: text,
} satisfies Record<keyof ExplainQuery, Check>);

/** What the argument of `explain` asks for. A mistyped name is refused, or it would read as "nothing is wrong". */
export function checkedQuery(
  key: unknown,
  controllers: readonly string[],
  rows: readonly Row[],
): ExplainQuery {
  const query = (isRecord(key) && isRecord(key.metadata) ? keyOf(key as KeyLike) : key) as ExplainQuery;
  checkQuery(query, "explain:");
  const known = [
    ["controller", controllers],
    ["instance", rows.flatMap(({ id }) => id.instance ?? [])],
    ["cluster", [...rows.flatMap(({ id }) => id.cluster ?? []), "host"]],
  ] as const;
  for (const [field, names] of known) {
    const name = query[field];
    if (name !== undefined && !names.includes(name))
      throw new InputError(`${field}: ${unknownName(name, [...new Set(names)])}`);
  }
  return query;
}
