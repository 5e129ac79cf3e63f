// The `fieldsV1` of `managedFields`: a tree whose keys are steps into an object.
import { fromJson, toJson } from "../../../input/json.js";
import { isRecord } from "../../../input/validation.js";

/** `f:NAME` is a field, `k:{…}` the item of a list that has these keys, and `v:…` the item that has this value. */
export type Step = string;

/** An empty set stands for the value that it is reached by. In any other, the step "." does. */
export interface FieldSet {
  readonly [step: Step]: FieldSet;
}

const SELF = ".";
/** An entry may leave out a key that has a default. */
const KEY_DEFAULTS: Readonly<Record<string, unknown>> = { protocol: "TCP" };

export const isLeaf = (set: FieldSet): boolean => Object.keys(set).length === 0;

export const stepsOf = (set: FieldSet | undefined): Step[] =>
  Object.keys(set ?? {}).filter((step) => step !== SELF);

export function union(sets: readonly (FieldSet | undefined)[]): FieldSet {
  const steps = new Set(sets.flatMap((set) => Object.keys(set ?? {})));
  return Object.fromEntries([...steps].map((step) => [step, union(sets.map((set) => set?.[step]))]));
}

/** The members of a set that a value has. */
export function within(set: FieldSet, value: unknown): FieldSet | undefined {
  return mapMembers(set, (inner, step) => {
    const part = valueAt(value, [step]);
    if (part === undefined) return undefined;
    return isLeaf(inner) ? inner : within(inner, part);
  });
}

export function without(set: FieldSet, taken: FieldSet | undefined): FieldSet | undefined {
  return mapMembers(taken?.[SELF] ? withoutSelf(set) : set, (inner, step) => {
    if (!taken?.[step]) return inner;
    return isLeaf(inner) ? undefined : without(inner, taken[step]);
  });
}

function withoutSelf({ [SELF]: _, ...rest }: FieldSet): FieldSet {
  return rest;
}

/** Nothing if no member is left, as an empty set would stand for the whole value. */
function mapMembers(
  set: FieldSet,
  map: (inner: FieldSet, step: Step) => FieldSet | undefined,
): FieldSet | undefined {
  const members = stepsOf(set).flatMap((step) => {
    const inner = map(set[step] as FieldSet, step);
    return inner ? [[step, inner] as const] : [];
  });
  return members.length > 0
    ? { ...(set[SELF] && { [SELF]: {} }), ...Object.fromEntries(members) }
    : undefined;
}

export function valueAt(root: unknown, path: readonly Step[]): unknown {
  let value = root;
  for (const step of path) {
    const name = step.slice(2);
    if (step.startsWith("f:"))
      value = isRecord(value) && Object.hasOwn(value, name) ? value[name] : undefined;
    else value = Array.isArray(value) ? value.find((item) => leadsTo(step, item)) : undefined;
  }
  return value;
}

/** The step to an item of a list, given the steps that are known to lead to some of its items. */
export function stepTo(item: unknown, known: readonly [Step, ...Step[]]): Step {
  const found = known.find((step) => leadsTo(step, item));
  if (found) return found;
  if (known[0].startsWith("v:") || !isRecord(item)) return `v:${toJson(item)}`;
  const keys = Object.keys(operandOf(known[0]) as object).map((key) => [key, item[key] ?? KEY_DEFAULTS[key]]);
  return `k:${toJson(Object.fromEntries(keys))}`;
}

function leadsTo(step: Step, item: unknown): boolean {
  const operand = operandOf(step);
  if (step.startsWith("v:")) return toJson(operand) === toJson(item);
  // A key that is left out and has no default that we know may have one in a CRD.
  return (
    isRecord(item) &&
    Object.entries(operand as object).every(
      ([key, value]) => (item[key] ?? KEY_DEFAULTS[key] ?? value) === value,
    )
  );
}

function operandOf(step: Step): unknown {
  return (fromJson(`[${step.slice(2)}]`) as unknown[])[0];
}

/** A path as in `spec.ports[].nodePort`. It has no key of an item, which is a value and may be secret. */
export function nameOf(path: readonly Step[]): string {
  return path
    .map((step) => (step.startsWith("f:") ? `.${step.slice(2)}` : "[]"))
    .join("")
    .slice(1);
}
