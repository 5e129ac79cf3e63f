import { once } from "node:events";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { connect as connectTls } from "node:tls";
import { pathToFileURL } from "node:url";
import { type Cluster, waitFor } from "oncrd/testing";
import type { TestContext } from "vitest";
import { parseAllDocuments } from "yaml";
import { renderRbac } from "../../src/cli/rbac/render.js";
import { crdManifest } from "../../src/definitions/crd/manifest.js";
import { webhookEntries } from "../../src/manager/webhooks/entries.js";
import { convertedCrds } from "../../src/manager/webhooks/needed.js";
import { listening } from "../manager/support.js";
import { type Cli, project, startCli } from "../support/cli.js";

export const decoded = (base64 = ""): string => Buffer.from(base64, "base64").toString();

/** A connection that is kept would hide a certificate that the API server does not trust. */
const HANG_UP = `
  import { subscribe } from "node:diagnostics_channel";
  if (process.argv.includes("run"))
    subscribe("http.server.request.start", ({ response }) => response.setHeader("connection", "close"));`;

const operatorIn = (group: string): string => `
  import { defineCRD, defineWebhook } from "oncrd";
  // The X.509 library brings reflect-metadata along.
  if (process.argv.includes("run")) process.on("exit", () => Reflect.getMetadata && console.log("loaded X.509"));
  const spec = (field) => ({ type: "object", properties: { [field]: { type: "number" } } });
  const Ropes = defineCRD({
    group: "${group}", kind: "Rope", storage: "v2",
    versions: {
      v1: {
        spec: spec("metres"),
        up: ({ spec }) => ({ spec: { cm: spec.metres * 100 } }),
        down: ({ spec }) => ({ spec: { metres: spec.cm / 100 } }),
      },
      v2: { spec: spec("cm") },
    },
  });
  export default defineWebhook({
    name: "ropes", for: Ropes,
    validate: ({ spec }) => (spec.cm < 0 ? "too short" : undefined),
    mutate(rope) { rope.metadata.labels = { seen: "yes" }; },
  });`;

/**
 * An operator as the chart installs it, in a namespace of its own and with only the rights that `oncrd rbac`
 * prints. Its Service passes each connection to the next of its endpoints.
 */
