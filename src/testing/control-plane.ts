import { generateKeyPairSync, randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { Agent } from "node:https";
import { join } from "node:path";
import { readFilled } from "../kube/credentials/access.js";
import { abortError, HttpTransport } from "../kube/transport.js";
import { type Connection, requester } from "./connection.js";
import { startControllerManager } from "./controller-manager.js";
import { writeKubeconfig } from "./kubeconfig.js";
import { reservePorts } from "./ports.js";
import { CONTROLLER_MANAGER, findProgram } from "./programs.js";
import { type Program, startProgram } from "./tether.js";
import { waitFor } from "./wait-for.js";

const START_TIMEOUT_MS = 100_000;

export interface ControlPlaneOptions {
  /** More flags for kube-apiserver, such as `--feature-gates=...`. */
  readonly apiServerArgs?: readonly string[] | undefined;
  /** Also run kube-controller-manager's garbage collector and namespace controller. Default: false. */
  readonly controllerManager?: boolean | undefined;
}

/** Starts etcd and kube-apiserver on loopback, with their files in `folder`. `signal` ends the wait for them. */
export async function startControlPlane(
  folder: string,
  options: ControlPlaneOptions,
  signal?: AbortSignal,
): Promise<Connection> {
  const etcdPath = await findProgram("etcd");
  const apiServerPath = await findProgram("kube-apiserver");
  const controllerManagerPath = options.controllerManager && (await findProgram(CONTROLLER_MANAGER));
  const token = writeCredentials(folder);
  const ports = await reservePorts();
  const [apiServerPort, etcdPort, etcdPeerPort] = ports.numbers;
  const server = `https://127.0.0.1:${apiServerPort}`;
  const etcdUrl = `http://127.0.0.1:${etcdPort}`;

  // The server writes its own certificate as it starts.
  const caFile = join(folder, "apiserver.crt");
  // The timeout drops an idle connection before the server does, which would race with a request.
  const ownAgent = new Agent({ keepAlive: true, maxSockets: 32, timeout: 30_000 });
  const headers = { authorization: `Bearer ${token}` };
  const credentials = async () => ({ headers, ownAgent, tls: { ca: await readFilled(caFile) } });
  const transport = new HttpTransport(async () => ({
    server: new URL(server),
    namespace: "default",
    credentials,
  }));
  const request = requester(transport);

  const etcd = startProgram(etcdPath, etcdArgs(folder, etcdUrl, etcdPeerPort), join(folder, "etcd.log"));
  let apiServer: Program | undefined;
  let stopControllerManager: (() => Promise<void>) | undefined;
  let closed = false;

  const startApiServer = async (): Promise<void> => {
    if (closed) throw new Error("The cluster has been stopped.");
    const args = [...apiServerArgs(folder, etcdUrl, apiServerPort), ...(options.apiServerArgs ?? [])];
    const started = startProgram(apiServerPath, args, join(folder, "kube-apiserver.log"));
    apiServer = started;
    const isReady = async (): Promise<unknown> => {
      if (signal?.aborted) return abortError(signal);
      await request("GET", "/readyz");
      return request("GET", "/api/v1/namespaces/default");
    };
    const outcome = await waitFor(() => etcd.failure() ?? started.failure() ?? isReady(), {
      timeoutMs: START_TIMEOUT_MS,
      description: "kube-apiserver to be ready",
    }).catch((error: Error) => new Error(`${error.message}\n${started.logTail()}`));
    if (outcome instanceof Error) throw outcome;
  };
  const stopApiServer = async (): Promise<void> => {
    await apiServer?.kill();
    transport.close();
  };
  const close = async (): Promise<void> => {
    closed = true;
    await Promise.all([stopControllerManager?.(), stopApiServer(), etcd.kill()]);
    await ports.release();
  };

  const restartApiServer = async (whileDown?: () => unknown): Promise<void> => {
    await stopApiServer();
    try {
      await whileDown?.();
    } finally {
      await startApiServer();
    }
  };

  try {
    await startApiServer();
    const cluster = { server, "certificate-authority-data": readFileSync(caFile, "base64") };
    const kubeconfig = writeKubeconfig(join(folder, "kubeconfig"), cluster, token);
    if (controllerManagerPath)
      stopControllerManager = await startControllerManager(controllerManagerPath, folder, {
        kubeconfig,
        transport,
      });
    return { cluster, kubeconfig, transport, request, close, restartApiServer };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Writes the key that signs service account tokens, and returns the administrator's token. */
function writeCredentials(folder: string): string {
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  writeFileSync(join(folder, "service-account.key"), privateKey.export({ type: "sec1", format: "pem" }));
  const token = randomBytes(24).toString("hex");
  writeFileSync(join(folder, "tokens.csv"), `${token},admin,admin,system:masters\n`);
  return token;
}

function etcdArgs(folder: string, clientUrl: string, peerPort: number): string[] {
  return [
    `--data-dir=${join(folder, "etcd")}`,
    `--listen-client-urls=${clientUrl}`,
    `--advertise-client-urls=${clientUrl}`,
    `--listen-peer-urls=http://127.0.0.1:${peerPort}`,
    "--unsafe-no-fsync",
    // A lone member still waits for an election before it serves.
    "--heartbeat-interval=20",
    "--election-timeout=100",
  ];
}

function apiServerArgs(folder: string, etcdUrl: string, port: number): string[] {
  return [
    `--etcd-servers=${etcdUrl}`,
    `--cert-dir=${folder}`,
    `--secure-port=${port}`,
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    "--endpoint-reconciler-type=none",
    "--service-cluster-ip-range=10.0.0.0/16",
    "--authorization-mode=RBAC",
    `--token-auth-file=${join(folder, "tokens.csv")}`,
    `--service-account-key-file=${join(folder, "service-account.key")}`,
    `--service-account-signing-key-file=${join(folder, "service-account.key")}`,
    "--service-account-issuer=https://kubernetes.default.svc",
    // It refuses every pod until a controller manager has made the namespace's default account.
    "--disable-admission-plugins=ServiceAccount",
  ];
}
