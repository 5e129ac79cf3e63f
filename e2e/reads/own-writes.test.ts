import { randomUUID } from "node:crypto";
import { resource } from "oncrd";
import { waitFor } from "oncrd/testing";
import { expect } from "vitest";
import { eventually, outcome, startSuite } from "../authoring/support.js";
import { faults, isWatchOf } from "../support/proxy.js";
import { encoded, namesIn, readerIn } from "./support.js";

const { cluster, test } = await startSuite();

/** An operator whose next call, about an App of its own, runs what `call` is given. */
async function scripted(scope, definition) {
  const bodies = [];
  const results = [];
  const op = await readerIn(scope, {
    ...definition,
    async reconcile({ metadata: { name } }, context) {
      results[name] ??= { value: await bodies[name](context) };
    },
  });
  async function call(body) {
    const name = String(bodies.push(body) - 1);
    await op.apps.create(name);
    return (await waitFor(() => results[name])).value;
  }
  return { ...op, call };
}

test.for([
  ["ctx.cache", ({ cache }, key) => cache.get("secrets", key)],
  ["ctx.get", ({ get }, key) => get("secrets", key)],
])(
  "a password that %s does not find is generated once, however late the watch is",
  async ([, read], { scope }) => {
    const passwords = new Set();
    let calls = 0;
    const op = await readerIn(scope, {
      owns: ["secrets"],
      async reconcile({ metadata: { name } }, context) {
        const password = (await read(context, scope.key(name)))?.data.password ?? encoded(randomUUID());
        passwords.add(password);
        await context.children([{ resource: "secrets", object: { metadata: { name }, data: { password } } }]);
        if (++calls < 5) context.enqueue(scope.key(name));
      },
    });
    const lag = await op.lag("secrets");
    await op.apps.create("a");
    await waitFor(() => calls === 5);
    lag.remove();
    await op.settled();
    expect([...passwords]).toEqual([(await scope.secrets.get("a")).data.password]);
  },
);

test("each read shows what another object's call has written, before the watch does", async ({ scope }) => {
  const parts = await scope.installed("parts");
  const Web = resource(parts.name, { labelSelector: "tier=web" });
  const inTier = (name, tier) => ({ metadata: { ...scope.key(name), labels: { tier } }, spec: { size: 1 } });
  for (const name of ["changed", "deleted", "left"]) await parts.create(name, inTier(name, "web"));
  const op = await scripted(scope, { reads: [Web] });
  const lag = await op.lag("parts");
  await op.call(async ({ client }) => {
    const made = await client.create(Web, inTier("made", "web"));
    made.spec.size = "the caller's own copy";
    await client.create(Web, inTier("outside", "db"));
    await client.patch(Web, scope.key("changed"), { spec: { size: 2 } });
    await client.patch(Web, scope.key("left"), inTier("left", "db"));
    await client.delete(Web, scope.key("deleted"));
  });
  const read = async ({ cache, get, list }) => {
    const names = ["changed", "deleted", "left", "made", "outside"];
    return {
      cached: names.map((name) => cache.get(Web, scope.key(name))?.spec.size),
      got: await Promise.all(names.map(async (name) => (await get(Web, name))?.spec.size)),
      all: [namesIn(cache.list(Web)).sort(), namesIn(await list(Web))],
      small: namesIn(await list(Web, { fields: { "spec.size": 1 } })),
      metadata: Object.keys((await get(Web, "made")).metadata).sort(),
    };
  };
  const early = await op.call(read);
  const sizes = [2, undefined, undefined, 1, undefined];
  const both = ["changed", "made"];
  expect(early).toMatchObject({ cached: sizes, got: sizes, all: [both, both], small: ["made"] });
  lag.remove();
  await op.settled();
  expect(await op.call(read)).toEqual(early);
});

