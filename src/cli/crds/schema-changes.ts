import { isDeepStrictEqual } from "node:util";
import type { Rule } from "../../definitions/crd/definition.js";
import {
  alwaysHas,
  EMBEDDED,
  fieldOf,
  INT_OR_STRING,
  LIST_KEYS,
  LIST_TYPE,
  type Node,
  OPEN,
  RULES,
  typesOf,
  within,
} from "../../definitions/crd/structural/node.js";
import { isRecord } from "../../input/validation.js";
import { narrowedValues, shown } from "./narrowed-values.js";

export interface Change {
  /** Such as `.spec.ports[*].name`. */
  readonly path: string;
  readonly text: string;
  /** On what is stored. */
  readonly effect: "loses" | "refuses" | "none";
  /** Set for a change of the type or of the default. */
  readonly keyword?: "type" | "default";
  /** What tells it from another change with the same path and text. */
  readonly facts?: unknown;
}

const ANYTHING: Node = { [OPEN]: true, nullable: true };

/** How one structural schema differs from another, for the values that the old one accepts. In doubt, it refuses. */
export function schemaChanges(old: Node, now: Node, path = ""): Change[] {
  if (isDeepStrictEqual(old, now)) return [];
  const refusal = (text: string): Change => ({ path, text, effect: "refuses" });
  const allowed = typesOf(now);
  if (allowed && !(typesOf(old) ?? ["any"]).every((type) => allowed.includes(type))) {
    const text = `its type changes from ${typeName(old)} to ${typeName(now)}`;
    // Where some values keep their type, the rest of the new schema decides what becomes of them.
    const keepsSome = typesOf(old)?.some((type) => allowed.includes(type)) ?? true;
    return [{ ...refusal(text), keyword: "type", ...(keepsSome && { facts: now }) }];
  }
  const required = (now.required ?? []).filter(
    (name) => !old.required?.includes(name) && fieldOf(now, name)?.default === undefined,
  );
  return [
    ...when(old.nullable && !now.nullable, { path, text: "it can no longer be null", effect: "loses" }),
    ...when(now[EMBEDDED] && !old[EMBEDDED], refusal("it must now have an apiVersion and a kind")),
    ...when(old[EMBEDDED] && !now[EMBEDDED] && !othersOf(now), {
      path,
      text: "it is no longer an embedded resource, whose apiVersion, kind and metadata are kept",
      effect: "loses",
    }),
    ...when(!isDeepStrictEqual(old.default, now.default), {
      path,
      text: `its default changes from ${shown(old.default)} to ${shown(now.default)}`,
      effect: "none",
      keyword: "default",
    }),
    ...[...narrowedValues(old, now), ...addedChecks(old, now)].map(refusal),
    ...(["anyOf", "oneOf"] as const)
      .filter((keyword) => !coversAll(old, now, keyword))
      .map((keyword) => ({
        ...refusal(`its choices (${keyword}) no longer cover all that it accepted`),
        facts: [old.anyOf ?? old.oneOf, now[keyword]],
      })),
    ...required.map((name) => ({ ...refusal("it becomes required"), path: `${path}.${name}` })),
    ...fieldChanges(old, now, path),
    ...(old.items && now.items ? schemaChanges(old.items, now.items, `${path}[*]`) : []),
  ];
}

function when(holds: unknown, change: Change): Change[] {
  return holds ? [change] : [];
}

/** What a node says of the fields that it does not name. `undefined` if it prunes them. */
export function othersOf(node: Node): Node | undefined {
  if (isRecord(node.additionalProperties)) return node.additionalProperties;
  return node.additionalProperties || node[OPEN] || !typesOf(node) ? ANYTHING : undefined;
}

function fieldChanges(old: Node, now: Node, path: string): Change[] {
  const names = new Set([old, now].flatMap(({ properties }) => Object.keys(properties ?? {})));
  const changes = [...names].flatMap((name): Change[] => {
    const [before, after] = [old, now].map((node) => fieldOf(node, name) ?? othersOf(node));
    if (!before) return [];
    return after
      ? schemaChanges(before, after, `${path}.${name}`)
      : [{ path: `${path}.${name}`, text: "the field is removed", effect: "loses" }];
  });
  const [before, after] = [othersOf(old), othersOf(now)];
  if (!before || after === ANYTHING) return changes;
  if (after) return [...changes, ...schemaChanges(before, after, `${path}.*`)];
  return [...changes, { path, text: "fields that it does not name are no longer kept", effect: "loses" }];
}

