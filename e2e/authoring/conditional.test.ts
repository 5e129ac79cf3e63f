import { resource } from "oncrd";
import { expect } from "vitest";
import { faults } from "../support/proxy.js";
import { startSuite } from "./support.js";

const { test } = await startSuite();

async function clientIn(scope) {
  const proxy = await scope.proxy();
  const { manager, stop } = await scope.run([], { kubeconfig: proxy.kubeconfig });
  const requests = () => proxy.matching("/configmaps").map(({ method }) => method);
  return { client: manager.client, proxy, requests, stop };
}

const WRITES = {
  update: (write, data) => write.update({ data }),
  apply: (write, data) => write.apply({ data }),
  patch: (write, data) => write.patch({ data }),
};

test.for(Object.keys(WRITES))(
  "%s takes one request, and is decided again if another came first",
  async (method, { scope }) => {
    const { client, requests } = await clientIn(scope);
    const first = await scope.configMaps.create("a", { data: { text: "a" } });
    const append = (letter) =>
      client.conditionally("configmaps", first, (current, write) =>
        WRITES[method](write, { text: current.data.text + letter }),
      );
    await append("b");
    expect(requests()).toHaveLength(1);
    expect((await append("c")).data).toEqual({ text: "abc" });
    expect(requests()).toHaveLength(4);
  },
);

test.for(["create", ...Object.keys(WRITES)])(
  "%s leaves an object alone that was absent when it was read",
  async (method, { scope }) => {
    const { client } = await clientIn(scope);
    const result = await client.conditionally("configmaps", scope.key("a"), async (current, write) => {
      if (current) return "theirs";
      await scope.configMaps.create("a", { data: { by: "them" } });
      await write[method]({ data: { by: "us" } });
    });
    expect([result, (await scope.configMaps.get("a")).data]).toEqual(["theirs", { by: "them" }]);
  },
);

test.for([
  ["is deleted", (objects) => objects.delete("a")],
  [
    "is deleted and made again",
    (objects) => objects.delete("a").then(() => objects.create("a", { metadata: { labels: { in: "yes" } } })),
  ],
  ["leaves the selector", (objects) => objects.patch("a", { metadata: { labels: null } })],
])("an object that %s is absent for the next decision", async ([, change], { scope }) => {
  const { client } = await clientIn(scope);
  const first = await scope.configMaps.create("a", { metadata: { labels: { in: "yes" } } });
  await change(scope.configMaps);
  const seen = [];
  await client.conditionally(
    resource("configmaps", { labelSelector: "in" }),
    first,
    async (current, write) => {
      seen.push(current);
      if (current) await write.patch({ data: { by: "us" } });
    },
  );
  expect(seen).toEqual([first, undefined]);
  expect((await scope.configMaps.get("a"))?.data).toBeUndefined();
});

test("each write builds on the one before it, unless that was a dry run", async ({ scope }) => {
  const { client, requests } = await clientIn(scope);
  await client.conditionally("configmaps", scope.key("a"), async (_, write) => {
    await write.create({}, { dryRun: true });
    await write.apply({ data: { step: "1" } });
    await write.delete({ dryRun: true });
    await write.patch({ data: { step: "2" } });
    await write.delete();
    await write.create({ data: { step: "3" } });
  });
  expect(requests()).toEqual(["GET", "POST", "PATCH", "DELETE", "PATCH", "DELETE", "POST"]);
  expect((await scope.configMaps.get("a")).data).toEqual({ step: "3" });
});

test("a conflict is the caller's if the object has not changed, or after ten decisions", async ({
  scope,
}) => {
  const { client, proxy, requests } = await clientIn(scope);
  const first = await scope.configMaps.create("a");
  proxy.inject(({ method }) => method === "DELETE", faults.status(409), { times: 1 });
  const unchanged = client.conditionally("configmaps", first, (_, write) => write.delete());
  await expect(unchanged).rejects.toMatchObject({ code: 409 });
  expect(requests()).toEqual(["DELETE", "GET"]);

  let decisions = 0;
  const restless = client.conditionally("configmaps", first, async (_, write) => {
    await scope.configMaps.patch("a", { data: { changes: `${++decisions}` } });
    await write.delete();
  });
  await expect(restless).rejects.toMatchObject({ code: 409 });
  expect(decisions).toBe(10);
});
