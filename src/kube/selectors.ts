import { InputError } from "../input/validation.js";

/** A label selector as Kubernetes objects carry it. */
export interface LabelSelector {
  readonly matchLabels?: Readonly<Record<string, string>>;
  readonly matchExpressions?: readonly {
    readonly key: string;
    readonly operator: string;
    readonly values?: readonly string[];
  }[];
}

/** Labels to select by: `"app=web,!canary"`, `{ app: "web" }`, or a {@link LabelSelector}. */
export type Labels = string | Readonly<Record<string, string>> | LabelSelector;

const OPERATORS = ["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"] as const;

export interface LabelRequirement {
  key: string;
  operator: (typeof OPERATORS)[number];
  values: readonly string[];
}

const NAME = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?";
const PART = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const QUALIFIED_NAME = new RegExp(`^((?=[^/]{1,253}/)${PART}(\\.${PART})*/)?${NAME}$`);
const LABEL_VALUE = new RegExp(`^(${NAME})?$`);
const TERM = /^(!?)\s*([^\s!=<>(),]+)(?:\s*(==|!=|=|<|>)\s*(\S*)|\s+(in|notin)\s*\(([^()]*)\))?$/;
const SPELLINGS = { "=": "In", "==": "In", in: "In", "!=": "NotIn", notin: "NotIn", ">": "Gt", "<": "Lt" };

/** Whether `name` is valid as a label's key or as a finalizer. */
export function isQualifiedName(name: string): boolean {
  return QUALIFIED_NAME.test(name);
}

export function parseLabelSelector(selector: string): LabelRequirement[] {
  if (selector.trim() === "") return [];
  // A comma inside parentheses separates values, not terms.
  return selector.split(/,(?![^(]*\))/).map((term) => {
    const [, negated, key, symbol, value, word, values] = TERM.exec(term.trim()) ?? [];
    const spelling = (symbol ?? word) as keyof typeof SPELLINGS | undefined;
    if (!key || (negated && spelling)) {
      throw new InputError(
        `${JSON.stringify(term.trim())} is not a label selector. Write key, !key, key=value, key!=value or key in (a,b).`,
      );
    }
    if (!spelling) return checked(key, negated ? "DoesNotExist" : "Exists", []);
    return checked(key, SPELLINGS[spelling], values?.split(",").map((each) => each.trim()) ?? [value ?? ""]);
  });
}

/** Checking every part is what keeps a value such as `a,b=c` from adding a term to the selector. */
function checked(key: string, operator: string, values: readonly string[]): LabelRequirement {
  const known = OPERATORS.find((each) => each === operator);
  if (!known) throw new InputError(`${JSON.stringify(operator)} is not one of ${OPERATORS.join(", ")}`);
  if (!isQualifiedName(key)) throw new InputError(`${JSON.stringify(key)} is not a valid label key`);
  for (const value of values) {
    if (typeof value !== "string" || !LABEL_VALUE.test(value)) {
      throw new InputError(`${JSON.stringify(value)} is not a valid value for the label "${key}"`);
    }
  }
  const takesValues = known !== "Exists" && known !== "DoesNotExist";
  if (takesValues !== values.length > 0) {
    throw new InputError(
      `${known} on the label "${key}" ${takesValues ? "needs a value" : "takes no values"}`,
    );
  }
  if ((known === "Gt" || known === "Lt") && !/^\d+$/.test(values.join())) {
    throw new InputError(`the label "${key}" can only be compared with one whole number`);
  }
  return { key, operator: known, values };
}

export function labelRequirements(labels: Labels): LabelRequirement[] {
  if (typeof labels === "string") return parseLabelSelector(labels);
  const structured = typeof labels.matchLabels === "object" || typeof labels.matchExpressions === "object";
  const { matchLabels, matchExpressions } = (structured ? labels : { matchLabels: labels }) as LabelSelector;
  return [
    ...Object.entries(matchLabels ?? {}).map(([key, value]) => checked(key, "In", [value])),
    ...(matchExpressions ?? []).map(({ key, operator, values }) => checked(key, operator, values ?? [])),
  ];
}

