import { writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Cluster, waitFor } from "oncrd/testing";
import type { TestContext } from "vitest";
import { definitionOf } from "../../src/definitions/crd/definition.js";
import { crdManifest } from "../../src/definitions/crd/manifest.js";
import { listening } from "../manager/support.js";
import { type Cli, project, runCli, startCli } from "../support/cli.js";
import { kindIn } from "./support.js";

/** `metres` becomes `length`, and v1 gains a default. */
const sourceOf = (group: string, release: number): string => `
  import { defineController, defineCRD, generationChanged } from "oncrd";
  const object = (properties, required) => ({ type: "object", properties, required });
  const [number, string] = [{ type: "integer" }, { type: "string" }];
  const status = object({ seen: number });
  const v1alpha1 = { spec: object({ metres: number, colour: string }, ["metres"]), status };
  const v1 = { spec: object({ length: number, colour: string, twist: { ...string, default: "S" } }, ["length"]), status };
  const TWIST = "example.com/twist";
  const converted = {
    ...v1alpha1,
    up({ metadata: { annotations: { [TWIST]: twist, ...annotations } = {} }, spec: { metres, ...rest } }) {
      if (rest.colour === "cursed") throw new Error("cursed is no colour");
      return { metadata: { annotations }, spec: { ...rest, length: metres, twist } };
    },
    down({ metadata, spec: { length, twist, ...rest } }) {
      const annotations = { ...metadata.annotations, ...(twist && twist !== "S" && { [TWIST]: twist }) };
      return { metadata: { annotations }, spec: { ...rest, metres: length } };
    },
  };
  export const Ropes = defineCRD({ group: "${group}", kind: "Rope", ...[
    { versions: { v1alpha1 } },
    { versions: { v1alpha1: converted, v1 }, storage: "v1alpha1", hub: "v1" },
    { versions: { v1alpha1: converted, v1 }, storage: "v1" },
    { versions: { v1 } },
  ][${release - 1}] });
  export default defineController({
    name: "ropes", requiresCRD: Ropes, filter: generationChanged,
    reconcile: ({ metadata }, { setStatus }) => setStatus({ seen: metadata.generation }),
  });`;

/** Four releases of an operator, whose pods make their own certificate and are behind a Service. */
export async function releases(
  { onTestFinished, onTestFailed }: TestContext,
  cluster: Cluster,
  name: string,
) {
  const group = `${name}.example.com`;
  const numbers = [1, 2, 3, 4];
  const cwd = project(
    Object.fromEntries(numbers.map((n) => [`${n}.js`, sourceOf(group, n)])),
    onTestFinished,
  );
  let endpoint: number | undefined;
  const balancer = createServer({ noDelay: true }, (socket) => {
    if (!endpoint) return void socket.destroy();
    const pod = connect({ host: "127.0.0.1", port: endpoint, noDelay: true }).on("error", () =>
      socket.destroy(),
    );
    socket
      .on("error", () => pod.destroy())
      .pipe(pod)
      .pipe(socket);
  });
  onTestFinished(() => void balancer.close());
  const service = { namespace: "default", name, port: await listening(balancer) };
  const spec = { type: "ExternalName", externalName: "localhost" };
  await cluster.apply({ apiVersion: "v1", kind: "Service", metadata: { name }, spec });

  const crds = {};
  for (const n of numbers) {
    const { Ropes } = await import(pathToFileURL(join(cwd, `${n}.js`)).href);
    crds[n] = crdManifest(definitionOf(Ropes), { service });
    writeFileSync(join(cwd, `${n}.json`), JSON.stringify(crds[n]));
  }

  const options = { cwd, kubeconfig: cluster.kubeconfig, cleanUp: onTestFinished };
  let running: Cli | undefined;
  return {
    ...kindIn(cluster, group),
    crds,
    options,
    file: (release: number) => join(cwd, `${release}.json`),
    migrate: (release: number, ...flags: string[]) =>
      runCli(["migrate", `${release}.json`, ...flags], options),
    /** A rolling update: the old pod leaves once the new one is ready. */
    async rollOut(release: number): Promise<Cli> {
      const converts = release === 2 || release === 3;
      const flags = [
        "--webhook-bind-address=127.0.0.1:0",
        `--webhook-cert-secret=${name}`,
        "--webhook-shutdown-delay=1s",
      ];
      const pod = startCli(["run", `${release}.js`, ...flags], options);
      onTestFailed(() => console.error(pod.lines({ level: /warn|error/ })));
      await waitFor(async () => (await pod.fetch("/readyz")).ok, { timeoutMs: 90_000 });
      endpoint = converts ? Number((await pod.address("webhooks")).split(":")[1]) : undefined;
      await running?.stop();
      running = pod;
      return pod;
    },
  };
}
