import { once } from "node:events";
import { resource } from "oncrd";
import { waitFor } from "oncrd/testing";
import { expect } from "vitest";
import { eventually, gate, ownedBy, startSuite } from "../authoring/support.js";
import { faults, isListOf } from "../support/proxy.js";
import { encoded, namesIn, readerIn } from "./support.js";

const { test } = await startSuite();

const using = (server) => ({ spec: { server } });
const caught = (promise) => promise.catch(({ message }) => message);

test("an object that comes, changes or goes wakes its readers, and no others", async ({ scope }) => {
  const servers = await scope.installed("servers");
  const op = await readerIn(scope, {
    reads: [servers.name],
    reconcile: async ({ spec }, { get }) => (await get(servers.name, spec.server))?.spec?.size,
  });
  for (const [name, server] of Object.entries({ a: "one", b: "one", c: "two" }))
    await op.apps.create(name, using(server));
  expect(await op.wokenBy(() => servers.create("one", { spec: { size: 1 } }))).toEqual(["a", "b"]);
  expect(op.seen).toEqual({ a: 1, b: 1, c: undefined });
  expect(await op.wokenBy(() => servers.patch("one", { spec: { size: 2 } }))).toEqual(["a", "b"]);
  expect(op.explain().reconciles[0]).toMatchObject({
    causes: [{ type: "read", resource: servers.name, name: "one", event: "changed", fields: ["spec.size"] }],
    reads: [{ verb: "get", resource: servers.name, ...scope.key("one"), found: 1 }],
  });
  expect(await op.wokenBy(() => servers.create("three"))).toEqual([]);

  await op.apps.patch("a", using("two"));
  expect(await op.wokenBy(() => servers.delete("one"))).toEqual(["b"]);
  expect(op.seen.b).toBeUndefined();
  await op.apps.delete("c");
  expect(await op.wokenBy(() => servers.create("two"))).toEqual(["a"]);
});

test("a change during the call brings another", async ({ scope }) => {
  const servers = await scope.installed("servers");
  await servers.create("one", { spec: { size: 1 } });
  const [hasRead, mayEnd] = [gate(), gate()];
  const op = await readerIn(scope, {
    reads: [servers.name],
    async reconcile(_, { get, cache }) {
      const { spec } = await get(servers.name, "one");
      hasRead.open(cache);
      await mayEnd.opened;
      return spec.size;
    },
  });
  await op.apps.create("a");
  const cache = await hasRead.opened;
  await servers.patch("one", { spec: { size: 2 } });
  await waitFor(() => cache.get(servers.name, scope.key("one")).spec.size === 2);
  mayEnd.open();
  await op.settled();
  expect(op.seen.a).toBe(2);
});

test("after a call that threw, what it read and what the last good one read both wake it", async ({
  scope,
}) => {
  const servers = await scope.installed("servers");
  const op = await readerIn(scope, {
    reads: [servers.name],
    options: { maxRetries: 0 },
    async reconcile({ spec }, { get }) {
      await get(servers.name, spec.server);
      if (spec.server !== "good") throw new Error("no");
    },
  });
  const untilFailed = () => expect(op.settled()).rejects.toThrow(/^The Manager cannot settle/);
  const wakes = async (name) => {
    const before = op.explain().reconciles[0].id;
    await servers.create(name);
    await untilFailed();
    return op.explain().reconciles[0].id !== before;
  };
  await op.wokenBy(() => op.apps.create("a", using("good")));
  for (const server of ["first", "second"]) {
    await op.apps.create("a", using(server));
    await untilFailed();
  }
  expect([await wakes("good"), await wakes("second"), await wakes("first")]).toEqual([true, true, false]);
});

test("a list follows what enters and leaves it, by fields, labels and namespace", async ({ scope }) => {
  const roles = await scope.installed("roles");
  const other = await scope.otherNamespace("b");
  const op = await readerIn(scope, {
    reads: [roles.name],
    options: { namespace: [scope.namespace, other] },
    reconcile: async ({ spec }, { list }) => namesIn(await list(roles.name, spec)),
  });
  const { namespace } = scope;
  await op.apps.create("field", { spec: { namespace, fields: { "spec.server": "one", "spec.size": 3 } } });
  await op.apps.create("item", { spec: { fields: { "spec.grants.on": "shop" } } });
  await op.apps.create("label", { spec: { namespace, labels: "tier=web,!canary" } });
  await op.settled();
  expect(op.seen).toEqual({ field: [], item: [], label: [] });

  const spec = { server: "one", size: 3 };
  expect(await op.wokenBy(() => roles.create("z", { spec }))).toEqual(["field"]);
  expect(await op.wokenBy(() => roles.create("m", { spec }))).toEqual(["field"]);
  expect(await op.wokenBy(() => roles.create("n", { spec: { ...spec, size: 4 } }))).toEqual([]);
  const grants = [{ on: "blog" }, { on: "shop" }];
  expect(await op.wokenBy(() => roles.in(other).create("o", { spec: { ...spec, grants } }))).toEqual([
    "item",
  ]);
  expect(await op.wokenBy(() => roles.patch("n", { metadata: { labels: { tier: "web" } } }))).toEqual([
    "label",
  ]);
  expect(op.seen).toEqual({ field: ["m", "z"], item: ["o"], label: ["n"] });

  expect(await op.wokenBy(() => roles.patch("z", using("two")))).toEqual(["field"]);
  expect(await op.wokenBy(() => roles.patch("n", { metadata: { labels: { canary: "" } } }))).toEqual([
    "label",
  ]);
  expect(await op.wokenBy(() => roles.in(other).delete("o"))).toEqual(["item"]);
  expect(op.seen).toEqual({ field: ["m"], item: [], label: [] });
  expect(op.explain("field").reconciles[0].reads).toEqual([
    { verb: "list", resource: roles.name, namespace, by: ["spec.server", "spec.size"], found: 1 },
  ]);
});

