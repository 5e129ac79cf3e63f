// Operators on which a simpler tryFaults would give the wrong verdict.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { startCluster } from "oncrd/testing";
import { afterAll, expect, test } from "vitest";
import { Apps, app, changes, controllerWith, newCloud } from "./support.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());
await cluster.installCRD(Apps);

const cloud = newCloud();
const tryWith = (definition, only, scenario = changes(cluster, [{}])) =>
  cluster.tryFaults({ controllers: [controllerWith(definition)], outside: cloud.outside, only }, scenario);
const RESTARTS = "restart after each settled";

test("a value on which the two clean plays agree by chance is no difference", async () => {
  const reconcile = ({ spec }, { setStatus }) => setStatus({ second: spec.second });
  let plays = 0;
  const trial = tryWith({ reconcile }, RESTARTS, (context) =>
    changes(cluster, [{ second: Math.floor(plays++ / 2) }])(context),
  );
  await expect(trial).resolves.toEqual({ plays: 3 });
});

test("there is a crash after an effect that has a generated name", async () => {
  async function reconcile({ status }, { effect, setStatus }) {
    const id = status?.id ?? randomUUID();
    if (!status) await effect(`create ${id}`, () => cloud.set(id, {}));
    await setStatus({ id });
  }
  await expect(tryWith({ reconcile }, "crash after effect #1 by app")).rejects.toThrow("outside has 2");
});

test("an effect of another call ends before the next Manager starts", async () => {
  async function reconcile({ metadata: { name } }, { effect }) {
    if (cloud.has(name)) return;
    await effect(`create ${name}`, async () => {
      await sleep(name === "slow" ? 600 : 150);
      cloud.set(name, (cloud.get(name) ?? 0) + 1);
    });
  }
  const only = "crash after effect create quick #1 by app";
  const trial = tryWith({ concurrency: 2, reconcile }, only, async ({ namespace }) => {
    await Promise.all(["slow", "quick"].map((name) => cluster.apply(app(namespace, {}, name))));
  });
  await expect(trial).resolves.toEqual({ plays: 3 });
});

test("effects in onStart and onStop are no trouble", async () => {
  const definition = {
    onStart: ({ effect }) => effect("register", () => void cloud.set("operator", "up")),
    onStop: ({ effect }) => effect("sign off", () => void cloud.delete("operator")),
    reconcile() {},
  };
  await expect(tryWith(definition)).resolves.toEqual({ plays: 5 });
});

test("a crash during advance skips none of the time", async () => {
  const DAY = 86_400_000;
  async function reconcile({ metadata }, { effect, now }) {
    const age = now() - Date.parse(metadata.creationTimestamp);
    const day = `${Math.floor(age / DAY)}`;
    if (!cloud.has(day)) await effect("back up", () => cloud.set(day, "backup"));
    return { requeueAfterMs: DAY - (age % DAY) };
  }
  const only = "crash after effect back up #2 by app";
  const trial = tryWith({ reconcile }, only, async ({ namespace, advance }) => {
    await cluster.apply(app(namespace));
    await advance("100h");
  });
  await expect(trial).resolves.toEqual({ plays: 3 });
});

test("a restart that puts a new time into a spec is a change", async () => {
  const definition = {
    onStart: () => new Date().toISOString(),
    reconcile: (object, { client, resource, state }) =>
      client.patch(resource, object, { spec: { restartedAt: state } }),
  };
  await expect(tryWith(definition, RESTARTS)).rejects.toThrow(/After a restart.*\s+spec.restartedAt of App/);
});

test("a play that fails before its first settled leaves nothing behind", async () => {
  const made = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "made" } };
  const trial = tryWith({ reconcile() {} }, undefined, async () => {
    await cluster.apply(made);
    throw new Error("a mistake in the scenario");
  });
  await expect(trial).rejects.toThrow("a mistake in the scenario");
  expect(await cluster.get(made)).toBeUndefined();
});
