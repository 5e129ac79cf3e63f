import { inOrder } from "./keywords.js";
import { below, fieldOf, INT_OR_STRING, isEmpty, type Node, omit, type Place, pick, refuse } from "./node.js";
import { agree, checksOf, isOfShape } from "./value-checks.js";

type Keyword = "anyOf" | "oneOf";

/** One node for a union of structural ones. A choice that is `strict` refuses the fields of the others. */
export function union(
  choices: readonly Node[],
  keyword: Keyword,
  at: Place,
  strict: readonly boolean[] = [],
): Node {
  if (choices.length === 1) return choices[0] as Node;
  const anything = choices.find((choice) => !choice.type && !choice[INT_OR_STRING]);
  if (anything) return anything;
  const types = [...new Set(choices.map(({ type }) => type ?? "int-or-string"))].sort().join(" or ");
  if (types === "integer or string") return intOrString(choices, keyword, at);
  if (types === "integer or number") return union(choices.map(asNumber), keyword, at);
  if (types.includes(" or ")) {
    const remedy =
      types === "number or string"
        ? 'Make the number an integer, and write a fraction as a string, as in "0.5".'
        : "Choose one, give each a field of its own, or make it unknown, which stores any JSON.";
    refuse(
      at,
      `a field of a CRD has one type, or is an integer or a string, but this is ${types}. ${remedy}`,
    );
  }
  const shared = sharedBy(choices, at);
  const checks = choices.map((choice, index) => {
    const foreign = strict[index]
      ? Object.keys(shared.properties ?? {}).filter((name) => !fieldOf(choice, name))
      : [];
    const own = checksOf(choice, shared);
    if (foreign.length === 0) return own;
    return {
      ...own,
      not: { anyOf: [...foreign.map((name) => ({ required: [name] })), ...(own.not ? [own.not] : [])] },
    };
  });
  const isSettled = shared.enum && checks.every((check) => isEmpty(omit(check, ["enum"])));
  return isSettled || (keyword === "anyOf" && checks.some(isEmpty))
    ? shared
    : { ...shared, [keyword]: checks };
}

function asNumber(node: Node): Node {
  return node.type === "integer" ? { multipleOf: 1, ...node, type: "number" } : node;
}

/** A node that has room for every choice, and checks what all of them check. */
function sharedBy(choices: readonly Node[], at: Place): Node {
  const first = choices[0] as Node;
  if (choices.length === 1) return first;
  const isCommon = (keyword: string): boolean => choices.every((choice) => agree(choice, first, keyword));
  const disputed = choices.flatMap(Object.keys).find((keyword) => isOfShape(keyword) && !isCommon(keyword));
  if (disputed)
    refuse(
      at,
      `the choices of a union differ in "${disputed}" here, and a CRD can say that only once. Make them agree, or give each a field of its own.`,
    );
  const names = new Set(choices.flatMap(({ properties }) => Object.keys(properties ?? {})));
  const fields = [...names].map((name) => {
    const having = choices.map((choice) => fieldOf(choice, name)).filter((field) => field !== undefined);
    const place = below(at, `.${name}`);
    if (having.length < choices.length && having.some((field) => "default" in field)) {
      refuse(
        place,
        "the API server would give this default to every choice of the union. Make the field optional, or move it into an object that only its choice has.",
      );
    }
    return [name, sharedBy(having, place)];
  });
  const required = first.required?.filter((name) =>
    choices.every((choice) => choice.required?.includes(name)),
  );
  return inOrder({
    ...pick(
      first,
      Object.keys(first).filter((keyword) => !["anyOf", "oneOf"].includes(keyword) && isCommon(keyword)),
    ),
    enum: choices.every((choice) => choice.enum)
      ? [...new Set(choices.flatMap((choice) => choice.enum))]
      : undefined,
    required: required?.length ? required : undefined,
    properties: names.size > 0 ? Object.fromEntries(fields) : undefined,
    items:
      first.items &&
      sharedBy(
        choices.map(({ items }) => items as Node),
        below(at, "[*]"),
      ),
  });
}

function intOrString(choices: readonly Node[], keyword: Keyword, at: Place): Node {
  const checksFor = (wanted: string): Node =>
    checksOf(
      union(
        choices.filter(({ type }) => type === wanted),
        keyword,
        at,
      ),
      {},
    );
  const [integer, string] = [checksFor("integer"), checksFor("string")];
  const shape = {
    [INT_OR_STRING]: true,
    ...(choices.some(({ nullable }) => nullable) && { nullable: true }),
  };
  // A bound or a pattern passes a value of the other type, so these can stand side by side.
  if (
    [integer, string].every((checks) =>
      isEmpty(pick(checks, ["enum", "format", "allOf", "anyOf", "oneOf", "not"])),
    )
  )
    return { ...shape, ...integer, ...string, anyOf: [{ type: "integer" }, { type: "string" }] };
  // A choice cannot name its type, so it rules out the other with a range that is empty.
  const noString = { minLength: 1, maxLength: 0 };
  const noNumber = { minimum: 1, maximum: 0 };
  return {
    ...shape,
    anyOf: [
      { ...integer, ...(!integer.enum && noString) },
      { ...string, ...(!string.enum && noNumber) },
    ],
  };
}
