import { createReadStream } from "node:fs";
import { dirname, resolve } from "node:path";
import { readAtMost } from "../../input/read-at-most.js";
import { InputError, isRecord } from "../../input/validation.js";
import { YamlError } from "../../input/yaml/source.js";
import type { Access } from "./access.js";
import { kubeconfigCredentials } from "./authenticate.js";
import { type ClusterEntry, readDocument, type UserEntry } from "./entries.js";
import { flawIn } from "./flaws.js";
import { isInTheClear, proxyFor } from "./proxies.js";

type Section = "cluster" | "user" | "context";
type Entries = Record<string, unknown>;

/** One file, or one Secret's worth of text. */
interface Kubeconfig {
  readonly name: string;
  readonly config: Entries;
}

const PATH_FIELDS = ["certificate-authority", "client-certificate", "client-key", "tokenFile"];
/** What would make this process run a program or read its own files for whoever wrote a kubeconfig. */
const UNSAFE_FIELDS = ["exec", "auth-provider", ...PATH_FIELDS];

/** Parsing all that a Secret can hold would block every controller for seconds, and cost the lease. */
const UNTRUSTED_LIMIT_KIB = 64;
/** Room for 600 clusters with client certificates. The parser can take 32 bytes of heap for each byte. */
const LIMIT_MIB = 4;

/** Merges files as kubectl does: the first that has a name wins, and paths are relative to their own file. */
export async function accessFromFiles(
  paths: readonly string[],
  context: string | undefined,
): Promise<Access> {
  const sources: Kubeconfig[] = [];
  for (const path of paths) {
    const bytes = await readAtMost(createReadStream(path), LIMIT_MIB).catch((error: Error) => {
      throw new InputError(`cannot read the kubeconfig ${path}: ${error.message}`);
    });
    if (!bytes) throw tooLarge(path, `${LIMIT_MIB} MiB`);
    sources.push(parse(bytes, path));
  }
  return accessFrom(sources, context, withAbsolutePaths);
}

/** `trusted: false` refuses all that is not in the text itself. */
export function accessFromText(text: string, { trusted }: { trusted: boolean }): Access {
  if (!trusted && text.length > UNTRUSTED_LIMIT_KIB * 1024)
    throw tooLarge("the kubeconfig", `${UNTRUSTED_LIMIT_KIB} KiB`);
  if (text.length > LIMIT_MIB * 2 ** 20) throw tooLarge("the kubeconfig", `${LIMIT_MIB} MiB`);
  return accessFrom([parse(text, "the kubeconfig")], undefined, trusted ? (entry) => entry : refuseUnsafe);
}

function tooLarge(name: string, limit: string): InputError {
  return new InputError(`${name} is over ${limit}. Keep only the context that is used.`);
}

function parse(content: Uint8Array | string, name: string): Kubeconfig {
  let config: unknown;
  try {
    config = readDocument(name, content) ?? {};
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    if (!error.code) throw new InputError(`cannot read ${name}: ${error.problem}`);
    const cause = error.code.toLowerCase().replaceAll("_", " ");
    throw new InputError(`${name} is not valid YAML at line ${error.line} (${cause})`);
  }
  if (isRecord(config)) return { name, config };
  throw new InputError(`${name} is not a kubeconfig: it has no clusters, users and contexts`);
}

function accessFrom(
  sources: readonly Kubeconfig[],
  chosenContext: string | undefined,
  prepare: (entry: Entries, source: Kubeconfig) => Entries,
): Access {
  const where = sources.map(({ name }) => name).join(" or ");

  function find(section: Section, name: unknown): Entries {
    if (!name || typeof name === "object")
      throw new InputError(`the context in ${where} names no ${section}`);
    for (const source of sources) {
      const list = source.config[`${section}s`];
      const found: unknown =
        Array.isArray(list) && list.find((each) => isRecord(each) && String(each.name) === String(name));
      if (isRecord(found)) return prepare(isRecord(found[section]) ? found[section] : {}, source);
    }
    throw new InputError(`there is no ${section} ${JSON.stringify(name)} in ${where}`);
  }

  const contextName = chosenContext ?? sources.map(({ config }) => config["current-context"]).find(Boolean);
  if (!contextName) throw new InputError(`there is no current-context in ${where}. Set one.`);
  const context = find("context", contextName);
  const cluster = find("cluster", context.cluster) as ClusterEntry;
  const user = (context.user ? find("user", context.user) : {}) as UserEntry;
  // What is wrong now is a mistake to report, not an outage to wait out.
  const flaw = flawIn(cluster, user);
  if (flaw)
    throw new InputError(`cannot use the context ${JSON.stringify(contextName)} in ${where}: ${flaw}`);
  const server = new URL(String(cluster.server));
  return {
    server,
    proxy: proxyFor(server, cluster["proxy-url"]),
    namespace: String(context.namespace || "default"),
    clusterEntry: cluster,
    credentials: kubeconfigCredentials(cluster, isInTheClear(server) ? withoutCredentials(user) : user),
  };
}

function withoutCredentials(user: UserEntry): UserEntry {
  return Object.fromEntries(Object.entries(user).filter(([field]) => /^as(-|$)/.test(field)));
}

function withAbsolutePaths(entry: Entries, { name }: Kubeconfig): Entries {
  const absolute = (path: unknown): string => resolve(dirname(name), String(path));
  const result = { ...entry };
  for (const field of PATH_FIELDS) if (entry[field]) result[field] = absolute(entry[field]);
  // A bare command is looked up in PATH.
  if (isRecord(entry.exec) && /[/\\]/.test(String(entry.exec.command))) {
    result.exec = { ...entry.exec, command: absolute(entry.exec.command) };
  }
  return result;
}

function refuseUnsafe(entry: Entries): Entries {
  const unsafe = UNSAFE_FIELDS.find((field) => entry[field]);
  if (!unsafe) return entry;
  throw new InputError(
    `the kubeconfig uses "${unsafe}". One from a Secret may not run a plugin or name a file: put the token or the certificate data in it.`,
  );
}
