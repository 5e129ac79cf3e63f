import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { parseAllDocuments, type Tags } from "yaml";
import { InputError, isRecord, must, text } from "../input/validation.js";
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
  if (input instanceof URL) return fromYaml(decode(readFileSync(input)), fileURLToPath(input));
  if (typeof input === "string") return fromYaml(input, "the YAML");
  return Array.isArray(input) ? input.flatMap(flatten) : checked(input, "the manifest");
}

/** Windows PowerShell redirects output to UTF-16. */
function decode(bytes: Buffer): string {
  return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : "utf-8").decode(bytes);
}

/**
 * kubectl reads YAML 1.1, where 0644 is octal, but leaves dates and times as text. The floats are 1.2's,
 * as this library's 1.1 floats turn "." and "e1" into NaN.
 */
function customTags(tags: Tags): Tags {
  const kept = tags.filter(
    (tag) => typeof tag === "string" || !(/:(timestamp|float)$/.test(tag.tag) || tag.format === "TIME"),
  );
  return [...kept, "float", "floatExp"];
}

function fromYaml(source: string, origin: string): Manifest[] {
  return parseAllDocuments(source, { version: "1.1", customTags, prettyErrors: false }).flatMap(
    (document, index) => {
      const [error] = document.errors;
      // Without the line's text, as it may be a Secret's.
      const line = error && source.slice(0, error.pos[0]).split("\n").length;
      if (error) throw new InputError(`Line ${line} of ${origin}: ${error.message}`);
      const value: unknown = document.toJS();
      return value === null ? [] : checked(value, `document ${index + 1} of ${origin}`);
    },
  );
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
