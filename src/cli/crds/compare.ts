import type { Crd, CrdVersion } from "../../definitions/crd/manifest.js";
import type { Node } from "../../definitions/crd/structural/node.js";
import { type Finding, finding } from "./findings.js";
import { type Change, schemaChanges } from "./schema-changes.js";

export interface Comparison {
  /** The changes that would lose or refuse stored data. */
  readonly breaking: readonly Finding[];
  readonly notes: readonly string[];
}

const NEW: Change = { path: "", text: "it is new, so there is nothing to compare", effect: "none" };

/** What replacing the `old` CRDs with the `current` ones would do. Other people's CRDs may be among the old. */
export function compareCrds(old: readonly Crd[], current: readonly Crd[]): Comparison {
  const pairs = current.map((crd) => ({
    crd,
    before: old.find((each) => nameOf(each) === nameOf(crd)) ?? old.find((each) => isSameKind(each, crd)),
  }));
  const changes = pairs.flatMap(({ crd, before }) =>
    (before ? crdChanges(before, crd) : [NEW]).map((change) => ({
      ...change,
      line: `${[nameOf(crd), change.path].join(" ").trim()}: ${change.text}`,
    })),
  );
  const dropped = old.filter(
    (each) =>
      pairs.every(({ before }) => before !== each) &&
      current.some(({ spec }) => spec.group === each.spec.group),
  );
  return {
    breaking: [
      ...pairs.flatMap(({ crd, before }) => (before ? startOfPruning(before, crd.spec) : [])),
      ...changes
        .filter(({ effect }) => effect !== "none")
        .map(({ line, facts }) => finding(line, { line, facts })),
    ],
    notes: [
      ...changes.filter(({ effect }) => effect === "none").map(({ line }) => line),
      ...dropped.map(
        (crd) => `${nameOf(crd)} is not defined here. Deleting that CRD would delete its objects.`,
      ),
    ],
  };
}

/**
 * Without a conversion, an object is stored by the schema of the stored version, whichever it was written in. It is
 * read with that version's defaults alone, even by the controllers, whose types are those of `hub`.
 */
export function lostBetweenVersions(crd: Crd, hub?: string): Finding[] {
  if (hasConversion(crd)) return [];
  const stored = storedVersion(crd);
  const seen = crd.spec.versions.find(({ name }) => name === hub);
  const written = crd.spec.versions
    .filter(({ served }) => served)
    .flatMap((version) => versionChanges(version, stored))
    .filter(({ effect, keyword }) => effect === "loses" || keyword === "type");
  const read = stored ? versionChanges(stored, seen).filter(({ keyword }) => keyword) : [];
  return [...written, ...read].map(({ path, text }) =>
    finding(`${nameOf(crd)} ${path}: ${text}. Add "up" and "down".`),
  );
}

/** A CRD that was first installed as `apiextensions.k8s.io/v1beta1` may still keep every field, whatever its schemas say. */
export function startOfPruning(old: Crd, spec: Crd["spec"]): Finding[] {
  if (!old.spec.preserveUnknownFields || spec.preserveUnknownFields) return [];
  const text = "preserveUnknownFields ends, so each object loses the fields that its schema does not name";
  return [finding(`${nameOf(old)}: ${text}`, [nameOf(old), text, spec.versions.map(contentOf)])];
}

function crdChanges(old: Crd, crd: Crd): Change[] {
  const identity = (field: string, from: string, to: string): Change[] =>
    from === to ? [] : [{ path: "", text: `its ${field} changes from ${from} to ${to}`, effect: "loses" }];
  const stored = storedVersion(crd);
  const isRelabelled =
    !hasConversion(crd) && (hasConversion(old) || storedVersion(old)?.name !== stored?.name);
  return [
    ...identity("plural", old.spec.names.plural, crd.spec.names.plural),
    ...identity("kind", old.spec.names.kind, crd.spec.names.kind),
    ...identity("scope", old.spec.scope, crd.spec.scope),
    ...old.spec.versions.flatMap((version): Change[] => {
      const now = crd.spec.versions.find(({ name }) => name === version.name);
      if (!now) return [removalOf(old, version)];
      const unconverted =
        isRelabelled && mayHoldObjects(old, version) && now !== stored ? versionChanges(version, stored) : [];
      return [...versionChanges(version, now), ...unconverted];
    }),
  ];
}

/** The API server refuses to drop a version that it lists as stored, so a version that a file only serves is safe. */
function removalOf(crd: Crd, { name, storage }: CrdVersion): Change {
  if (storage || storedVersionsOf(crd)?.includes(name))
    return { path: name, text: "the version is removed, and objects may be stored in it", effect: "loses" };
  const text =
    'the version is removed. Install this CRD with "oncrd migrate", which clears the version out of each object\'s managedFields. Otherwise server-side apply fails on those objects';
  return { path: name, text, effect: "none" };
}

/** Where the CRD does not say, any served version may once have been the stored one. */
function mayHoldObjects(crd: Crd, { name, storage, served }: CrdVersion): boolean {
  return Boolean(storage || (storedVersionsOf(crd)?.includes(name) ?? served));
}

/** Only a CRD that was read from a cluster has them. Generators write an empty list. */
function storedVersionsOf(crd: Crd): unknown[] | undefined {
  const { storedVersions } = Object(crd.status);
  return Array.isArray(storedVersions) && storedVersions.length > 0 ? storedVersions : undefined;
}

/** Each `path` names the versions too, and `field` is the path within the object. */
export function versionChanges(from: CrdVersion, to: CrdVersion | undefined): (Change & { field: string })[] {
  if (!to) return [];
  const label = from.name === to.name ? from.name : `${from.name} as ${to.name}, unconverted`;
  return schemaChanges(contentOf(from), contentOf(to)).map((change) => ({
    ...change,
    field: change.path,
    path: `${label}: ${change.path.slice(1) || "the object"}`,
  }));
}

/** The API server keeps these three whether or not a schema names them. */
export function contentOf({ schema }: CrdVersion): Node {
  const root = schema.openAPIV3Schema as Node;
  const { apiVersion: _a, kind: _k, metadata: _m, ...properties } = root.properties ?? {};
  return { ...root, properties };
}

function nameOf(crd: Crd): string {
  return crd.metadata.name;
}

function isSameKind({ spec: a }: Crd, { spec: b }: Crd): boolean {
  return a.group === b.group && a.names.kind === b.names.kind;
}

function storedVersion(crd: Crd): CrdVersion | undefined {
  return crd.spec.versions.find(({ storage }) => storage);
}

function hasConversion(crd: Crd): boolean {
  return Object(crd.spec.conversion).strategy === "Webhook";
}
