import { withoutUndefined } from "../../../input/without-undefined.js";
import { EXCLUSIVE, type Node, type Place, pick, refuse } from "./node.js";
import { goPattern } from "./patterns.js";

/** The formats that the API server checks. It passes over any other without a word. */
const FORMATS = (
  "bsonobjectid uri email hostname ipv4 ipv6 cidr mac uuid uuid3 uuid4 uuid5 isbn isbn10 isbn13 creditcard ssn " +
  "hexcolor rgbcolor byte password date duration date-time datetime k8s-short-name k8s-long-name"
).split(" ");

/** Beside a library's pattern, any other format might refuse what the library accepts. */
const WIDE_FORMATS = ["email", "uuid"];

/** The API server's `uri` accepts a bare path, and no library's does. */
const HAS_SCHEME = "^[A-Za-z][A-Za-z0-9+.-]*:";

export function stringOf(node: Node, at: Place): Node {
  const given = [node, ...(node.allOf ?? [])].flatMap(({ pattern }) => pattern ?? []);
  const format = formatOf(node, given.length > 0, at);
  const sources = at.vendor && node.format === "uri" ? [...given, HAS_SCHEME] : given;
  const [pattern, ...further] = new Set(sources.map((source) => goPattern(source, at)));
  const allOf = further.length > 0 ? further.map((each) => ({ pattern: each })) : undefined;
  return withoutUndefined({ ...pick(node, ["minLength", "maxLength"]), format, pattern, allOf });
}

function formatOf(node: Node, hasPattern: boolean, at: Place): string | undefined {
  const {
    format = node.contentEncoding === "base64" ? "byte" : (node.contentEncoding as string | undefined),
  } = node;
  if (format === undefined) return undefined;
  if (hasPattern && at.vendor && format !== "uri") {
    const isRfc3339 = at.vendor === "zod" && ["date", "date-time"].includes(format);
    return isRfc3339 || WIDE_FORMATS.includes(format) ? format : undefined;
  }
  if (FORMATS.includes(format)) return format;
  if (hasPattern) return undefined;
  return refuse(
    at,
    `the API server does not check the format ${JSON.stringify(format)}. Write a pattern instead.`,
  );
}

/**
 * The API server cuts the fraction off a bound or a factor before it compares a whole number with it, and off a
 * value before it looks for it among the whole numbers of an enum.
 */
export function numberOf(node: Node, at: Place): Node {
  const factors = [node, ...(node.allOf ?? [])].flatMap(({ multipleOf }) => multipleOf ?? []);
  if (!factors.every(Number.isInteger))
    refuse(
      at,
      "the API server checks multiples of whole numbers alone. Count in a smaller unit, such as cents.",
    );
  if (node.format && !["int32", "int64", "float", "double"].includes(node.format))
    refuse(
      at,
      `the API server does not check the format ${JSON.stringify(node.format)}. Write bounds instead.`,
    );
  const type = node.enum?.every(Number.isInteger) ? "integer" : node.type;
  const [multipleOf, ...further] = factors;
  const [lower, upper] = [
    boundOf({ ...node, type }, "minimum", 1),
    boundOf({ ...node, type }, "maximum", -1),
  ];
  const allOf = [
    ...further.map((each) => ({ multipleOf: each })),
    ...(lower.allOf ?? []),
    ...(upper.allOf ?? []),
    ...(type === "number" && node.enum
      ? [{ anyOf: node.enum.map((each) => ({ minimum: each, maximum: each })) }]
      : []),
  ];
  return withoutUndefined({
    type,
    format: node.format,
    ...lower,
    ...upper,
    multipleOf,
    allOf: allOf.length > 0 ? allOf : undefined,
  });
}

/** The largest one that a number holds exactly. */
const LARGEST_INT64 = 2 ** 63 - 1024;
const LARGEST_FLOAT = (2 - 2 ** -23) * 2 ** 127;

/** From Kubernetes 1.36 on, every value of a field is refused if a bound does not fit its format. */
const FORMAT_ENDS: Readonly<Record<string, { minimum: number; maximum: number }>> = {
  "integer int32": { minimum: -(2 ** 31), maximum: 2 ** 31 - 1 },
  "number float": { minimum: -LARGEST_FLOAT, maximum: LARGEST_FLOAT },
};

/** In a CRD, "exclusive" is a flag on the bound. `inward` is the sign of a step into the range. */
function boundOf(node: Node, keyword: "minimum" | "maximum", inward: 1 | -1): Node {
  const flag = EXCLUSIVE[keyword] as string;
  const [inclusive, exclusive] = [node[keyword], node[flag]] as [
    number | undefined,
    number | boolean | undefined,
  ];
  const isTighter = typeof exclusive === "number" && !(Number(inclusive) * inward > exclusive * inward);
  const bound = isTighter ? exclusive : inclusive;
  if (bound === undefined || Math.abs(bound) === Number.MAX_VALUE) return {};
  const isExclusive = isTighter || exclusive === true;
  const end = FORMAT_ENDS[`${node.type} ${node.format}`]?.[keyword];
  if (end !== undefined && bound * inward < end * inward)
    return boundOf({ ...node, [keyword]: end, [flag]: undefined }, keyword, inward);
  const plain = { [keyword]: bound, ...(isExclusive && { [flag]: true }) };
  // To compare a whole number with such a bound, the API server makes an int64 of the bound, which overflows.
  if (-bound * inward > LARGEST_INT64) {
    const wholeNumbers = { [keyword]: -inward * LARGEST_INT64 };
    return node.type === "integer" ? {} : { allOf: [{ anyOf: [plain, wholeNumbers] }] };
  }
  if (bound * inward > LARGEST_INT64) return { ...plain, allOf: [{ [keyword]: inward * LARGEST_INT64 }] };
  if (Number.isInteger(bound)) return plain;
  if (node.type === "integer") return { [keyword]: Math.ceil(bound * inward) * inward + 0 };
  // Only the whole number that the bound is cut to can be misjudged.
  const cut = { [keyword]: Math.trunc(bound) + 0 };
  const isCutInRange = bound * inward < 0;
  if (isCutInRange) return isExclusive ? { [keyword]: bound, allOf: [{ anyOf: [plain, cut] }] } : plain;
  return isExclusive ? plain : { ...plain, allOf: [{ ...cut, [flag]: true }] };
}
