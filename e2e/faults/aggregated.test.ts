import { type Context, defineController, ResourceUnavailableError } from "oncrd";
import { waitFor } from "oncrd/testing";
import { expect } from "vitest";
import { serveAggregatedApi, untilDiscovered } from "../authoring/aggregated-api.js";
import { startSuite } from "../authoring/support.js";
import { faults } from "../support/proxy.js";

const { cluster, test } = await startSuite();

const NOT_ANSWERING = /the aggregated API of its group is not answering/;

/** Resolves once discovery shows the API, as `Stale` if it is down. */
async function register({ scope, onTestFinished }, { down }) {
  const api = await serveAggregatedApi(cluster, scope, { down });
  onTestFinished(api.close);
  await untilDiscovered(cluster, scope.group, down ? "Stale" : "Current");
  return { ...api, name: `readings.${scope.group}` };
}

test.for(["watching CRDs", "polling discovery"])(
  "while %s, an API that is down is unknown to calls and rows, and is used once it is up",
  async (mode, { scope, onTestFinished }) => {
    const api = await register({ scope, onTestFinished }, { down: true });
    const proxy = await scope.proxy();
    if (mode === "polling discovery") proxy.inject("/customresourcedefinitions", faults.status(403));
    let context: Context;
    const run = await scope.run(
      [
        defineController({ name: "needs", for: api.name, reconcile() {} }),
        defineController({
          name: "may-use",
          for: "configmaps",
          watches: [{ resource: api.name }],
          onStart(ctx) {
            context = ctx;
          },
          reconcile() {},
        }),
      ],
      { kubeconfig: proxy.kubeconfig },
    );
    await run.manager.elected;
    expect((await run.waitForState("may-use", "running")).message).toMatch(NOT_ANSWERING);
    expect(run.row("needs")).toMatchObject({
      reason: "ClusterUnknown",
      message: expect.stringMatching(NOT_ANSWERING),
    });
    for (const { client } of [run.manager, context]) {
      const deleting = client.delete(api.name, scope.key("first"));
      await expect(deleting).rejects.toThrow(ResourceUnavailableError);
      await expect(deleting).rejects.toThrow(NOT_ANSWERING);
    }
    const said = run.logs.filter(({ controller }) => controller === "needs").map(({ message }) => message);
    expect(said).toEqual([expect.stringMatching(NOT_ANSWERING)]);

    await api.comeUp();
    await run.waitForState("needs", "running", { timeoutMs: 90_000 });
    await waitFor(() => context.has(api.name));
    expect(JSON.stringify(run.logs)).not.toContain("is not installed");
  },
);

test("a call finds an API that was registered since the last poll", async ({ scope, onTestFinished }) => {
  const { manager } = await scope.run([]);
  await manager.elected;
  const api = await register({ scope, onTestFinished }, { down: false });
  await waitFor(() => cluster.request("GET", `/apis/${scope.group}/v1`));
  expect(await manager.client.list(api.name)).toHaveLength(1);
});

test("a kind that was not installed is unknown once its API is registered and down", async ({
  scope,
  onTestFinished,
}) => {
  const run = await scope.run(
    defineController({ name: "c", for: `readings.${scope.group}`, reconcile() {} }),
  );
  await run.waitForState("c", "waiting", { reason: "CRDNotFound" });
  const api = await register({ scope, onTestFinished }, { down: true });
  await expect(run.manager.client.delete(api.name, scope.key("first"))).rejects.toThrow(NOT_ANSWERING);
  await run.waitForState("c", "waiting", { reason: "ClusterUnknown" });

  await api.unregister();
  await run.waitForState("c", "waiting", { reason: "CRDNotFound" });
  await run.manager.client.delete(api.name, scope.key("first"));
});

test("a controller that requires an API that is down still finalizes", async ({ scope, onTestFinished }) => {
  const api = await register({ scope, onTestFinished }, { down: true });
  const finalizer = "example.com/clean-up";
  await scope.configMaps.create("held", { metadata: { finalizers: [finalizer] } });
  await scope.configMaps.delete("held");
  const run = await scope.run(
    defineController({
      name: "c",
      for: "configmaps",
      requiresCRD: api.name,
      finalizer,
      reconcile() {},
      finalize() {},
    }),
  );
  await run.waitForState("c", "finalizing", { reason: "ClusterUnknown" });
  await waitFor(async () => !(await scope.configMaps.get("held")));
});
