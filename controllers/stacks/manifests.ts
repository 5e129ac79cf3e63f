import type { UntypedObject } from "oncrd";
import { fromJson, toJson } from "../../src/input/json.js";
import { isRecord } from "../../src/input/validation.js";
import { streamDocuments, type YamlDocument } from "../../src/input/yaml/read.js";
import { STRICT } from "../../src/input/yaml/rules.js";
import type { Source } from "../../src/input/yaml/source.js";
import { PART_OF } from "./applyset.js";

/** One object of a stack. It is kept as JSON outside the heap, which takes a fraction of the memory. */
export class Manifest {
  readonly apiVersion: string;
  readonly group: string;
  readonly kind: string;
  readonly name: string;
  /** As written, so absent for the default, and meaningless if the kind turns out cluster-scoped. */
  readonly namespace: string | undefined;
  /** `file:line`. */
  readonly location: string;
  readonly #json: Buffer;

  constructor(object: Checked, location: string) {
    const kept = Object.entries(object.metadata).filter(([field]) => !SERVER_FIELDS.includes(field));
    this.#json = Buffer.from(toJson({ ...object, metadata: Object.fromEntries(kept) }));
    // From the copy, as a slice of the file's text would keep all of that alive.
    const { apiVersion, kind, metadata } = this.object;
    this.apiVersion = apiVersion;
    this.group = apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
    this.kind = kind;
    this.name = metadata.name;
    this.namespace = metadata.namespace || undefined;
    this.location = location;
  }

  get object(): Checked {
    return fromJson(this.#json.toString()) as Checked;
  }

  get bytes(): number {
    return this.#json.length;
  }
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

/** Most kinds allow 253. These fields go into URLs, the status and indexes. */
const MAX_NAME_LENGTH = 1024;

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
    try {
      manifests.push(new Manifest(object as Checked, source.locate(offset)));
    } catch (error) {
      throw error instanceof RangeError ? source.error(offset, "aliases nest it too deeply") : error;
    }
  }

  for await (const document of streamDocuments(source, STRICT)) {
    if (document.value !== null) add(document, document.value, document.offset);
  }
  return manifests;
}

type Checked = UntypedObject & { apiVersion: string; kind: string };

function problemOf({ apiVersion, kind, metadata, items }: Record<string, unknown>): string | undefined {
  const { name, namespace, labels, annotations } = isRecord(metadata) ? metadata : {};
  if (Array.isArray(items) && name === undefined)
    return 'it has items and no name, so its kind must be "List"';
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
    if (value.length > MAX_NAME_LENGTH) return `${field} is longer than ${MAX_NAME_LENGTH} characters`;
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