export function formatLabelSelector(requirements: readonly LabelRequirement[]): string {
  const terms = requirements.map(({ key, operator, values }) => {
    const one = values.length === 1;
    return {
      In: one ? `${key}=${values}` : `${key} in (${values})`,
      NotIn: one ? `${key}!=${values}` : `${key} notin (${values})`,
      Exists: key,
      DoesNotExist: `!${key}`,
      Gt: `${key}>${values}`,
      Lt: `${key}<${values}`,
    }[operator];
  });
  return terms.join(",");
}

export function matchesLabels(
  requirements: readonly LabelRequirement[],
  labels: Readonly<Record<string, string>> = {},
): boolean {
  return requirements.every(({ key, operator, values }) => {
    const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
    if (value === undefined) return operator === "NotIn" || operator === "DoesNotExist";
    if (operator === "In" || operator === "NotIn") return values.includes(value) === (operator === "In");
    if (operator === "Exists" || operator === "DoesNotExist") return operator === "Exists";
    if (!/^\d+$/.test(value)) return false;
    return operator === "Gt" ? Number(value) > Number(values[0]) : Number(value) < Number(values[0]);
  });
}

/** Whether some labels would meet all of these requirements. */
export function canAllHold(requirements: readonly LabelRequirement[]): boolean {
  return requirements.every(({ key }) => {
    const onKey = requirements.filter((each) => each.key === key);
    const named = onKey.flatMap(({ values }) => values);
    // These stand for every value that is not named: the next number, and a text that no selector can hold.
    const unnamed = [...named.map((value) => String(Number(value) + 1)), "0", "?"];
    return (
      matchesLabels(onKey) || [...named, ...unnamed].some((value) => matchesLabels(onKey, { [key]: value }))
    );
  });
}

/** Splits a field selector into its terms. Only the server knows which fields a kind offers. */
export function parseFieldSelector(selector: string): string[] {
  const terms = selector.match(/(?:\\.|[^,])+/g) ?? [];
  const wrong = terms.find((term) => !/^\s*[^\s=!]+(==|!=|=)(\\[\\,=]|[^\\=])*$/.test(term));
  if (wrong === undefined) return terms;
  throw new InputError(
    `${JSON.stringify(wrong)} is not a field selector. Write field=value or field!=value.`,
  );
}

/** Takes each field for a path, as the server does with nearly all. A missing one counts as empty, 0 or false. */
export function matchesFields(selector: string, object: object): boolean {
  return parseFieldSelector(selector).every((term) => {
    const [, field = "", operator, escaped = ""] = /^\s*([^=!]+)(==|!=|=)(.*)$/s.exec(term) ?? [];
    const wanted = escaped.replace(/\\(.)/g, "$1");
    const [actual] = valuesAt(object, field.split("."));
    const isEqual = actual === undefined ? ["", "0", "false"].includes(wanted) : actual === wanted;
    return isEqual === (operator !== "!=");
  });
}

/** The strings, numbers and booleans at a path, as text. A list on the way stands for each of its items. */
export function valuesAt(value: unknown, path: readonly string[], depth = 0): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => valuesAt(item, path, depth));
  if (value === null || value === undefined) return [];
  const step = path[depth];
  if (typeof value !== "object") return step === undefined ? [String(value)] : [];
  return step !== undefined && Object.hasOwn(value, step)
    ? valuesAt(Reflect.get(value, step), path, depth + 1)
    : [];
}

/** The field selector for one object's name. */
export function selectName(name: string): string {
  return `metadata.name=${name.replace(/[\\,=]/g, "\\$&")}`;
}

/** A selector that holds when all of these do. */
export function allOf(...selectors: readonly (string | undefined)[]): string {
  return selectors.filter((selector) => selector?.trim()).join(",");
}
