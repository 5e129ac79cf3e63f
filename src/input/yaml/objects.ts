import { InputError, isRecord } from "../validation.js";
import { readDocuments } from "./read.js";
import { LENIENT } from "./rules.js";
import { type Source, YamlError } from "./source.js";

/** What stands where a Kubernetes object should. Nothing of it has been checked. */
export interface Listed {
  readonly value: unknown;
  /** As in `item 2 of document 1 of crds.yaml`. */
  readonly origin: string;
}

/** The documents of a developer's own file, with each list's items in its place. Throws an `InputError`. */
export function readObjects(source: Source): Listed[] {
  try {
    return readDocuments(source, LENIENT).flatMap(({ value }, index) =>
      value === null ? [] : unlisted(value, `document ${index + 1} of ${source.name}`),
    );
  } catch (error) {
    if (error instanceof YamlError)
      throw new InputError(`Line ${error.line} of ${source.name}: ${error.problem}`);
    throw error;
  }
}

export function unlisted(value: unknown, origin: string): Listed[] {
  const { apiVersion, kind, metadata, items } = isRecord(value) ? value : ({} as Record<string, unknown>);
  // A kind of one's own may be called AllowList, and have items.
  const isList = kind === "List" || (/List$/.test(String(kind)) && !(isRecord(metadata) && metadata.name));
  if (!isList || !Array.isArray(items)) return [{ value, origin }];
  // The server leaves the type out of the items of a list such as ConfigMapList.
  const implied = kind === "List" ? {} : { apiVersion, kind: String(kind).slice(0, -"List".length) };
  return items.flatMap((item, index) =>
    unlisted(isRecord(item) ? { ...implied, ...item } : item, `item ${index + 1} of ${origin}`),
  );
}
