import { defineController, ResourceUnavailableError } from "oncrd";
import { waitFor } from "oncrd/testing";
import { expect } from "vitest";
import { noting, startSuite } from "../authoring/support.js";
import { faults } from "../support/proxy.js";

const { test } = await startSuite();

const NOT_FOUND = faults.answer(404, "404 page not found\n", { "content-type": "text/plain" });

/** A proxy that hides aggregated discovery and, if `bare`, also the CRDs and /readyz. */
async function legacyServer(scope, { bare }) {
  const proxy = await scope.proxy();
  proxy.inject(/^\/apis?$/, faults.rewrite({ accept: "application/json" }));
  if (bare) proxy.inject(/^\/(apis\/apiextensions\.k8s\.io|readyz)/, NOT_FOUND);
  return proxy;
}

test.for([
  ["that has CRDs", false],
  ["that has neither CRDs nor /readyz", true],
])("controllers follow their kinds on a server %s", async ([, bare], { scope }) => {
  const proxy = await legacyServer(scope, { bare });
  await scope.installed("gadgets");
  const widgets = scope.kind("widgets");
  await scope.configMaps.create("settings");
  const seen = [];
  const run = await scope.run(
    [
      defineController({ name: "core", for: "configmaps", reconcile: noting(seen) }),
      defineController({
        name: "custom",
        for: widgets.name,
        reconcile: (_, ctx) => ctx.setStatus({ done: true }),
      }),
    ],
    { kubeconfig: proxy.kubeconfig },
  );
  await waitFor(() => seen.includes("settings"));
  await run.waitForState("custom", "waiting", { reason: "CRDNotFound" });

  await widgets.install();
  await widgets.create("a");
  await waitFor(async () => (await widgets.get("a")).status?.done);
  await widgets.uninstall();
  await run.waitForState("custom", "waiting", { reason: "CRDNotFound" });
  expect(run.logs.some(({ message }) => message.startsWith("the server has no CRDs"))).toBe(bare);
});

test("a group that fails is unknown to rows and calls, until it answers", async ({ scope }) => {
  const proxy = await legacyServer(scope, { bare: true });
  const widgets = await scope.installed("widgets");
  const rule = proxy.inject(({ path }) => path === `/apis/${scope.group}/v1`, faults.status(503));
  const run = await scope.run(
    [
      defineController({ name: "core", for: "configmaps", reconcile() {} }),
      defineController({ name: "custom", for: widgets.name, reconcile() {} }),
    ],
    { kubeconfig: proxy.kubeconfig },
  );
  await run.waitForState("core", "running");
  await waitFor(() =>
    run.row("custom").message?.endsWith(`discovery of ${scope.group}/v1 failed: injected 503`),
  );
  expect(run.row("custom").reason).toBe("ClusterUnknown");
  await expect(run.manager.client.delete(widgets.name, scope.key("a"))).rejects.toThrow(
    ResourceUnavailableError,
  );
  rule.remove();
  await run.waitForState("custom", "running");
});
