// What a controller caches of the objects that it does not own.
import { defineController } from "oncrd";
import { waitFor } from "oncrd/testing";
import { expect } from "vitest";
import { PAGE_LIMIT_BYTES } from "../../src/kube/pages.js";
import { faults, isListOf } from "../support/proxy.js";
import { start } from "./one-controller.js";
import { eventually, outcome, ownedBy, startSuite } from "./support.js";

const { test } = await startSuite();

const isForContents = ({ path, method, headers }) =>
  method === "GET" && path.includes("/secrets") && !headers.accept.includes(";as=");
const informersOf = ({ manager }, kind) =>
  manager.status().informers.filter(({ resource }) => resource === kind);

test.for(["secrets", "gadgets"])(
  "of owned %s, ctx.cache has the children and refuses the others",
  async (plural, { scope }) => {
    const widgets = await scope.installed("widgets");
    const owned = plural === "secrets" ? scope.secrets : await scope.installed(plural);
    const widget = await widgets.create("w");
    const labels = { made: "here" };
    await owned.create("child", { metadata: { ...ownedBy(widget).metadata, labels } });
    await owned.create("shared", ownedBy(widget, false));
    await owned.create("stranger");
    const run = await start(scope, { for: widgets.name, owns: [owned.name], reconcile() {} });
    const { cache } = run.ctx;
    const get = (name) => outcome(() => cache.get(owned.name, scope.key(name))?.metadata.name);
    const list = (options) =>
      outcome(() =>
        cache
          .list(owned.name, options)
          .map(({ metadata }) => metadata.name)
          .sort(),
      );

    expect(["child", "shared", "missing"].map(get)).toEqual(["child", "shared", undefined]);
    expect(get("stranger").message).toMatch(/stranger" exists, .*ctx\.get.*"watches"/);
    expect([list({ owner: widget }), list({ labels })]).toEqual([["child", "shared"], ["child"]]);
    for (const options of [{}, { namespace: scope.namespace }, { labels: "!made" }])
      expect(list(options).message).toMatch(/stranger", which matches this list, exists, .*ctx\.list/);
    expect(informersOf(run, owned.name)).toMatchObject([{ objects: 2 }]);

    await owned.patch("child", { metadata: { ownerReferences: null } });
    await owned.patch("stranger", ownedBy(widget));
    await eventually(() => expect(get("stranger")).toBe("stranger"));
    expect(get("child")).toBeInstanceOf(Error);
    await owned.delete("child");
    await eventually(() => expect(list({})).toEqual(["shared", "stranger"]));
  },
);

test("only children's contents are fetched, and not those that the controller has just written", async ({
  scope,
}) => {
  const widgets = await scope.installed("widgets");
  await Promise.all([widgets.create("w"), scope.secrets.create("stranger", { stringData: { a: "b" } })]);
  const proxy = await scope.proxy();
  const entries = Array.from({ length: 20 }, (_, n) => ({
    resource: "secrets",
    object: { metadata: { name: `marked-${n}` }, stringData: { n: `${n}` } },
  }));
  async function reconcile(owner, { children, client, cache }) {
    await children(entries);
    if (!cache.get("secrets", scope.key("unmarked")))
      await client.apply("secrets", { metadata: { name: "unmarked" }, stringData: { a: "b" } }, { owner });
  }
  const controller = defineController({ name: "c", for: widgets.name, owns: ["secrets"], reconcile });
  const first = await scope.run(controller, { kubeconfig: proxy.kubeconfig });
  await first.settled();
  // On a busy machine an answer can be too late.
  expect(proxy.matching(isForContents).length).toBeLessThan(entries.length);
  await first.stop();

  proxy.requests.length = 0;
  const second = await scope.run(controller, { kubeconfig: proxy.kubeconfig });
  await second.settled();
  const selectors = proxy
    .matching(isForContents)
    .map(({ url }) => decodeURIComponent(/Selector=([^&]*)/.exec(url)[1]));
  expect(selectors).toEqual(["child.oncrd.dev/c", "metadata.name=unmarked"]);
  expect(proxy.matching(({ method, path }) => method !== "GET" && path.includes("/secrets"))).toEqual([]);
  expect(informersOf(second, "secrets")).toMatchObject([{ byMetadata: true, objects: 21 }]);
});

test.for([
  ["has failed", 500],
  ["was for a compacted version", 410],
])(
  "a child wakes its owner only with its contents, also after a request for them %s",
  async ([, code], { scope }) => {
    const widgets = await scope.installed("widgets");
    const widget = await widgets.create("w");
    await scope.secrets.create("child", { ...ownedBy(widget), data: { key: btoa("first") } });
    const proxy = await scope.proxy();
    const seen = [];
    const reconcile = (_, { cache }) =>
      void seen.push(atob(cache.get("secrets", scope.key("child")).data.key));
    const run = await start(
      scope,
      { for: widgets.name, owns: ["secrets"], reconcile },
      { kubeconfig: proxy.kubeconfig },
    );
    await run.settled();

    proxy.inject(isForContents, faults.status(code), { times: 1 });
    await scope.secrets.patch("child", { data: { key: btoa("second") } });
    await waitFor(() => seen.length > 1);
    expect(seen).toEqual(["first", "second"]);
  },
);

test("controllers share an informer whether or not they are sharded, and it leaves with the last", async ({
  scope,
}) => {
  const widgets = await scope.installed("widgets");
  await scope.secrets.create("child", ownedBy(await widgets.create("w")));
  const seen = new Set();
  const controllers = [true, true, true, false, false].map((sharded, n) =>
    defineController({
      name: `c${n}`,
      requiresCRD: widgets.name,
      owns: ["secrets"],
      sharded,
      reconcile: (_, { cache }) => void (cache.get("secrets", scope.key("child")) && seen.add(n)),
    }),
  );
  const run = await scope.run(controllers);
  await waitFor(() => seen.size === controllers.length);
  const shared = { objects: 1, users: controllers.map(({ name }) => name) };
  expect(run.manager.status().informers).toMatchObject([shared, shared]);
  await widgets.uninstall();
  await eventually(() => expect(run.cached()).toEqual([]));
});

test("a list of large objects is read in pages that are bounded in bytes", async ({ scope }) => {
  const data = { text: "x".repeat(1_000_000) };
  const count = 12;
  for (let n = 0; n < count; n++) await scope.configMaps.create(`large-${n}`, { data });
  const proxy = await scope.proxy();
  const run = await start(scope, { for: "configmaps", reconcile() {} }, { kubeconfig: proxy.kubeconfig });
  expect(run.ctx.cache.list("configmaps")).toHaveLength(count);
  const limits = proxy.matching(isListOf("configmaps")).map(({ query }) => Number(query.get("limit")));
  expect(limits.at(-1) * data.text.length).toBeLessThan(PAGE_LIMIT_BYTES);
});