test("an absent kind has no objects until it arrives, and one that cannot be listed throws", async ({
  scope,
}) => {
  const servers = scope.kind("servers");
  const op = await readerIn(scope, {
    reads: [servers.name],
    reconcile: (_, { get, list }) => caught(Promise.all([get(servers.name, "one"), list(servers.name)])),
  });
  await op.apps.create("a");
  await op.settled();
  expect(op.seen.a).toEqual([undefined, []]);

  const refusal = op.proxy.inject(isListOf("servers"), faults.status(403));
  await servers.install();
  await servers.create("one");
  await eventually(() => expect(op.seen.a).toMatch(/cannot list servers.*403/));
  refusal.remove();
  await eventually(() => expect(op.seen.a).toMatchObject([{ metadata: { name: "one" } }, [{}]]));
  await servers.uninstall();
  await eventually(() => expect(op.seen.a).toEqual([undefined, []]));
});

test("a mistake in a read is named, and a name from a spec reaches no other namespace", async ({ scope }) => {
  const other = await scope.otherNamespace("b");
  const zones = await scope.installed("zones", { scope: "Cluster" });
  await zones.create("east");
  const op = await readerIn(scope, {
    reads: ["secrets", zones.name],
    reconcile: (_, { get, list }) =>
      Promise.all(
        [
          get("pods", "a"),
          get(resource("secrets", { metadataOnly: true }), "a"),
          get("secrets", undefined),
          get("secrets", { namespace: other, name: "a" }),
          list("secrets", { namespace: other }),
          list("secrets", { fields: { type: "Opaque" } }),
          list(zones.name, { fields: { "spec.server": undefined } }),
          list(zones.name, { fields: { "spec.refs[0]": "a" } }),
          list(zones.name, { label: "a=b" }),
          get("secrets", `../../${other}/secrets/a`),
          get("secrets", ""),
          get(zones.name, "east").then(({ metadata }) => metadata.name),
        ].map(caught),
      ),
  });
  await op.apps.create("a");
  await op.settled();
  expect(op.seen.a).toEqual([
    'pods is not declared. Add it to "reads".',
    'secrets is not declared with these options. Add it to "reads".',
    expect.stringContaining("must be a name or { namespace?, name }, not undefined"),
    expect.stringContaining("--namespace leaves it out"),
    expect.stringContaining("--namespace leaves it out"),
    expect.stringContaining('secrets cannot be listed by "fields"'),
    expect.stringContaining("spec.server must be a string, a number or a boolean, not undefined"),
    expect.stringContaining("is not a path of fields"),
    expect.stringContaining('Did you mean "labels"?'),
    undefined,
    undefined,
    "east",
  ]);
});

test("a Secret is fetched once for all its readers and each of its versions, and no other is", async ({
  scope,
}) => {
  const { secrets } = scope;
  await secrets.create("admin", { stringData: { password: "one" } });
  await secrets.create("stranger", { stringData: { password: "theirs" } });
  const op = await readerIn(scope, {
    reads: ["secrets"],
    concurrency: 4,
    reconcile: async ({ spec }, { get }) => (await get("secrets", spec.server))?.data.password,
  });
  const fetches = () => op.proxy.matching(/\/secrets\/\w/).map(({ path }) => path.split("/").at(-1));
  await Promise.all(["a", "b", "c"].map((name) => op.apps.create(name, using("admin"))));
  await op.apps.create("d", using("missing"));
  expect(await op.wokenBy(() => op.apps.patch("a", { spec: { more: 1 } }))).toEqual(["a"]);
  expect(fetches()).toEqual(["admin"]);

  const rotate = () => secrets.patch("admin", { stringData: { password: "two" } });
  expect(await op.wokenBy(rotate)).toEqual(["a", "b", "c"]);
  expect(op.seen).toEqual({ a: encoded("two"), b: encoded("two"), c: encoded("two"), d: undefined });
  expect(await op.wokenBy(() => secrets.patch("stranger", { stringData: { password: "new" } }))).toEqual([]);
  expect(fetches()).toEqual(["admin", "admin"]);

  // With its last reader it has gone from memory.
  for (const name of ["a", "b", "c"]) await op.apps.delete(name);
  await op.wokenBy(() => op.apps.patch("d", using("admin")));
  expect(fetches()).toEqual(["admin", "admin", "admin"]);
});

