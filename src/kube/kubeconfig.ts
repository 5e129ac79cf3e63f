import { readFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { parseDocument } from "yaml";
import type { Access } from "./access.js";
import { type ClusterEntry, kubeconfigCredentials, type UserEntry } from "./kubeconfig-credentials.js";
import { InputError, isRecord } from "./validation.js";

type Section = "cluster" | "user" | "context";
type Entries = Record<string, unknown>;

/** One file, or one Secret's worth of text. */
interface Source {
  readonly name: string;
  readonly config: Entries;
}

const PATH_FIELDS = ["certificate-authority", "client-certificate", "client-key", "tokenFile", "token-file"];
/** What would make this process run a program or read its own files for whoever wrote a kubeconfig. */
const UNSAFE_FIELDS = ["exec", "auth-provider", ...PATH_FIELDS];

/** Merges files as kubectl does: the first that has a name wins, and paths are relative to their own file. */
export async function accessFromFiles(
  paths: readonly string[],
  context: string | undefined,
): Promise<Access> {
  const sources: Source[] = [];
  for (const path of paths) {
    const text = await readFile(path, "utf8").catch((error: Error) => {
      throw new InputError(`cannot read the kubeconfig ${path}: ${error.message}`);
    });
    sources.push(parse(text, path));
  }
  const access = accessFrom(sources, context, withAbsolutePaths);
  // A file that is missing now is a mistake to report, not an outage to wait out.
  await access.checkFiles();
  return access;
}

/** `trusted: false` refuses all that is not in the text itself. */
export function accessFromText(text: string, { trusted }: { trusted: boolean }): Access {
  return accessFrom([parse(text, "the kubeconfig")], undefined, trusted ? (entry) => entry : refuseUnsafe);
}

function parse(text: string, name: string): Source {
  const document = parseDocument(text, { merge: true, uniqueKeys: false, logLevel: "error" });
  const [error] = document.errors;
  // The parser's own message quotes the line, which may hold a credential.
  if (error)
    throw new InputError(`${name} is not valid YAML (${error.code} at line ${error.linePos?.[0].line})`);
  try {
    const config: unknown = document.toJS() ?? {};
    if (isRecord(config)) return { name, config };
  } catch {
    throw new InputError(`${name} has an alias that is unknown or expands too far`);
  }
  throw new InputError(`${name} is not a kubeconfig: it has no clusters, users and contexts`);
}

function accessFrom(
  sources: readonly Source[],
  chosenContext: string | undefined,
  prepare: (entry: Entries, source: Source) => Entries,
): Access & { checkFiles(): Promise<void> } {
  const where = sources.map(({ name }) => name).join(" or ");

  function find(section: Section, name: unknown): Entries {
    for (const source of sources) {
      const list = source.config[`${section}s`];
      const found: unknown = Array.isArray(list) && list.find((each) => isRecord(each) && each.name === name);
      if (isRecord(found)) return prepare(isRecord(found[section]) ? found[section] : {}, source);
    }
    throw new InputError(`there is no ${section} ${JSON.stringify(name)} in ${where}`);
  }

  const contextName = chosenContext ?? sources.map(({ config }) => config["current-context"]).find(Boolean);
  if (!contextName) throw new InputError(`there is no current-context in ${where}. Set one.`);
  const context = find("context", contextName);
  const cluster = find("cluster", context.cluster) as ClusterEntry;
  const user = (context.user ? find("user", context.user) : {}) as UserEntry;
  if (!/^https?:\/\//.test(String(cluster.server)) || !URL.canParse(String(cluster.server))) {
    throw new InputError(
      `the cluster ${JSON.stringify(context.cluster)} in ${where} needs an https:// server`,
    );
  }
  return {
    server: new URL(String(cluster.server)),
    namespace: String(context.namespace || "default"),
    credentials: kubeconfigCredentials(cluster, user),
    async checkFiles() {
      const entries: Entries = { ...cluster, ...user };
      for (const field of PATH_FIELDS.filter((each) => entries[each])) {
        await readFile(String(entries[field])).catch((error: Error) => {
          throw new InputError(`cannot read the ${field} of ${where}: ${error.message}`);
        });
      }
    },
  };
}

function withAbsolutePaths(entry: Entries, { name }: Source): Entries {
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
