import { defineWebhook } from "oncrd";
import { startCluster } from "oncrd/testing";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { standInCRD } from "../support/crds.js";
import { Apps, app, changes, controllerWith, newCloud } from "./support.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());
await cluster.installCRD(Apps);

const create = changes(cluster, [{}]);
const tryWith = (definition, options, scenario = create) =>
  cluster.tryFaults({ controllers: [controllerWith(definition)], ...options }, scenario);
const marksDone = { reconcile: (_, { setStatus }) => setStatus({ done: true }) };
const CRASH = "crash after patch apps.example.com/status #1 by app";

test("there is a play for each write, lost answer and effect, and for each wait that follows a change", async () => {
  async function reconcile({ status }, { effect, setStatus }) {
    if (!status) await effect("prepare", () => {});
    await setStatus({ done: true });
  }
  const refused = tryWith({ reconcile }, { only: "no such play" }, changes(cluster, [{}], [], [null]));
  expect((await refused.catch(({ message }) => message)).split("\n  ").slice(1)).toEqual([
    "restart after each settled",
    "crash after effect prepare #1 by app",
    CRASH,
    "lost answer to patch apps.example.com/status #1 by app",
    "down until settled #1",
    "down until settled #3",
  ]);
});

test("after a crash, none of the Manager's code goes on, and no onStop is called", async () => {
  const calls = [];
  const definition = {
    onStart: () => void calls.push("start"),
    onStop: () => void calls.push("stop"),
    async reconcile({ status }, { setStatus }) {
      if (status) return;
      try {
        await setStatus({ done: true });
      } finally {
        calls.push("went on");
      }
    },
  };
  const outside = { reset: () => calls.splice(0), read() {} };
  expect(await tryWith(definition, { outside, only: CRASH })).toEqual({ plays: 3 });
  // The last two are the restart that ends each play.
  expect(calls).toEqual(["start", "start", "stop", "start", "stop"]);
});

test("a crashed Manager runs no further effect", async () => {
  const effects = [];
  let starts = 0;
  const definition = {
    onStart: () => ++starts,
    async reconcile({ metadata }, { effect, setStatus, state, stopping }) {
      if (metadata.name === "b") return setStatus({ done: true });
      if (state === 1)
        stopping.addEventListener(
          "abort",
          () => void effect("late", () => effects.push("late")).catch(() => {}),
        );
    },
  };
  await tryWith(
    definition,
    {
      outside: {
        reset() {
          starts = 0;
        },
        read() {},
      },
      only: CRASH,
    },
    async ({ namespace, settled }) => {
      await cluster.apply([app(namespace), app(namespace, {}, "b")]);
      await settled();
    },
  );
  // Each of the two clean plays ends with a stop in order, during which an effect may still run.
  expect(effects).toEqual(["late", "late"]);
});

test("what a scenario makes is gone afterwards, by whatever means it was made, and what was there stays", async () => {
  const kept = await cluster.apply({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "kept" } });
  const names = async (path) =>
    (await cluster.request("GET", path)).items.map(({ metadata }) => metadata.uid);
  const paths = [
    "/api/v1/namespaces",
    "/apis/example.com/v1/apps",
    "/apis/rbac.authorization.k8s.io/v1/clusterroles",
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
  ];
  const before = await Promise.all(paths.map(names));
  const protects = defineWebhook({
    name: "protects",
    for: Apps,
    operations: ["DELETE"],
    validate: () => "it is protected",
  });
  const controllers = [controllerWith({ ...marksDone, finalizer: "example.com/a", finalize() {} }), protects];
  await cluster.tryFaults({ controllers, only: CRASH }, async ({ namespace, settled }) => {
    await cluster.kubectl("create", "clusterrole", "made", "--verb=get", "--resource=pods");
    await cluster.installCRD(standInCRD("things.example.com"));
    await cluster.apply(app(namespace));
    await settled();
    await expect(cluster.delete(app(namespace))).rejects.toThrow("it is protected");
  });
  expect(await Promise.all(paths.map(names))).toEqual(before);
  expect(await cluster.get(kept)).toEqual(kept);
});

test("a field that counts calls differs, unless it is ignored", async () => {
  const cloud = newCloud();
  async function reconcile({ status }, { effect, setStatus }) {
    if (!status) await effect("count", () => cloud.set("calls", (cloud.get("calls") ?? 0) + 1));
    await setStatus({ done: true });
  }
  const options = { outside: cloud.outside, only: "crash after effect count #1 by app" };
  await expect(tryWith({ reconcile }, options)).rejects.toThrow("outside.calls is 2, and should be 1");
  await tryWith({ reconcile }, { ...options, ignore: ["outside.calls"] });
});

test("an assertion of the scenario that fails is the cause, and names the play", async () => {
  const failure = await tryWith(marksDone, {}, async ({ namespace }) => {
    await cluster.apply(app(namespace));
    expect((await cluster.get(app(namespace))).status).toBeDefined();
  }).catch((error) => error);
  expect(failure.message).toContain('the play "down until settled #1" went wrong');
  expect(failure.cause.name).toBe("AssertionError");
});

test.for([
  [
    "never settles",
    { reconcile: () => ({ requeueAfterMs: 100 }) },
    /a clean play.*Timed out after 300 ms.*not done with apps.example.com/s,
  ],
  [
    "has too many writes",
    {
      async reconcile(_, { effect }) {
        for (;;) await effect("again", () => new Promise(setImmediate));
      },
    },
    /more than 100 writes and effects/,
  ],
  ["gives the operator nothing to do", { reconcile() {} }, /no write and ran no effect/],
])("a scenario that %s ends with a message that says so", async ([, definition, message]) => {
  const trial = tryWith(definition, {}, async ({ namespace, settled }) => {
    await cluster.apply(app(namespace));
    await settled({ timeoutMs: 300 });
  });
  await expect(trial).rejects.toThrow(message);
});

test("it refuses to share the cluster with a Manager", async () => {
  const { stop } = await cluster.runManager({});
  onTestFinished(stop);
  await expect(tryWith(marksDone)).rejects.toThrow("needs the cluster to itself");
});
