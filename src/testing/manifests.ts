import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { InputError, isRecord, must, text } from "../input/validation.js";
import { readDocuments } from "../input/yaml/read.js";
import { LENIENT } from "../input/yaml/rules.js";
import { Source, YamlError } from "../input/yaml/source.js";
import type { DeepReadonly, ObjectMeta, UntypedObject } from "../kube/objects.js";

/** A Kubernetes object of any type, or just enough of one to find it. */
export interface Identified {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: DeepReadonly<ObjectMeta>;
}

/** An object written out in place. An interface does not fit its index signature, so inputs take either. */
export interface Manifest extends Identified {
  readonly [field: string]: unknown;
}

/** An object as the server returned it. */
export interface StoredObject extends UntypedObject {
  apiVersion: string;
  kind: string;
}

/** An object, YAML text with any number of documents, the URL of such a file, or an array of these. */
export type Manifests = Manifest | Identified | string | URL | readonly Manifests[];

const anObject = must("a Kubernetes object (give a file as a URL, not as a path)", isRecord);

export function readManifests(manifests: Manifests): Manifest[] {
  const objects = flatten(manifests);
  if (objects.length === 0 && !Array.isArray(manifests)) throw new InputError("The YAML holds no object");
  return objects;
}

function flatten(input: unknown): Manifest[] {
  if (input instanceof URL) return fromYaml(new Source(fileURLToPath(input), readFileSync(input)));
  if (typeof input === "string") return fromYaml(new Source("the YAML", input));
  return Array.isArray(input) ? input.flatMap(flatten) : checked(input, "the manifest");
}

function fromYaml(source: Source): Manifest[] {
  try {
    return readDocuments(source, LENIENT).flatMap(({ value }, index) =>
      value === null ? [] : checked(value, `document ${index + 1} of ${source.name}`),
    );
  } catch (error) {
    if (error instanceof YamlError)
      throw new InputError(`Line ${error.line} of ${source.name}: ${error.problem}`);
    throw error;
  }
}

function checked(value: unknown, origin: string): Manifest[] {
  anObject(value, origin);
  const object = value as Manifest;
  if (object.kind === "List" && Array.isArray(object.items)) {
    return object.items.flatMap((item, index) => checked(item, `item ${index + 1} of ${origin}`));
  }
  text(object.apiVersion, `apiVersion in ${origin}`);
  text(object.kind, `kind in ${origin}`);
  must("a name", (name) => typeof name === "string" && name !== "")(
    object.metadata?.name,
    `metadata.name in ${origin}`,
  );
  return [object];
}