function addedChecks(old: Node, now: Node): string[] {
  const rulesIn = (node: Node): string[] =>
    ((node[RULES] ?? []) as Rule[])
      .filter((rule) => !holdsIfUnchanged(rule, node))
      .map(({ rule, optionalOldSelf }) => `${shown(rule)}${optionalOldSelf ? " with optionalOldSelf" : ""}`);
  const forbiddenBy = ({ not }: Node): readonly Node[] =>
    not?.anyOf && Object.keys(not).length === 1 ? not.anyOf : [not ?? []].flat();
  const keysIn = (node: Node): unknown[] => [node[LIST_KEYS] ?? []].flat();
  const isUnique = ["set", "map"].includes(now[LIST_TYPE] as string);
  const wasUnique =
    old[LIST_TYPE] === now[LIST_TYPE] && keysIn(old).every((key) => keysIn(now).includes(key));
  return [
    ...rulesIn(now)
      .filter((rule) => !rulesIn(old).includes(rule))
      .map((rule) => `it gains the rule ${rule}`),
    // A strict choice of a union forbids each field that another choice gains.
    ...forbiddenBy(now)
      .filter(
        (part) => !excludes(part, old) && !forbiddenBy(old).some((each) => isDeepStrictEqual(each, part)),
      )
      .map((part) => `it now forbids ${shown(part)}`),
    ...(isUnique && !wasUnique
      ? [`its items must now be unique${keysIn(now).length > 0 ? ` by ${keysIn(now).join(", ")}` : ""}`]
      : []),
    ...(now.allOf ?? [])
      .filter((part) => ![old, ...(old.allOf ?? [])].some((each) => accepts(part, each)))
      .map((part) => `it gains the check ${shown(part)}`),
  ];
}

/** A rule such as `self == oldSelf` or `self.size >= oldSelf.size` limits later edits, and refuses no stored object. */
function holdsIfUnchanged({ rule, optionalOldSelf }: Rule, node: Node): boolean {
  const text = rule.replaceAll(/\s/g, "");
  const compared = /^(self|oldSelf)((?:\.\w+)*)[=<>]=(self|oldSelf)\2$/.exec(text);
  const present = /^has\((self|oldSelf)((?:\.\w+)*)\.(\w+)\)==has\((self|oldSelf)\2\.\3\)$/.exec(text);
  const match = compared ?? present;
  if (!match || match[1] === match.at(-1) || optionalOldSelf) return false;
  // A rule that reads a missing field fails, and so refuses every edit of that object.
  return isAlwaysThere(node, (match[2] as string).split(".").slice(1));
}

function isAlwaysThere(node: Node, [name, ...rest]: readonly string[]): boolean {
  if (name === undefined) return true;
  const field = fieldOf(node, name);
  if (!field || field.nullable) return false;
  return alwaysHas(node, name) && isAlwaysThere(field, rest);
}

function coversAll(old: Node, now: Node, keyword: "anyOf" | "oneOf"): boolean {
  const choices = now[keyword] ?? [];
  if (isDeepStrictEqual(old[keyword], now[keyword])) return true;
  // Choices with a type only repeat that it is an integer or a string.
  if (choices.every(({ type }) => type)) return true;
  return (old.anyOf ?? old.oneOf ?? [{}]).every((before) => {
    const values = within(old, before);
    const heir = choices.find((choice) => accepts(choice, values));
    const added = choices.filter(
      (choice) => choice !== heir && !old.oneOf?.some((each) => isDeepStrictEqual(each, choice)),
    );
    return heir && (keyword === "anyOf" || added.every((choice) => excludes(choice, values)));
  });
}

/** Whether a choice certainly matches none of the values: it needs a field that they lack, or another tag. */
function excludes(choice: Node, values: Node): boolean {
  const lacks = (name: string): boolean => !fieldOf(values, name) && !othersOf(values);
  const differs = (name: string): boolean | undefined =>
    fieldOf(values, name)?.enum?.every((tag) => fieldOf(choice, name)?.enum?.includes(tag) === false);
  return Boolean(choice.required?.some(lacks) || values.required?.some(differs));
}

function accepts(checks: Node, values: Node): boolean {
  return schemaChanges(values, checks).every(({ effect }) => effect !== "refuses");
}

function typeName(node: Node): string {
  return node[INT_OR_STRING] ? "integer or string" : String(node.type ?? "any");
}
