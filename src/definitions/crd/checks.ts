import {
  boolean,
  type Check,
  callable,
  fields,
  InputError,
  isRecord,
  listOf,
  matching,
  must,
  oneOf,
  recordOf,
  text,
  wholeNumber,
} from "../../input/validation.js";
import { checkResourceName, DNS_LABEL, isDnsName } from "../../kube/resource.js";
import { subjectOf } from "../checks.js";
import type { Column, CrdDefinition, Rule, Scale, VersionDefinition } from "./definition.js";

type Given = Pick<CrdDefinition, "group" | "kind" | "versions"> & Partial<CrdDefinition>;

/** Checks all but what is inside the schemas, which only the making of a manifest looks at. */
export function checkedDefinition(definition: unknown): CrdDefinition {
  const subject = subjectOf("CRD", definition, "kind");
  crdFields(definition, subject);
  const given = definition as Given;
  const problem = contradictionIn(given);
  if (problem) throw new InputError(`${subject} ${problem}`);
  const { group, plural = pluralOf(given.kind), scope = "Namespaced" } = given;
  const { storage = Object.keys(given.versions)[0] as string, hub = storage } = given;
  label(plural, `${subject} plural`);
  checkResourceName(`${plural}.${group}`, `${subject} its name`);
  return Object.freeze({ ...given, name: `${plural}.${group}`, plural, scope, storage, hub });
}

function pluralOf(kind: string): string {
  const word = kind.toLowerCase();
  if (/[^aeiou]y$/.test(word)) return `${word.slice(0, -1)}ies`;
  return /(s|x|z|ch|sh)$/.test(word) ? `${word}es` : `${word}s`;
}

function contradictionIn({ versions, storage, hub }: Given): string | undefined {
  const names = Object.keys(versions);
  if (names.length === 0) return '"versions" needs at least one, as in { v1: { spec } }';
  const misnamed = names.find((name) => !isLabel(name));
  if (misnamed !== undefined)
    return `${JSON.stringify(misnamed)} cannot name a version. Write "v1" or "v1beta1".`;
  if (storage === undefined && names.length > 1)
    return `"storage" must say which of ${names.join(", ")} is stored`;
  const storedName = storage ?? (names[0] as string);
  const hubName = hub ?? storedName;
  for (const [field, name] of Object.entries({ storage: storedName, hub: hubName }))
    if (!names.includes(name))
      return `"${field}" must be one of ${names.join(", ")}, not ${JSON.stringify(name)}`;
  const { [hubName]: seen, ...others } = versions;
  if (seen?.served === false) return `${hubName} is what controllers read, so it must be served`;
  if (versions[storedName]?.served === false)
    return `${storedName} is stored, so it must be served. Move "storage" to ${hubName} first.`;
  if (seen?.up || seen?.down)
    return `${hubName} is ${hub ? "the hub" : 'stored and no "hub" is given'}, so "up" and "down" belong on the other versions`;
  if (!Object.values(others).some(({ up, down }) => up || down)) return undefined;
  const lacking = Object.entries(others).find(([, { up, down }]) => !up || !down);
  return lacking && `versions.${lacking[0]} needs both "up" and "down", as the kind has a conversion`;
}

function isLabel(value: unknown): boolean {
  return typeof value === "string" && DNS_LABEL.test(value) && /^[a-z]/.test(value);
}

const label = must("up to 63 lower-case letters, digits and inner hyphens, beginning with a letter", isLabel);

function pathBelow(start: string): Check {
  return matching(`a path that begins with "${start}"`, (value) => value.startsWith(start));
}

const schema: Check = (value, path) => {
  // ArkType's schemas are functions.
  const standard: unknown = Object(value)["~standard"];
  if (!isRecord(standard))
    return must("a schema of Zod, ArkType or Valibot, or JSON Schema", isRecord)(value, path);
  if ("jsonSchema" in standard) return;
  const remedy =
    standard.vendor === "valibot"
      ? 'Wrap it in toStandardJsonSchema(), from "@valibot/to-json-schema".'
      : 'Use a library that implements Standard JSON Schema, as "zod" does from 4.2, but not "zod/mini".';
  throw new InputError(`${path} cannot describe itself as JSON Schema. ${remedy}`);
};

const column = fields(
  {
    name: text,
    jsonPath: pathBelow("."),
    type: oneOf("string", "integer", "number", "boolean", "date"),
    description: text,
    format: oneOf("int32", "int64", "float", "double", "byte", "date", "date-time", "password"),
    priority: wholeNumber(0),
  } satisfies Record<keyof Column, Check>,
  ["name", "jsonPath"],
);

export const checkRule = fields(
  {
    rule: text,
    message: text,
    messageExpression: text,
    reason: oneOf("FieldValueInvalid", "FieldValueForbidden", "FieldValueRequired", "FieldValueDuplicate"),
    fieldPath: text,
    optionalOldSelf: boolean,
  } satisfies Record<keyof Rule, Check>,
  ["rule"],
);

const scale = fields(
  {
    specReplicasPath: pathBelow(".spec."),
    statusReplicasPath: pathBelow(".status."),
    labelSelectorPath: pathBelow("."),
  } satisfies Record<keyof Scale, Check>,
  ["specReplicasPath", "statusReplicasPath"],
);

const version = fields(
  {
    spec: schema,
    status: schema,
    columns: listOf(column),
    scale,
    rules: listOf(checkRule),
    served: boolean,
    deprecated: must(
      "true, false or a warning of one line and up to 256 bytes",
      (value) =>
        typeof value === "boolean" ||
        (typeof value === "string" && /^\P{C}+$/u.test(value) && Buffer.byteLength(value) <= 256),
    ),
    up: callable,
    down: callable,
  } satisfies Record<keyof VersionDefinition, Check>,
  ["spec"],
);

const crdFields = fields(
  {
    group: matching(
      'a domain with a dot, such as "example.com"',
      (value) => value.includes(".") && isDnsName(value),
    ),
    kind: matching('a name such as "WebApp"', /^[A-Z][A-Za-z0-9]{0,58}$/),
    plural: label,
    scope: oneOf("Namespaced", "Cluster"),
    shortNames: listOf(label),
    categories: listOf(label),
    versions: recordOf(version),
    storage: text,
    hub: text,
  } satisfies Record<Exclude<keyof CrdDefinition, "name">, Check>,
  ["group", "kind", "versions"],
);
