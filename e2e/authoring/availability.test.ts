import { ResourceUnavailableError, resource } from "oncrd";
import { waitFor } from "oncrd/testing";
import { expect } from "vitest";
import { faults, isListOf } from "../support/proxy.js";
import { start } from "./one-controller.js";
import { eventually, outcome, startSuite } from "./support.js";

const { cluster, test } = await startSuite();

/** Runs a controller on one ConfigMap. `sees` waits until its last reconcile was given these answers. */
async function observe(scope, kind, definition, options) {
  await scope.configMaps.create("a");
  const answers = [];
  const reconcile = (_, { availability, has }) =>
    void answers.push([availability(kind), outcome(() => has(kind))]);
  const run = await start(scope, { reconcile, ...definition }, options);
  return { ...run, answers, sees: (...answer) => eventually(() => expect(answers.at(-1)).toEqual(answer)) };
}

const UNKNOWN = expect.any(ResourceUnavailableError);
const HELD = { metadata: { finalizers: ["example.com/theirs"] } };

test("an optional kind is absent, available, terminating and absent, each with one reconcile", async ({
  scope,
}) => {
  const routes = scope.kind("routes");
  const { sees, answers } = await observe(scope, routes.name, { owns: [routes.name] });
  await sees("absent", false);
  await routes.install();
  await sees("available", true);
  await routes.create("held", HELD);
  await cluster.delete(routes.crd);
  await sees("terminating", true);
  await routes.patch("held", { metadata: { finalizers: null } });
  await sees("absent", false);
  expect(answers).toHaveLength(4);
});

test("a required kind that is not cached is seen to terminate too", async ({ scope }) => {
  const routes = await scope.installed("routes");
  await routes.create("held", HELD);
  const { sees } = await observe(scope, routes.name, { requiresCRD: routes.name });
  await sees("available", true);
  await cluster.delete(routes.crd);
  await sees("terminating", true);
});

test("a kind that may not be listed is unreadable, and not absent", async ({ scope }) => {
  const routes = await scope.installed("routes");
  const allow = (...apiGroups) =>
    cluster.kubeconfigFor({
      name: scope.namespace,
      namespace: scope.namespace,
      rules: [{ apiGroups, resources: ["*"], verbs: ["*"] }],
    });
  const { sees, answers } = await observe(
    scope,
    routes.name,
    { owns: [routes.name] },
    { kubeconfig: await allow("") },
  );
  await sees("unreadable", UNKNOWN);
  await allow("", scope.group);
  await sees("available", true);
  expect(answers.flat()).not.toContain("absent");
});

test("so is one that arrives and cannot be listed, until it goes", async ({ scope }) => {
  const routes = scope.kind("routes");
  const proxy = await scope.proxy();
  proxy.inject(isListOf("routes"), faults.status(500));
  const { sees } = await observe(
    scope,
    routes.name,
    { owns: [routes.name] },
    { kubeconfig: proxy.kubeconfig },
  );
  await sees("absent", false);
  await routes.install();
  await sees("unreadable", UNKNOWN);
  await routes.uninstall();
  await sees("absent", false);
});

test("and one that is served only in a version that is not accepted", async ({ scope }) => {
  const routes = await scope.installed("routes");
  const Routes = resource(routes.name, { versions: ["v2"] });
  const { sees, ctx } = await observe(scope, Routes, { owns: [Routes] });
  await sees("unreadable", UNKNOWN);
  expect(() => ctx.availability("secrets")).toThrow("is not declared");
});

test("an object that ran during a first list runs again, although the kind goes before that ends", async ({
  scope,
}) => {
  const routes = scope.kind("routes");
  const proxy = await scope.proxy();
  const list = proxy.inject(isListOf("routes"), faults.hold());
  const { sees, ctx } = await observe(
    scope,
    routes.name,
    { owns: [routes.name] },
    { kubeconfig: proxy.kubeconfig },
  );
  await routes.install();
  await waitFor(() => list.hits.length > 0);
  ctx.enqueue(scope.key("a"));
  await sees("unreadable", UNKNOWN);
  await routes.uninstall();
  await sees("absent", false);
});
