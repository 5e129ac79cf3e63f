import { defineController, resource, TerminalError } from "oncrd";
import { waitFor } from "oncrd/testing";
import { describe, expect } from "vitest";
import { startSuite } from "./authoring/support.js";
import { CONTROLLER_MANAGER } from "./support/controller-manager.js";
import { objectOf, standInCRD } from "./support/crds.js";
import { faults, isWatchOf } from "./support/proxy.js";

const { cluster, test } = await startSuite({ controllerManager: Boolean(CONTROLLER_MANAGER) });
const configMap = (namespace, name, data?) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { namespace, name },
  data,
});

const run = (scope, definition, options?) =>
  scope.run(defineController({ name: "c", ...definition }), options);

describe("settled", () => {
  test("it waits for the start, and for all the work that own writes cause", async ({ scope }) => {
    await cluster.apply(configMap(scope.namespace, "a", { count: "0" }));
    const operator = await run(scope, {
      for: "configmaps",
      async reconcile(object, { client }) {
        const count = Number(object.data.count);
        if (count < 20) await client.patch("configmaps", object, { data: { count: `${count + 1}` } });
      },
    });
    await operator.settled();
    expect((await scope.configMaps.get("a")).data).toEqual({ count: "20" });
  });

  test.for(["configmaps", "customresourcedefinitions"])(
    "it waits for an event of %s that is held up on its way",
    async (plural, { scope }) => {
      const proxy = await scope.proxy();
      const widgets = scope.kind("widgets");
      await cluster.apply(configMap(scope.namespace, "a"));
      let seen: unknown;
      const reconcile = ({ data }, { has }) => {
        seen = data !== undefined || has(widgets.name);
      };
      const definition = { for: "configmaps", owns: [widgets.name], reconcile };
      const operator = await run(scope, definition, { kubeconfig: proxy.kubeconfig });
      await operator.settled();
      const holds = [proxy.inject, proxy.interrupt].map((give) =>
        give(isWatchOf(plural), faults.holdResponse()),
      );
      await (plural === "configmaps"
        ? cluster.apply(configMap(scope.namespace, "a", { a: "b" }))
        : widgets.install());
      await expect(operator.settled({ timeoutMs: 300 })).rejects.toThrow("Timed out");
      expect(seen).toBe(false);
      for (const hold of holds) hold.remove();
      await operator.settled();
      expect(seen).toBe(true);
    },
  );

  test("it waits for the instance of a new CRD", async ({ scope }) => {
    const seen = [];
    const widgets = scope.kind("widgets");
    const operator = await run(scope, {
      requiresCRD: { each: { group: scope.group } },
      reconcile: ({ metadata }) => void seen.push(metadata.name),
    });
    await operator.settled();
    await widgets.install();
    await widgets.create("a");
    await operator.settled();
    expect(seen).toContain("a");
  });

  test("it waits out retries and a requeue that is near, but not one far ahead", async ({ scope }) => {
    await scope.configMaps.create("a");
    let calls = 0;
    const operator = await run(scope, {
      for: "configmaps",
      reconcile() {
        if (++calls < 3) throw new Error("not yet");
        return { requeueAfterMs: calls === 3 ? 300 : 3_600_000 };
      },
    });
    await operator.settled();
    expect(calls).toBe(4);
    await expect(operator.settled({ dueWithinMs: 3_600_000, timeoutMs: 50 })).rejects.toThrow(
      `c is not done with configmaps ${scope.namespace}/a: it waits out the requeueAfterMs`,
    );
  });

  test.for([Error, TerminalError])(
    "it names an object that fails, until that is mended",
    async (Thrown, { scope }) => {
      await scope.configMaps.create("a");
      const operator = await run(scope, {
        for: "configmaps",
        reconcile({ data }) {
          if (!data) throw new Thrown("no data");
        },
      });
      await expect(operator.settled()).rejects.toThrow(
        `The Manager cannot settle\n  c: configmaps ${scope.namespace}/a is failing: no data`,
      );
      await scope.configMaps.patch("a", { data: { a: "b" } });
      await operator.settled();
    },
  );

  test("it names an object that loops, with the write and the field", async ({ scope }) => {
    await scope.configMaps.create("a");
    const operator = await run(scope, {
      for: "configmaps",
      async reconcile(object, { client }) {
        await client.patch("configmaps", object, { data: { at: `${performance.now()}` } });
      },
    });
    await expect(operator.settled()).rejects.toThrow(
      /cannot settle\n.*\/a is looping: its own write \(patch configmaps .*a\) keeps changing data.at/,
    );
  });

  test("it fails for a controller that cannot start, and for a Manager that has stopped", async ({
    scope,
  }) => {
    const onStart = () => Promise.reject(new Error("no database"));
    const operator = await run(scope, { for: "configmaps", onStart, reconcile() {} });
    await expect(operator.settled()).rejects.toThrow(/c has failed: .*no database/);
    await operator.stop();
    await expect(operator.settled()).rejects.toThrow("The Manager stopped");
  });
});

test("get takes a resource, and reads the version that it names", async ({ scope }) => {
  const name = `gadgets.${scope.group}`;
  const crd = standInCRD(name, { versions: ["v1", "v2"] });
  expect(await cluster.get(name, { name: "a" })).toBeUndefined();
  await cluster.installCRD(crd);
  const stored = await cluster.apply(objectOf(crd, "a"));
  expect(await cluster.get(resource(name), { name: "a" })).toEqual(stored);
  expect((await cluster.get(resource(name, { versions: ["v2"] }), stored)).apiVersion).toBe(
    `${scope.group}/v2`,
  );
  expect(await cluster.get(name, { name: "a", namespace: scope.namespace })).toBeUndefined();
  expect(await Promise.all([stored].map(cluster.get))).toEqual([stored]);
  expect((await cluster.get("namespaces", { name: scope.namespace })).kind).toBe("Namespace");
  await expect(cluster.get(resource(name, { versions: ["v3"] }), stored)).rejects.toThrow(
    "serves v1, v2, not v3",
  );
  await expect(cluster.get(name, "a")).rejects.toThrow('such as { name: "a" }');
});

describe.skipIf(!CONTROLLER_MANAGER)("controllerManager", () => {
  test("what an object of a new CRD owns is collected", async ({ scope }) => {
    const widgets = scope.kind("widgets");
    await widgets.install();
    const owner = await widgets.create("a");
    const { apiVersion, kind, metadata } = owner;
    const child = configMap(scope.namespace, "child");
    child.metadata.ownerReferences = [{ apiVersion, kind, name: "a", uid: metadata.uid }];
    await cluster.apply(child);
    await cluster.delete(owner);
    await waitFor(async () => !(await cluster.get(child)));
  });

  test("a deleted namespace empties and goes", async ({ scope }) => {
    await scope.configMaps.create("a");
    const namespace = await cluster.get("namespaces", { name: scope.namespace });
    await cluster.delete(namespace);
    await waitFor(async () => !(await cluster.get(namespace)));
    expect(await scope.configMaps.get("a")).toBeUndefined();
  });
});
