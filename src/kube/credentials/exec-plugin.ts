import { isatty } from "node:tty";
import { unlessThrows } from "../../input/unless-throws.js";
import { isRecord } from "../../input/validation.js";
import { checkKeyPair } from "./access.js";
import { type ClusterEntry, type ExecEntry, type Identity, readDocument } from "./entries.js";
import { outputOf } from "./program.js";

const CLUSTER_EXTENSION = "client.authentication.k8s.io/exec";

/** Runs a credential plugin by client-go's protocol. `ca` is the text of the cluster's authority. */
export async function runPlugin(
  exec: ExecEntry,
  cluster: ClusterEntry,
  ca: string | undefined,
  signal: AbortSignal | undefined,
): Promise<Identity> {
  const { apiVersion, command = "", installHint } = exec;
  try {
    const interactive = isInteractive(exec.interactiveMode, isatty(0));
    const spec = { interactive, cluster: exec.provideClusterInfo ? clusterInfo(cluster, ca) : undefined };
    const env = {
      ...process.env,
      ...Object.fromEntries((exec.env ?? []).map(({ name, value }) => [name, String(value ?? "")])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion, kind: "ExecCredential", spec }),
    };
    const args = exec.args?.map(String);
    return identityIn(await outputOf({ command, args, env, interactive, signal }));
  } catch (error) {
    // Arguments or a variable may have been put in this field, and a secret among them.
    const name = command.replace(/([\s=]).*/s, "$1…");
    throw new Error(`cannot get credentials from ${name}: ${causeOf(error as Error, installHint)}`);
  }
}

/** Node's own messages quote the arguments or the environment. */
function causeOf({ code, message }: NodeJS.ErrnoException, installHint = ""): string {
  if (code === "ENOENT") return `it is not installed. ${installHint}`.trim();
  return code ? `it cannot be run (${code})` : message;
}

export function isInteractive(mode: string | undefined, hasTerminal: boolean): boolean {
  if (mode === "Always" && !hasTerminal)
    throw new Error("its interactiveMode is Always, and standard input is not a terminal");
  return hasTerminal && mode !== "Never";
}

function clusterInfo(cluster: ClusterEntry, ca: string | undefined): object {
  return {
    server: cluster.server,
    "tls-server-name": cluster["tls-server-name"] || undefined,
    "insecure-skip-tls-verify": cluster["insecure-skip-tls-verify"] || undefined,
    "certificate-authority-data": ca && Buffer.from(ca).toString("base64"),
    "proxy-url": cluster["proxy-url"] || undefined,
    "disable-compression": cluster["disable-compression"] || undefined,
    config: cluster.extensions?.find((each) => each?.name === CLUSTER_EXTENSION)?.extension,
  };
}

function identityIn(output: Buffer): Identity {
  const answer = unlessThrows(() => readDocument("the answer", output));
  if (!isRecord(answer)) throw new Error("its answer is not a JSON object");
  const { status } = answer;
  if (!isRecord(status)) throw new Error("its answer is not an ExecCredential");
  const [token, cert, key, expiry] = [
    status.token,
    status.clientCertificateData,
    status.clientKeyData,
    status.expirationTimestamp,
  ].map((value) => (typeof value === "string" && value.trim()) || undefined);
  if (!cert !== !key) throw new Error("its answer has only one of a certificate and its key");
  if (cert && key) checkKeyPair(cert, key);
  else if (!token) throw new Error("its answer has neither a token nor a certificate");
  return { token, cert, key, expiresAt: expiry === undefined ? undefined : Date.parse(expiry) || 0 };
}
