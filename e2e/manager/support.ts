import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { type AddressInfo, createServer, type Server } from "node:net";
import { join } from "node:path";
import { type Context, defineController, resource } from "oncrd";
import { type Cluster, type LogLine, type RunManagerOptions, waitFor } from "oncrd/testing";
import type { TestContext } from "vitest";
import { type Cli, type CliOptions, project, startCli } from "../support/cli.js";

export const configMap = (name: string, test: string, data: Record<string, string> = {}) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, namespace: "default", labels: { test } },
  data,
});

/** The ConfigMaps of one test, so that tests can share a server. */
export const configMapsOf = (test: string) => resource("configmaps", { labelSelector: `test=${test}` });

export const controllerOf = (
  name: string,
  reconcile: (object: unknown, context: Context) => unknown = () => {},
) => defineController({ name, for: configMapsOf(name), reconcile: reconcile as () => undefined });

/** Runs `oncrd run` on a module, which has the public API, `Own(test)`, `aborted` and `until` in scope. */
export function launch(
  { onTestFinished: cleanUp }: TestContext,
  module: string,
  flags: readonly string[],
  options: CliOptions,
): Cli {
  const source = `
    import { defineController, defineTask, defineWebhook, resource } from "oncrd";
    const Own = (test) => resource("configmaps", { labelSelector: "test=" + test });
    const aborted = (signal) => new Promise((resolve) => signal.aborted ? resolve() : signal.addEventListener("abort", resolve));
    const until = async (check) => { while (!check()) await new Promise((resolve) => setTimeout(resolve, 10)); };
    ${module}`;
  const cwd = project({ "module.js": source }, cleanUp);
  return startCli(["run", "module.js", ...flags], { cwd, cleanUp, ...options });
}

/** A Manager in this process, which ends with the test. */
export async function manage({ onTestFinished }: TestContext, cluster: Cluster, options: RunManagerOptions) {
  const running = await cluster.runManager(options);
  onTestFinished(() => running.stop().catch(() => {}));
  const lines = (fields: object): LogLine[] =>
    running.logs.filter((line) => Object.entries(fields).every(([name, value]) => line[name] === value));
  const waitForLine = (fields: object, count = 1): Promise<LogLine> =>
    waitFor(() => lines(fields)[count - 1], {
      description: `log line ${count} with ${JSON.stringify(fields)}`,
    });
  const address = async (server: string) =>
    (await waitForLine({ message: "listening", server })).address as string;
  async function get(path: string, server = "probes"): Promise<[number, string]> {
    const response = await fetch(`http://${await address(server)}${path}`);
    return [response.status, await response.text()];
  }
  return { ...running, lines, waitForLine, address, get };
}

export function gate(): { opened: Promise<void>; open(): void } {
  let open = (): void => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { opened, open };
}

export async function listening(server: Server): Promise<number> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}

/** A port that this test holds, and on which every connection is reset. */
export async function deadPort({
  onTestFinished,
}: TestContext): Promise<{ port: number; attempts(): number }> {
  let attempts = 0;
  const server = createServer((socket) => {
    attempts++;
    socket.resetAndDestroy();
  });
  onTestFinished(() => void server.close());
  return { port: await listening(server), attempts: () => attempts };
}

/** Writes a self-signed `tls.crt` and `tls.key` for 127.0.0.1 into a folder. */
export function writeCertificate(folder: string, commonName: string): { cert: string; key: string } {
  const [cert, key] = [join(folder, "tls.crt"), join(folder, "tls.key")];
  const fixed = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split(" ");
  const names = ["-subj", `/CN=${commonName}`, "-addext", "subjectAltName=IP:127.0.0.1"];
  execFileSync("openssl", [...fixed, ...names, "-out", cert, "-keyout", key], { stdio: "pipe" });
  return { cert: readFileSync(cert, "utf8"), key: readFileSync(key, "utf8") };
}

export const base64 = (text: string): string => Buffer.from(text).toString("base64");

/** The text of a kubeconfig with one context. */
export const kubeconfigText = (cluster: object, user: object): string =>
  JSON.stringify({
    clusters: [{ name: "c", cluster }],
    users: [{ name: "u", user }],
    contexts: [{ name: "x", context: { cluster: "c", user: "u" } }],
    "current-context": "x",
  });

/** A scrape's values by series, such as `name{label="value"}`. */
export function samplesOf(scrape: string): Record<string, number> {
  const lines = scrape.split("\n").filter((line) => line && !line.startsWith("#"));
  return Object.fromEntries(lines.map((line) => [line.replace(/ \S+$/, ""), Number(line.split(" ").at(-1))]));
}