test("a fetch that fails is made again", async ({ scope }) => {
  await scope.secrets.create("admin", { stringData: { password: "one" } });
  const op = await readerIn(scope, {
    reads: ["secrets"],
    reconcile: async (_, { get }) => (await get("secrets", "admin")).data.password,
  });
  const refusal = op.proxy.inject("/secrets/admin", faults.status(403), { times: 2 });
  await op.apps.create("a");
  await waitFor(() => op.seen.a === encoded("one"));
  expect(refusal.hits).toHaveLength(2);
});

test("get and list reach the objects of an owned kind that are no children", async ({ scope }) => {
  const parts = await scope.installed("parts");
  await parts.create("theirs", { metadata: { labels: { tier: "web" } }, spec: { size: 1 } });
  await scope.configMaps.create("theirs", { metadata: { labels: { tier: "web" } }, data: { size: "1" } });
  const op = await readerIn(scope, {
    owns: [parts.name, "configmaps"],
    async reconcile(_, { children, get, list }) {
      await children([{ resource: parts.name, object: { metadata: { name: "ours" }, spec: { size: 2 } } }]);
      return [
        (await get(parts.name, "theirs")).spec.size,
        namesIn(await list(parts.name, { fields: { "spec.size": 2 } })),
        (await list("configmaps", { labels: { tier: "web" } })).map(({ data }) => data.size),
      ];
    },
  });
  await op.apps.create("a");
  await op.settled();
  expect(op.seen.a).toEqual([1, ["ours"], ["1"]]);
  await parts.patch("theirs", { spec: { size: 2 } });
  await scope.configMaps.patch("theirs", { data: { size: "2" } });
  await op.settled();
  expect(op.seen.a).toEqual([2, ["ours", "theirs"], ["2"]]);
  expect(await op.wokenBy(() => scope.configMaps.create("unlabelled"))).toEqual([]);
});

test("a name that can mean two declarations is refused, and does not read as absent", async ({ scope }) => {
  await scope.secrets.create("admin");
  const op = await readerIn(scope, {
    owns: [resource("secrets", { labelSelector: "made=here" })],
    reads: ["secrets"],
    reconcile: async (_, { get }) => [
      await get("secrets", "admin").catch(({ message }) => message),
      (await get(resource("secrets"), "admin")).metadata.name,
    ],
  });
  await op.wokenBy(() => op.apps.create("a"));
  expect(op.seen.a).toEqual([expect.stringContaining("declared more than once"), "admin"]);
});

test("a call that outlasts the start of a stop reads nothing that it has overwritten", async ({ scope }) => {
  await scope.secrets.create("admin", { stringData: { password: "old" } });
  const [begun, shown] = [gate(), gate()];
  const op = await readerIn(scope, {
    reads: ["secrets"],
    async reconcile(_, { get, client, stopping }) {
      const password = async () => (await get("secrets", "admin")).data.password;
      begun.open();
      await once(stopping, "abort");
      const before = await password();
      await client.patch("secrets", scope.key("admin"), { stringData: { password: "new" } });
      // Events come in order, so the cache then shows the patch.
      await scope.secrets.create("later");
      await waitFor(() => get("secrets", "later"));
      shown.open([before, await password()]);
    },
  });
  await op.apps.create("a");
  await begun.opened;
  await op.stop();
  expect(await shown.opened).toEqual(["old", "new"].map(encoded));
});

test("explain says that a child which is let go or adopted has changed", async ({ scope }) => {
  const op = await readerIn(scope, { owns: ["secrets"], reconcile() {} });
  const { metadata } = ownedBy(await op.apps.create("a"));
  const eventsOf = async (change) => {
    await op.wokenBy(change);
    return op.explain().reconciles[0].causes.map(({ event }) => event);
  };
  const orphan = () => scope.secrets.patch("child", { metadata: { ownerReferences: null } });
  expect(await eventsOf(() => scope.secrets.create("child", { metadata }))).toEqual(["created"]);
  expect(await eventsOf(orphan)).toEqual(["changed"]);
  expect(await eventsOf(() => scope.secrets.patch("child", { metadata }))).toEqual(["changed"]);
  expect(await eventsOf(() => scope.secrets.delete("child"))).toEqual(["deleted"]);
});

test("a hook with no object reads too, and cannot wait", async ({ scope }) => {
  await scope.secrets.create("admin", { stringData: { password: "one" } });
  const op = await readerIn(scope, {
    reads: ["secrets"],
    onStart: async ({ get, need, wait }) => [
      (await get("secrets", scope.key("admin"))).data.password,
      await caught(get("secrets", "admin")),
      await caught(need("secrets", scope.key("admin"))),
      await caught((async () => wait("Later"))()),
    ],
    reconcile: (_, { state }) => state,
  });
  await op.apps.create("a");
  await op.settled();
  expect(op.seen.a).toEqual([
    encoded("one"),
    expect.stringContaining("needs a namespace"),
    expect.stringContaining("only during reconcile"),
    expect.stringContaining("only during reconcile or finalize"),
  ]);
});
