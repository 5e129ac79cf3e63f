// What people and tools write, and what goes wrong when they do.
import { parseAllDocuments, stringify } from "yaml";
import { idOf } from "./cluster.js";

const list = (items) => ({ apiVersion: "v1", kind: "List", items });

export const FORMATS = {
  documents: (objects) => objects.map((each) => `---\n${stringify(each)}`).join(""),
  list: (objects) => stringify(list(objects)),
  lists: (objects) => objects.map((each) => stringify(list([each]))).join("---\n"),
  json: (objects) => JSON.stringify(list(objects), null, 1),
};

/** Changes one of the matches of `pattern`. */
const inOne = (pattern, change) => (text, n) => {
  const matches = [...text.matchAll(pattern)];
  const { 0: found, index } = matches[n % matches.length] ?? { 0: "", index: 0 };
  return text.slice(0, index) + (found && change(found, n >> 4)) + text.slice(index + found.length);
};

const valuesOf = (key) => new RegExp(`(?<=\\b${key}"?: "?)[\\w/-]+`, "g");

function mistype(word, n) {
  const at = (n >> 2) % (word.length - 1);
  const [first, second] = word.slice(at, at + 2);
  const typed = [second, second + first, first + first + second, `${first} ${second}`][n % 4];
  return word.slice(0, at) + typed + word.slice(at + 2);
}

/** Each gives a text whose author still means all that it had. */
export const SLIPS = {
  kind: inOne(valuesOf("kind"), mistype),
  apiVersion: inOne(valuesOf("apiVersion"), mistype),
  namespace: inOne(valuesOf("namespace"), mistype),
  // A slip that leaves a valid name is a new name.
  name: inOne(valuesOf("name"), (name, n) => [name.toUpperCase(), name.replace("-", "_"), `${name}.`][n % 3]),
  key: inOne(/\w+(?="?:)/g, mistype),
  separator: (text) => text.replaceAll("---\n", ""),
  failedExport: (_text, n) => ["null\n", "", "---\n", stringify(list([]))][n % 4],
};

/** The IDs of its objects, if a text is a complete file by the `yaml` library's own reading. */
export function idsIfComplete(text: string): string[] | undefined {
  const documents = parseAllDocuments(text);
  if (documents.some(({ errors }) => errors.length > 0)) return undefined;
  const values = documents.map((each) => each.toJS()).filter((value) => value !== null);
  const objects = values.flatMap((value) =>
    value.kind === "List" && "items" in value ? (value.items ?? []) : [value],
  );
  const isComplete = (each) => each?.apiVersion && each.kind && each.metadata?.name;
  return objects.length > 0 && objects.every(isComplete) ? objects.map(idOf) : undefined;
}