export async function install(
  { onTestFinished, onTestFailed }: TestContext,
  cluster: Cluster,
  namespace: string,
  { keepAlive = false, confined = false } = {},
) {
  const source = operatorIn(`${namespace}.example.com`) + (keepAlive ? "" : HANG_UP);
  const cwd = project({ "operator.js": source }, onTestFinished);
  const items = [(await import(pathToFileURL(join(cwd, "operator.js")).href)).default];
  const endpoints = new Map<Cli, number>();
  let turn = 0;
  const balancer = createServer({ noDelay: true }, (socket) => {
    const port = [...endpoints.values()][turn++ % endpoints.size];
    if (!port) return void socket.destroy();
    const pod = connect({ host: "127.0.0.1", port, noDelay: true }).on("error", () => socket.destroy());
    socket
      .on("error", () => pod.destroy())
      .pipe(pod)
      .pipe(socket);
  });
  onTestFinished(() => void balancer.close());
  const service = { namespace, name: "hooks", port: await listening(balancer) };

  const options = {
    namespace: confined ? [namespace] : [],
    webhookCertSecret: "cert",
    webhookService: `${namespace}/hooks`,
  };
  const roles = parseAllDocuments(renderRbac(items, { ...options, name: namespace }).yaml).map((each) =>
    each.toJS(),
  );
  const kubeconfig = await cluster.kubeconfigFor({ name: "operator", namespace, rules: [] });
  const subjects = [{ kind: "ServiceAccount", name: "operator", namespace }];
  const bindings = roles.map(({ apiVersion, kind, metadata }) => {
    const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind, name: metadata.name };
    return { apiVersion, kind: `${kind}Binding`, metadata, roleRef, subjects };
  });
  const spec = { type: "ExternalName", externalName: "localhost" };
  await cluster.apply([
    ...roles,
    ...bindings,
    { apiVersion: "v1", kind: "Service", metadata: { namespace, name: "hooks" }, spec },
  ]);

  const { validating, mutating } = webhookEntries(items);
  const configurations = Object.entries({ Validating: validating, Mutating: mutating }).map(
    ([sort, entries]) => ({
      apiVersion: "admissionregistration.k8s.io/v1",
      kind: `${sort}WebhookConfiguration`,
      metadata: { name: `hooks.${namespace}` },
      webhooks: entries.map(({ path, skipOwnNamespace: _, ...entry }) => ({
        ...entry,
        timeoutSeconds: 30,
        clientConfig: { service: { ...service, path } },
      })),
    }),
  );
  await cluster.apply(configurations);
  const crd = crdManifest(convertedCrds(items)[0], { service });
  const secret = { apiVersion: "v1", kind: "Secret", metadata: { namespace, name: "cert" } };

  function start(...flags: string[]): Cli {
    if (confined) flags.push(`--namespace=${namespace}`);
    const own = [
      "--webhook-bind-address=127.0.0.1:0",
      "--webhook-cert-secret=cert",
      `--webhook-service=${namespace}/hooks`,
    ];
    const cli = startCli(["run", "operator.js", "--log-level=debug", ...own, ...flags], {
      cwd,
      kubeconfig,
      cleanUp: onTestFinished,
    });
    onTestFailed(() => console.error(cli.stderr));
    return cli;
  }

  /** Makes it an endpoint once it is ready. */
  async function ready(cli: Cli): Promise<Cli> {
    await waitFor(async () => (await cli.fetch("/readyz")).ok, { timeoutMs: 90_000 });
    endpoints.set(cli, await portOf(cli));
    return cli;
  }

  /** A write that needs all three webhooks, and a read of the answer. */
  async function write(name: string, metres: number): Promise<void> {
    const apiVersion = `${namespace}.example.com/v1`;
    const path = `/apis/${apiVersion}/namespaces/${namespace}/ropes/${name}?fieldManager=test`;
    const body = { apiVersion, kind: "Rope", metadata: { name }, spec: { metres } };
    const rope = await cluster.request("PATCH", path, body, "application/apply-patch+yaml");
    if (rope.spec.metres !== metres || rope.metadata.labels?.seen !== "yes")
      throw new Error(JSON.stringify(rope));
  }

  /** Writes without a break, until the result is asked for. */
  function stream() {
    const failures: string[] = [];
    let count = 0;
    let over = false;
    const writers = ["a", "b"].map(async (name) => {
      while (!over && count < 100_000)
        await write(name, ++count).catch((error) => failures.push(error.message));
    });
    async function end(): Promise<string[]> {
      over = true;
      await Promise.all(writers);
      return failures;
    }
    onTestFinished(async () => void (await end()));
    async function more(writes: number): Promise<void> {
      const goal = count + writes;
      await waitFor(() => count >= goal);
    }
    return { more, end };
  }

  return {
    ...{ roles, configurations, crd, secret, endpoints, start, ready, write, stream },
    host: `hooks.${namespace}.svc`,
    /** The Secret's data, decoded. */
    async stored(): Promise<Record<string, string>> {
      const entries = Object.entries((await cluster.get(secret))?.data ?? {});
      return Object.fromEntries(entries.map(([key, value]) => [key, decoded(value)]));
    },
    /** Of the two configurations and the CRD. */
    async bundles(): Promise<string[]> {
      const objects = await Promise.all([...configurations, crd].map((each) => cluster.get(each)));
      const callers = objects.flatMap((each) => each?.webhooks ?? each?.spec.conversion.webhook ?? []);
      return callers.map(({ clientConfig }) => decoded(clientConfig.caBundle));
    },
  };
}

async function portOf(cli: Cli): Promise<number> {
  return Number((await cli.address("webhooks")).split(":")[1]);
}

/** The certificate that a new connection gets. */
export async function servedBy(cli: Cli): Promise<string> {
  const socket = connectTls({ host: "127.0.0.1", port: await portOf(cli), rejectUnauthorized: false });
  await once(socket, "secureConnect");
  const pem = String(socket.getPeerX509Certificate());
  socket.destroy();
  return pem;
}
