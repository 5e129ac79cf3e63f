import { type Node, REFUSED } from "../structural/node.js";
import { changesValue, checksNothing, flagsProblem, isNoJson, runsCode } from "./problems.js";

/** What Zod documents for the authors of libraries as `_zod.def`, of a schema or of a check. */
interface Def {
  readonly type?: string;
  readonly check?: string;
  readonly checks?: readonly { readonly _zod: { readonly def: Def } }[];
  readonly coerce?: boolean;
  readonly format?: string;
  readonly pattern?: RegExp;
  readonly values?: readonly unknown[];
  readonly [option: string]: unknown;
}

const JSON_TYPES = (
  "string number boolean null any unknown never object record array tuple union intersection literal enum " +
  "template_literal optional nonoptional nullable default prefault readonly lazy"
).split(" ");

const JSON_CHECKS =
  "less_than greater_than multiple_of number_format min_length max_length length_equals string_format describe meta".split(
    " ",
  );

/** Zod checks more of these than its pattern says. */
const CHECKED_BY_CODE = ["credit_card", "iban", "jwt"];

const HOSTNAME_LENGTH = "(?=.{1,253}\\.?$)";

/** Zod leaves out of its JSON Schema what it cannot say there. These options mark each such place. */
export const zodOptions = {
  unrepresentable: "any",
  override({ zodSchema, jsonSchema }: { zodSchema: { _zod: { def: Def } }; jsonSchema: Node }): void {
    const { def } = zodSchema._zod;
    const checks = (def.checks ?? []).map(({ _zod }) => _zod.def);
    const own =
      def.type === "custom" && checksNothing(def.fn) ? undefined : (typeProblem(def) ?? checkProblem(def));
    const problem = own ?? checks.map(checkProblem).find(Boolean);
    Object.assign(jsonSchema, problem ? { [REFUSED]: problem } : corrections(def, jsonSchema));
  },
};

function typeProblem({ type = "", coerce, values }: Def): string | undefined {
  if (coerce) return changesValue("z.coerce");
  if (type === "pipe" || type === "transform") return changesValue("a transform or pipe");
  if (type === "catch" || type === "success") return changesValue(type);
  if (type === "custom") return runsCode("z.custom's function");
  if (values?.some((value) => typeof value === "bigint")) return isNoJson("bigint");
  return JSON_TYPES.includes(type) || type === "undefined" ? undefined : isNoJson(type);
}

function checkProblem({
  check,
  format = "",
  pattern,
  fn,
  protocol,
  hostname,
  normalize,
}: Def): string | undefined {
  if (check === undefined) return undefined;
  if (check === "overwrite" || normalize) return changesValue("trim, toLowerCase or the like");
  if (!JSON_CHECKS.includes(check)) return runsCode(check === "custom" ? "refine" : `the check "${check}"`);
  if (protocol || hostname)
    return "the API server cannot check a URL's protocol or hostname. Write a pattern, as in z.url().regex(/^https?:/).";
  if (CHECKED_BY_CODE.includes(format) || (fn && !pattern))
    return runsCode(`the check of the format "${format}"`);
  return pattern && flagsProblem(pattern);
}

function corrections({ type }: Def, { format, pattern, maxLength = 253 }: Node): Node {
  if (type === "undefined") return { enum: [] };
  // Zod itself does not go by this pattern, which lacks forms such as ::ffff:10.0.0.1.
  if (format === "ipv6" && pattern?.startsWith("^(([0-9a-fA-F]{1,4}:){7}")) return { pattern: undefined };
  if (!pattern?.includes(HOSTNAME_LENGTH)) return {};
  return { pattern: pattern.replace(HOSTNAME_LENGTH, ""), maxLength: Math.min(Number(maxLength), 253) };
}
