import { defineController } from "oncrd";
import { waitFor } from "oncrd/testing";
import { expect } from "vitest";
import { gate, startSuite } from "../authoring/support.js";
import { faults } from "../support/proxy.js";

const { cluster, test } = await startSuite();

const warningsIn = ({ logs }) => logs.filter(({ message }) => message.startsWith("the API server warns"));

async function start(scope, name, options) {
  const started = gate();
  const controller = defineController({ name, for: "podtemplates", onStart: started.open, reconcile() {} });
  const running = await scope.run(controller, options);
  return { running, client: (await started.opened).client };
}

test("each mistyped field is logged once, with the controller and the request", async ({ scope }) => {
  const { running, client } = await start(scope, "typist");
  for (const name of ["a", "b"])
    await client.create("configmaps", { metadata: scope.key(name), dta: {}, 'dä,"ta': {} });
  await client.patch("configmaps", scope.key("a"), { last: 1 });
  await waitFor(() => warningsIn(running).some(({ message }) => message.includes("last")));
  const request = `create configmaps ${scope.namespace}/a`;
  expect(warningsIn(running)).toMatchObject([
    { level: "warn", controller: "typist", request, message: 'the API server warns: unknown field "dta"' },
    // A key that is no name may be a value that lost its way.
    { controller: "typist", request, message: 'the API server warns: unknown field "…"' },
    { controller: "typist", request: `patch configmaps ${scope.namespace}/a` },
  ]);
});

test("a warning about a Secret quotes nothing of it", async ({ scope }) => {
  const { running, client } = await start(scope, "typist");
  await client.create("secrets", { metadata: scope.key("a"), hunter2: "" });
  const { message } = await waitFor(() => warningsIn(running)[0]);
  expect(message).toContain("unknown field (withheld");
  expect(JSON.stringify(running.logs)).not.toContain("hunter2");
});

test("a refusal's warning is logged too, however long", async ({ scope }) => {
  const proxy = await scope.proxy();
  const { running, client } = await start(scope, "typist", { kubeconfig: proxy.kubeconfig });
  proxy.inject("/configmaps", faults.status(422, {}, { warning: `299 - "${"x".repeat(20_000)}"` }));
  await expect(client.patch("configmaps", scope.key("a"), {})).rejects.toMatchObject({ code: 422 });
  const { message } = await waitFor(() => warningsIn(running)[0]);
  expect(message).toBe(`the API server warns: ${"x".repeat(997)}…`);
});

test("a controller that only caches a deprecated version is told once", async ({ scope }) => {
  const widgets = scope.kind("widgets");
  Object.assign(widgets.crd.spec.versions[0], { deprecated: true, deprecationWarning: "move on" });
  await cluster.installCRD(widgets.crd);
  const seen = gate();
  const running = await scope.run(
    defineController({ name: "reader", requiresCRD: widgets.name, reconcile: () => seen.open() }),
  );
  await running.waitForState("reader", "running");
  await widgets.create("a");
  await seen.opened;
  expect(warningsIn(running)).toMatchObject([
    { controller: "reader", message: "the API server warns: move on" },
  ]);
});
