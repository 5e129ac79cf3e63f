import type { UntypedObject } from "oncrd";
import { isRecord } from "../../src/input/validation.js";
import { streamDocuments, type YamlDocument } from "../../src/input/yaml/read.js";
import { STRICT } from "../../src/input/yaml/rules.js";
import type { Source } from "../../src/input/yaml/source.js";
import { PART_OF } from "./applyset.js";

/** One object of a stack. */
export interface Manifest {
  readonly apiVersion: string;
  readonly group: string;
  readonly kind: string;
  readonly name: string;
  /** As written, so absent for the default, and meaningless if the kind turns out cluster-scoped. */
  readonly namespace: string | undefined;
  /** `file:line`. */
  readonly location: string;
  readonly object: UntypedObject;
}

/** What `kubectl get -o yaml` adds. An apply that carries them fails, at once or after a re-creation. */
const SERVER_FIELDS = [
  "uid",
  "resourceVersion",
  "managedFields",
  "creationTimestamp",
  "generation",
  "selfLink",
];

/** The objects in a file, in order. Throws a `YamlError`. */
export async function parseManifests(source: Source): Promise<Manifest[]> {
  const manifests: Manifest[] = [];

  function add(document: YamlDocument, value: unknown, near: number, implied: object = {}): void {
    const offset = document.offsetOf(value) ?? near;
    if (!isRecord(value)) throw source.error(offset, "expected an object with apiVersion, kind and metadata");
    const object: Record<string, unknown> = { ...implied, ...value };
    const { apiVersion, kind, items } = object;
    if (typeof kind === "string" && kind.endsWith("List") && "items" in object) {
      if (items !== null && !Array.isArray(items)) throw source.error(offset, "items must be a list");
      // The server leaves the type out of the items of a list such as ConfigMapList.
      const type = kind === "List" ? {} : { apiVersion, kind: kind.slice(0, -"List".length) };
      for (const item of items ?? []) add(document, item, offset, type);
      return;
    }
    const problem = problemOf(object);
    if (problem) throw source.error(offset, problem);
    manifests.push(toManifest(object as Checked, source.locate(offset)));
  }

  for await (const document of streamDocuments(source, STRICT)) {
    if (document.value !== null) add(document, document.value, document.offset);
  }
  return manifests;
}

type Checked = UntypedObject & { apiVersion: string; kind: string };

function problemOf({ apiVersion, kind, metadata }: Record<string, unknown>): string | undefined {
  const { name, namespace, labels, annotations } = isRecord(metadata) ? metadata : {};
  const optional = namespace === null || namespace === "" ? undefined : namespace;
  const required: [string, unknown, RegExp, string][] = [
    ["apiVersion", apiVersion, /^([a-z0-9][-a-z0-9.]*\/)?[a-z][-a-z0-9]*$/, 'look like "v1" or "apps/v1"'],
    ["kind", kind, /^[a-z][-a-z0-9]*$/i, 'look like "ConfigMap"'],
    ["metadata.name", name, /^(?!\.\.?$)[^/%]+$/, 'be a name without "/" or "%"'],
    ["metadata.namespace", optional ?? "default", /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/, "be a DNS label"],
  ];
  for (const [field, value, pattern, must] of required) {
    if (value === undefined || value === null) return `${field} is missing`;
    if (typeof value !== "string") return `${field} must be a string. Put it in quotes.`;
    if (!pattern.test(value)) return `${field} must ${must}`;
  }
  for (const [field, map] of Object.entries({ labels, annotations })) {
    if (map === undefined || map === null) continue;
    if (!isRecord(map)) return `metadata.${field} must be a mapping`;
    const key = Object.keys(map).find((each) => map[each] !== null && typeof map[each] !== "string");
    if (key) return `${JSON.stringify(key)} in metadata.${field} must be a string. Put its value in quotes.`;
  }
  if (isRecord(labels) && PART_OF in labels) return `the label ${PART_OF} is set by the stack. Remove it.`;
  return undefined;
}

function toManifest(object: Checked, location: string): Manifest {
  const { apiVersion, kind, metadata } = object;
  const kept = Object.entries(metadata).filter(([field]) => !SERVER_FIELDS.includes(field));
  return {
    apiVersion,
    group: apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/"))),
    kind,
    name: metadata.name,
    namespace: metadata.namespace || undefined,
    location,
    object: { ...object, metadata: { ...Object.fromEntries(kept), name: metadata.name } },
  };
}
