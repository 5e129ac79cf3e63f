import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { isDeepStrictEqual } from "node:util";
import type { Crd, CrdVersion } from "../definitions/crd/manifest.js";
import { type Check, InputError, isRecord, listOf, matching, must, oneOf } from "../input/validation.js";
import { type Listed, readObjects } from "../input/yaml/objects.js";
import { Source } from "../input/yaml/source.js";
import { DNS_LABEL, isDnsName } from "../kube/resource.js";

export const MANIFEST = /\.(ya?ml|json)$/i;
const STDIN = "-";
const API_VERSION = "apiextensions.k8s.io/v1";
const KIND = "CustomResourceDefinition";

export interface FoundCrd {
  readonly crd: Crd;
  /** Where it is, for messages. */
  readonly origin: string;
}

/** The CRDs in these files, below these folders and, for `-`, on standard input, by name. Other kinds are passed over. */
export async function readCrdFiles(paths: readonly string[]): Promise<FoundCrd[]> {
  const found: FoundCrd[] = [];
  for (const path of paths) {
    const before = found.length;
    const files = path === STDIN ? [path] : await filesAt(path).catch(unreadable(path));
    for (const file of files) {
      const objects = await objectsIn(file);
      found.push(...objects.filter(({ value }) => isRecord(value) && value.kind === KIND).map(checkedCrd));
    }
    if (found.length === before) throw new InputError(`${nameOf(path)} holds no ${KIND}`);
  }
  return distinctCrds(found);
}

async function objectsIn(file: string): Promise<Listed[]> {
  const bytes = await (file === STDIN ? buffer(process.stdin) : readFile(file)).catch(unreadable(file));
  try {
    return readObjects(new Source(nameOf(file), bytes));
  } catch (error) {
    if (!(error instanceof InputError && bytes.includes("{{"))) throw error;
    throw new InputError(
      `${error.message}\nIf it is a Helm template, pipe "helm template --include-crds" in, and give "-" as the path.`,
    );
  }
}

function nameOf(path: string): string {
  return path === STDIN ? "standard input" : path;
}

/** Each CRD once, by name. A folder and a file in it may both be named, but two copies must agree. */
export function distinctCrds(found: readonly FoundCrd[]): FoundCrd[] {
  const byName = new Map<string, FoundCrd>();
  for (const each of found) {
    const { name } = each.crd.metadata;
    const first = byName.get(name) ?? each;
    if (!isDeepStrictEqual(first.crd.spec, each.crd.spec))
      throw new InputError(`${name} differs between ${first.origin} and ${each.origin}. Name only one.`);
    byName.set(name, first);
  }
  return [...byName].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, each]) => each);
}

export function checkedCrd({ value, origin }: Listed): FoundCrd {
  const crd = value as Crd;
  const check = (rule: Check, field: string, given: unknown): void => rule(given, `${origin}: ${field}`);
  check(oneOf(API_VERSION), "apiVersion", crd.apiVersion);
  if (!crd.spec?.names) {
    throw new InputError(
      `${origin} has no spec.names. If it is a patch, name the files of whole CRDs alone.`,
    );
  }
  const { group, scope, names, versions } = crd.spec;
  check(dnsName, "spec.group", group);
  check(dnsLabel, "spec.names.plural", names.plural);
  check(kindName, "spec.names.kind", names.kind);
  check(oneOf(`${names.plural}.${group}`), "metadata.name", crd.metadata?.name);
  check(oneOf("Namespaced", "Cluster"), "spec.scope", scope);
  check(listOf(version, { nonEmpty: true }), "spec.versions", versions);
  const repeated = versions.find(
    ({ name }, index) => versions.findIndex((each) => each.name === name) < index,
  );
  if (repeated) throw new InputError(`${origin}: spec.versions has ${repeated.name} twice`);
  return { crd, origin };
}

const dnsName = matching("a DNS name", isDnsName);
const dnsLabel = matching("a DNS label", DNS_LABEL);
const kindName = matching('a name such as "Widget"', /^[a-z][-a-z0-9]*$/i);

const version: Check = (value, path) => {
  const { name, schema } = (value ?? {}) as Partial<CrdVersion>;
  dnsLabel(name, `${path}.name`);
  must("a schema", isRecord)(schema?.openAPIV3Schema, `${path}.schema.openAPIV3Schema`);
};

/** A file that is named is read whatever it is called. Links to folders are not followed, as they can loop. */
export async function filesAt(path: string): Promise<string[]> {
  if (!(await stat(path)).isDirectory()) return [path];
  const files: string[] = [];
  for (const entry of await readdir(path, { withFileTypes: true })) {
    if (entry.name.startsWith(".") || entry.name === "node_modules") continue;
    if (entry.isDirectory()) files.push(...(await filesAt(join(path, entry.name))));
    else if (MANIFEST.test(entry.name)) files.push(join(path, entry.name));
  }
  return files.sort();
}

function unreadable(path: string): (error: NodeJS.ErrnoException) => never {
  return ({ code, message }) => {
    if (/^https?:\/\//.test(path))
      throw new InputError('a URL is not fetched. Pipe "curl -L URL" in, and give "-" as the path.');
    throw new InputError(code === "ENOENT" ? `${path} does not exist` : `cannot read ${path}: ${message}`);
  };
}