test("a status that one object has set is there for the next", async ({ scope }) => {
  const op = await readerIn(scope, {
    async reconcile({ metadata: { name }, spec }, { setStatus, enqueue, cache, resource, get }) {
      if (name === "b")
        return [cache.get(resource, scope.key("a")), await get(resource, "a")].map((a) => a?.status);
      if (!spec) return;
      await op.lag("apps");
      await setStatus({ phase: "Done" });
      enqueue(scope.key("b"));
    },
  });
  await op.apps.create("b");
  await op.apps.create("a");
  await op.settled();
  await op.apps.patch("a", { spec: { go: true } });
  await eventually(() => expect(op.seen.b).toEqual([{ phase: "Done" }, { phase: "Done" }]));
});

test("after a write that is answered with a Scale, get asks the server and the cache refuses", async ({
  scope,
}) => {
  const labels = { app: "web" };
  const template = { metadata: { labels }, spec: { containers: [{ name: "web", image: "web" }] } };
  await cluster.request("POST", `/apis/apps/v1/namespaces/${scope.namespace}/deployments`, {
    metadata: { name: "web" },
    spec: { replicas: 1, selector: { matchLabels: labels }, template },
  });
  const [kind, key] = ["deployments.apps", scope.key("web")];
  const op = await scripted(scope, { reads: [kind] });
  const lag = await op.lag("deployments");
  await op.call(({ client }) => client.subresource(kind, key, "scale", { body: { spec: { replicas: 3 } } }));
  const read = async ({ cache, get, list }) => [
    (await get(kind, key)).spec.replicas,
    (await list(kind))[0].spec.replicas,
    outcome(() => cache.get(kind, key).spec.replicas),
    outcome(() => cache.list(kind)[0].spec.replicas),
  ];
  const pending = { name: "ResourceUnavailableError", message: expect.stringContaining("has yet to show") };
  expect(await op.call(read)).toMatchObject([3, 3, pending, pending]);
  lag.remove();
  await op.settled();
  expect(await op.call(read)).toEqual([3, 3, 3, 3]);
});

test("a written object that goes before the watch has shown it wakes its owner and its readers", async ({
  scope,
}) => {
  const parts = await scope.installed("parts");
  const op = await readerIn(scope, {
    owns: [parts.name],
    async reconcile({ metadata: { name } }, { children, get }) {
      if (name === "reader") return (await get(parts.name, "p"))?.metadata.uid;
      await children([{ resource: parts.name, object: { metadata: { name: "p" } } }]);
    },
  });
  await op.lag("parts");
  await op.apps.create("owner");
  const first = await waitFor(() => parts.get("p"));
  await waitFor(() => "owner" in op.seen);
  await op.apps.create("reader");
  await waitFor(() => op.seen.reader === first.metadata.uid);
  await parts.delete("p");
  // The watch ends with its events unsent, and cannot be resumed.
  op.proxy.inject(isWatchOf("parts"), faults.errorEvent(410), { times: 1 });
  op.proxy.interrupt(isWatchOf("parts"), faults.reset());
  const second = await waitFor(() => parts.get("p"));
  await waitFor(() => op.seen.reader === second.metadata.uid);
});

test("the echo of a child's write brings no call, unless the call had read that child", async ({ scope }) => {
  const op = await readerIn(scope, {
    owns: ["configmaps"],
    async reconcile({ metadata: { name }, spec }, { children, get, cache }) {
      if (name === "got") await get("configmaps", name);
      if (name === "cached") cache.get("configmaps", scope.key(name));
      await children([{ resource: "configmaps", object: { metadata: { name }, data: spec } }]);
    },
  });
  for (const size of ["1", "2"]) {
    const edit = (name) => op.wokenBy(() => op.apps.create(name, { spec: { size } }));
    expect([await edit("plain"), await edit("got"), await edit("cached")]).toEqual([
      ["plain"],
      ["got", "got"],
      ["cached", "cached"],
    ]);
  }
  expect(await op.wokenBy(() => scope.configMaps.patch("plain", { data: { size: "3" } }))).toEqual(["plain"]);
  expect((await scope.configMaps.get("plain")).data).toEqual({ size: "2" });
});
