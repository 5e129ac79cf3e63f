import { readConfiguration } from "../../input/yaml/read.js";
import { LENIENT, STRICT } from "../../input/yaml/rules.js";
import { Source } from "../../input/yaml/source.js";

type Texts<Field extends string> = { readonly [F in Field]?: string };

export type ClusterEntry = Texts<
  "server" | "certificate-authority" | "certificate-authority-data" | "tls-server-name" | "proxy-url"
> & {
  readonly "insecure-skip-tls-verify"?: boolean;
  readonly "disable-compression"?: boolean;
  readonly extensions?: readonly ({ readonly name?: string; readonly extension?: unknown } | null)[] | null;
};

export type ExecEntry = Texts<"apiVersion" | "command" | "installHint" | "interactiveMode"> & {
  readonly args?: readonly unknown[] | null;
  readonly env?: readonly { readonly name: string; readonly value?: unknown }[] | null;
  readonly provideClusterInfo?: boolean;
};

export interface ProviderEntry {
  readonly name?: string;
  readonly config?: Readonly<Record<string, unknown>> | null;
}

export type UserEntry = Texts<
  | `client-${"certificate" | "key"}${"" | "-data"}`
  | "token"
  | "tokenFile"
  | "username"
  | "password"
  | "as"
  | "as-uid"
> & {
  readonly "as-groups"?: string[];
  readonly "as-user-extra"?: Record<string, string[]>;
  readonly "auth-provider"?: ProviderEntry;
  readonly exec?: ExecEntry;
};

/** What a plugin or an auth-provider gives. */
export interface Identity {
  readonly token?: string | undefined;
  readonly cert?: string | undefined;
  readonly key?: string | undefined;
  readonly expiresAt?: number | undefined;
}

/** The parser takes hundreds of bytes for a token or a line, so a limit on a file's size does not bound it. */
const MAX_LINES = 100_000;
const RULES = { ...LENIENT, maxDepth: STRICT.maxDepth, maxDocumentTokens: STRICT.maxDocumentTokens };

/** A kubeconfig or a plugin's answer, either of which may be YAML or JSON. Throws a `YamlError`. */
export function readDocument(name: string, content: Uint8Array | string): unknown {
  const source = new Source(name, content);
  if (source.text.split("\n", MAX_LINES + 2).length > MAX_LINES + 1)
    throw source.error(0, `more than ${MAX_LINES} lines. Split it.`);
  return readConfiguration(source, RULES);
}
