import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { InputError, isRecord, matching, must, text } from "../input/validation.js";
import { type Listed, readObjects, unlisted } from "../input/yaml/objects.js";
import { Source } from "../input/yaml/source.js";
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
  const objects = flatten(manifests).map(checked);
  if (objects.length === 0 && !Array.isArray(manifests)) throw new InputError("The YAML holds no object");
  return objects;
}

function flatten(input: unknown): Listed[] {
  if (input instanceof URL) return readObjects(new Source(fileURLToPath(input), readFileSync(input)));
  if (typeof input === "string") return readObjects(new Source("the YAML", input));
  return Array.isArray(input) ? input.flatMap(flatten) : unlisted(input, "the manifest");
}

function checked({ value, origin }: Listed): Manifest {
  anObject(value, origin);
  const object = value as Manifest;
  text(object.apiVersion, `apiVersion in ${origin}`);
  text(object.kind, `kind in ${origin}`);
  matching("a name", (name) => name !== "")(object.metadata?.name, `metadata.name in ${origin}`);
  return object;
}
