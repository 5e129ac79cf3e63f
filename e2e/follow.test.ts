import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, expect, test } from "vitest";
import { project, startCli } from "./support/cli.js";
import { objectOf, standInCRD } from "./support/crds.js";
import { isListOf, startProxy } from "./support/proxy.js";

const cluster = await startCluster();
const proxy = await startProxy(cluster);
afterAll(async () => {
  await proxy.stop();
  await cluster.stop();
});

const WIDGETS = "widgets.example.com";
const crd = standInCRD(WIDGETS);
const controllers = `
import { defineController, resource } from "oncrd";

const Widgets = resource<{ spec: { cycle: number } }>("${WIDGETS}");

export default [
  ...["first", "second"].map((name) =>
    defineController({
      name,
      requiresCRD: Widgets,
      reconcile(widget, { log }) {
        log.info("reconciled", { cycle: widget.spec.cycle });
        return { requeueAfterMs: 5 };
      },
    }),
  ),
  defineController({
    name: "neighbour",
    for: resource("configmaps", { labelSelector: "role=marker" }),
    reconcile: (marker, { log }) => log.info("saw", { marker: marker.metadata.name }),
  }),
];`;

test("two controllers follow 20 installs and uninstalls of their CRD, and their neighbour never notices", async () => {
  const cli = startCli(["run", "controllers"], {
    kubeconfig: proxy.kubeconfig,
    cwd: project({ "controllers/widgets.ts": controllers }),
  });
  const both = (each) => Promise.all(["first", "second"].map(each));
  const forWidgets = () => proxy.matching("/apis/example.com/");
  const linesOfBoth = () => cli.lines({ controller: /first|second/ });
  // A round trip through the server and the process, in which anything left running would show itself.
  let markers = 0;
  async function roundTrip() {
    const name = `marker-${markers++}`;
    await cluster.apply({
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name, labels: { role: "marker" } },
    });
    await cli.waitForLine({ message: "saw", marker: name });
  }

  await both((name) => cli.waitForState(name, "waiting", { reason: "CRDNotFound" }));
  await roundTrip();
  expect(forWidgets()).toEqual([]);
  expect((await cli.fetch("/readyz")).status).toBe(200);

  for (let cycle = 1; cycle <= 20; cycle++) {
    await cluster.installCRD(crd);
    await both((name) => cli.waitForState(name, "running", { starts: cycle }));
    await cluster.apply(objectOf(crd, "widget", { spec: { cycle } }));
    await both((controller) => cli.waitForLine({ controller, message: "reconciled", cycle }));
    expect((await cli.status()).informers.filter(({ resource }) => resource === WIDGETS)).toEqual([
      { resource: WIDGETS, version: "v1", objects: 1, users: ["first", "second"] },
    ]);

    await cluster.uninstallCRD(WIDGETS);
    await both((controller) =>
      cli.waitForLine({ controller, state: "stopping", reason: "CRDDeleted" }, { count: cycle }),
    );
    await both((name) => cli.waitForState(name, "waiting", { reason: "CRDNotFound" }));
    expect((await cli.status()).informers.map(({ resource }) => resource)).toEqual(["configmaps"]);
    await waitFor(() => forWidgets().every(({ open }) => !open));
    await roundTrip();
    const [requests, lines] = [forWidgets().length, linesOfBoth().length];
    await roundTrip();
    await roundTrip();
    expect([forWidgets().length, linesOfBoth().length]).toEqual([requests, lines]);
    expect(linesOfBoth().at(-1)).toMatchObject({ state: "waiting" });
  }

  await cli.waitForState("neighbour", "running", { starts: 1 });
  expect(proxy.matching(isListOf("configmaps"))).toHaveLength(1);
  // The CRDs were listed once, so each start and stop came from an event and not from polling.
  expect(proxy.matching(isListOf("customresourcedefinitions"))).toHaveLength(1);

  expect(await cli.stop()).toMatchObject({ code: 0, signal: null });
  // A handle that was left open would have caused a warning.
  expect(cli.lines({ level: /warn|error/ })).toEqual([]);
  await waitFor(() => proxy.connections.open === 0);
});
