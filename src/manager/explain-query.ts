import type { ExplainQuery } from "../definitions/explanation.js";
import { type Check, fields, InputError, isRecord, matching, text } from "../input/validation.js";
import { type KeyLike, keyOf } from "../kube/objects.js";
import type { Row } from "../supervisor/board.js";
import { unknownName } from "./items.js";

const nameLike = matching(
  "a name of at most 253 characters, with no slash or space",
  /^[^/\s\p{Cc}]{1,253}$/u,
);

const checkQuery = fields({
  name: matching(
    "a name of at most 1,024 characters, with no slash. Give a namespace apart",
    // Those of roles, for one, may hold almost anything.
    /^[^/]{1,1024}$/,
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
