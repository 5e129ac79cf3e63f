import { readFileSync } from "node:fs";
import { defineController } from "oncrd";
import { startCluster, waitFor } from "oncrd/testing";
import { of } from "rxjs";
import { afterAll, describe, expect, test } from "vitest";
import { configMap, configMapsOf, manage } from "../manager/support.js";
import { objectOf, standInCRD } from "../support/crds.js";
import { faults, isListOf, isWatchOf } from "../support/proxy.js";
import { balanced, cached, fleetOf, names, nameThat, ownProxy, secret, secretsOf } from "./support.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());

async function pair(context, id, definition, options = {}) {
  const fleet = fleetOf(context, cluster, id);
  const a = await fleet.start("a", definition, options);
  await balanced(a);
  const b = await fleet.start("b", definition, options);
  await balanced(a, b);
  return { fleet, a, b };
}

describe.concurrent("with two replicas", () => {
  test("a CRD comes and goes for both, and its objects are finalized as it goes", async (context) => {
    const crd = standInCRD("widgets.shards.example.com");
    const definition = { requiresCRD: crd.metadata.name, finalizer: "example.com/widgets" };
    const { fleet, a, b } = await pair(context, "widgets", definition);
    await cluster.installCRD(crd);
    await cluster.apply(names(10, "w").map((name) => objectOf(crd, name)));
    await context.expect.poll(() => fleet.called("reconcile").size).toBe(10);
    await cluster.uninstallCRD(crd.metadata.name);
    for (const each of [a, b]) await each.waitForState("widgets", "waiting");
    const [byA, byB] = ["a", "b"].map((replica) => fleet.called("finalize", replica).size);
    expect([byA + byB, byA * byB > 0, a.manager.status().informers]).toEqual([10, true, []]);
  });

  test("each instance of an each is divided, in a member cluster too", async (context) => {
    const crds = ["cats", "dogs"].map((plural) =>
      standInCRD(`${plural}.pets.example.com`, { scope: "Cluster" }),
    );
    await cluster.installCRD(crds);
    const definition = { requiresCRD: { each: { group: "pets.example.com" } }, clusters: "members" };
    const { fleet } = await pair(context, "pets", definition, {
      clusters: of(new Map([["east", readFileSync(cluster.kubeconfig, "utf8")]])),
    });
    await cluster.apply(
      crds.flatMap((crd) => names(8, crd.spec.names.plural).map((name) => objectOf(crd, name))),
    );
    await context.expect.poll(() => fleet.called("reconcile").size).toBe(16);
    const [byA, byB] = ["a", "b"].map((replica) => fleet.called("reconcile", replica).size);
    expect([byA + byB, byA * byB > 0]).toEqual([16, true]);
  });

  test("children are cached with their owner, cost no write when it moves, and are repaired and pruned there", async (context) => {
    const fleet = fleetOf(context, cluster, "kin");
    const owned = secretsOf("kin");
    const reconcile = async ({ metadata: { name }, data }, { children }) => {
      await children([
        !data?.prune && { resource: owned, object: secret(name, "kin") },
        { resource: owned, object: secret(`${name}-kept`, "kin"), keep: true },
      ]);
    };
    await Promise.all([fleet.make(10), cluster.apply(secret("kin-stranger", "kin"))]);
    const a = await fleet.start("a", { owns: [owned], reconcile });
    await context.expect.poll(() => cached(a, "secrets")).toBe(20);
    const proxy = await ownProxy(context, cluster);
    const b = await fleet.start("b", { owns: [owned], reconcile }, { kubeconfig: proxy.kubeconfig });
    await balanced(a, b);
    await waitFor(() => cached(b) > 0 && fleet.called("reconcile", "b").size === cached(b));
    await context.expect
      .poll(() => [a, b].map((each) => cached(each, "secrets") / cached(each)))
      .toEqual([2, 2]);
    expect(proxy.matching(({ method, path }) => method !== "GET" && path.includes("secrets"))).toEqual([]);

    const name = nameThat("moves", names(10, "kin"));
    await cluster.delete(secret(`${name}-kept`, "kin"));
    await waitFor(() => cluster.get(secret(`${name}-kept`, "kin")));
    await cluster.apply(configMap(name, "kin", { prune: "yes" }));
    await context.expect.poll(() => cluster.get(secret(name, "kin"))).toBeUndefined();
  });

  test("a child's name that an object of no replica has is refused, and taken once that has gone", async (context) => {
    const owned = secretsOf("taken");
    const reconcile = async ({ metadata }, { children }) => {
      await children([{ resource: owned, object: secret(metadata.name, "taken") }]);
    };
    const { b } = await pair(context, "taken", { owns: [owned], reconcile }, { maxRetries: 0 });
    const name = nameThat("moves", names(9, "taken"));
    await cluster.apply([secret(name, "taken"), configMap(name, "taken")]);
    await context.expect.poll(() => b.manager.explain().objects[0]?.error).toContain("no controlling owner");
    await cluster.delete(secret(name, "taken"));
    await context.expect.poll(() => cached(b, "secrets")).toBe(1);
  });

  test("a child's name that another replica's owner has is adopted once that lets go", async (context) => {
    const owned = secretsOf("freed");
    const [wanting, having] = ["moves", "stays"].map((fate) => nameThat(fate, names(9, "freed")));
    const reconcile = async ({ metadata }, { children }) => {
      if (metadata.name === wanting)
        await children([{ resource: owned, object: secret("freed", "freed"), adopt: true }]);
    };
    const { b } = await pair(context, "freed", { owns: [owned], reconcile }, { maxRetries: 0 });
    const { uid } = (await cluster.apply(configMap(having, "freed"))).metadata;
    const ownerReferences = [{ apiVersion: "v1", kind: "ConfigMap", name: having, uid, controller: true }];
    await cluster.apply([secret("freed", "freed", { ownerReferences }), configMap(wanting, "freed")]);
    await context.expect.poll(() => b.manager.explain().objects[0]?.error).toContain(having);
    await cluster.apply(secret("freed", "freed"));
    await context.expect.poll(() => cached(b, "secrets")).toBe(1);
  });

  test("a reader learns from a new list of a change to an object that has moved to another replica", async (context) => {
    const [reader, moved] = ["stays", "moves"].map((fate) => nameThat(fate, names(9, "apart")));
    let seen: unknown;
    async function reconcile({ metadata }, { get }) {
      if (metadata.name === reader) seen = (await get("configmaps", moved)).data?.size ?? "none";
    }
    await cluster.apply([configMap(moved, "apart"), configMap(reader, "apart")]);
    const proxy = await ownProxy(context, cluster);
    const fleet = fleetOf(context, cluster, "apart");
    const a = await fleet.start("a", { reconcile }, { kubeconfig: proxy.kubeconfig });
    await waitFor(() => seen === "none");
    await balanced(a, await fleet.start("b", { reconcile }));
    await waitFor(() => cached(a) === 1);

    proxy.interrupt(isWatchOf("configmaps"), faults.errorEvent(410));
    await cluster.apply({ ...configMap(moved, "apart"), data: { size: "2" } });
    await waitFor(() => seen === "2", { description: "the reader to see the change" });
  });

  test("a watched object, an index and an outside event reach each key at its holder, once", async (context) => {
    const outside = new EventTarget();
    const { fleet, a, b } = await pair(context, "fan", {
      indexes: { all: () => ["all"] },
      watches: [
        {
          resource: secretsOf("fan"),
          map: (_, { cache }) => cache.list(configMapsOf("fan"), { index: ["all", "all"] }),
        },
      ],
      onStart: ({ enqueue, signal }) =>
        outside.addEventListener(
          "event",
          () => {
            for (const name of names(10, "fan")) enqueue({ namespace: "default", name });
          },
          { signal },
        ),
    });
    const causes = [
      () => fleet.make(10),
      () => cluster.apply(secret("fan", "fan")),
      () => outside.dispatchEvent(new Event("event")),
    ];
    for (const cause of causes) {
      fleet.calls.length = 0;
      await cause();
      await context.expect.poll(() => fleet.called("reconcile").size).toBe(10);
      expect(fleet.calls).toHaveLength(10);
    }
    expect([cached(a, "secrets"), cached(b, "secrets")]).toEqual([1, 1]);
  });

  test("a gained shard is finalized, but not reconciled, while its children cannot be listed", async (context) => {
    const fleet = fleetOf(context, cluster, "partly");
    const definition = {
      owns: [secretsOf("partly")],
      finalizer: "example.com/partly",
      finalizeOnLeave: false,
    };
    const proxy = await ownProxy(context, cluster);
    const a = await fleet.start("a", definition, { kubeconfig: proxy.kubeconfig });
    await balanced(a);
    const b = await fleet.start("b", definition);
    await balanced(a, b);
    const [going, living] = [0, 1].map((skip) => nameThat("moves", names(12, "partly"), skip));
    await cluster.apply([going, living].map((name) => configMap(name, "partly")));
    await context.expect.poll(() => fleet.called("reconcile", "b").size).toBe(2);
    const lists = proxy.inject(isListOf("secrets"), faults.status(403));
    await b.stop();
    await a.waitForState("partly", "running", { reason: "Forbidden" });
    await cluster.delete(configMap(going, "partly"));
    await waitFor(() => fleet.called("finalize", "a").has(going));
    expect(fleet.called("reconcile", "a").size).toBe(0);
    await context.expect
      .poll(() => a.manager.explain({ namespace: "default", name: living }).objects[0].message)
      .toBe("it waits until the children of its shard have been listed");
    lists.remove();
    await waitFor(() => fleet.called("reconcile", "a").has(living));
  });
});

describe.concurrent("in a reconcile, even of a single process", () => {
  const OURS = configMapsOf("reach");
  const CHILDREN = secretsOf("reach");
  const key = (name, namespace = "default") => ({ namespace, name });
  const prepared = (async () => {
    const owners = await cluster.apply([configMap("me", "reach"), configMap("sibling", "reach")]);
    const [me, sibling] = owners.map(({ metadata: { name, uid } }) => ({
      apiVersion: "v1",
      kind: "ConfigMap",
      name,
      uid,
    }));
    await cluster.apply([
      secret("mine", "reach", { ownerReferences: [{ ...me, controller: true }] }),
      secret("theirs", "reach", { ownerReferences: [{ ...sibling, controller: true }] }),
      secret("shared", "reach", { ownerReferences: [{ ...sibling, controller: true }, me] }),
      secret("stranger", "reach"),
    ]);
  })();

  const THROWS = "throws";
  const READS = {
    "its own object": [({ cache }) => cache.get(OURS, key("me")), "me", "me", "me"],
    "a sibling": [({ cache }) => cache.get(OURS, key("sibling")), THROWS, "sibling", "sibling"],
    "one of another namespace": [({ cache }) => cache.get(OURS, key("me", "far")), THROWS, THROWS, ""],
    "its namespace": [
      ({ cache }) => cache.list(OURS, { namespace: "default" }),
      THROWS,
      "me,sibling",
      "me,sibling",
    ],
    "an index": [({ cache }) => cache.list(OURS, { index: ["name", "sibling"] }), THROWS, THROWS, "sibling"],
    "its child": [({ cache }) => cache.get(CHILDREN, key("mine")), "mine", "mine", "mine"],
    "a child that does not exist": [({ cache }) => cache.get(CHILDREN, key("none")), "", "", ""],
    "a sibling's child": [({ cache }) => cache.get(CHILDREN, key("theirs")), THROWS, "theirs", "theirs"],
    "a stranger": [({ cache }) => cache.get(CHILDREN, key("stranger")), THROWS, THROWS, "stranger"],
    "its children": [
      ({ cache }, owner) => cache.list(CHILDREN, { owner }),
      "mine,shared",
      "mine,shared",
      "mine,shared",
    ],
    "all of an owned kind": [
      ({ cache }) => cache.list(CHILDREN),
      THROWS,
      THROWS,
      "mine,shared,stranger,theirs",
    ],
    "an enqueue of a sibling": [({ enqueue }) => enqueue(key("sibling")), THROWS, "", THROWS],
  };

  test.for([
    ["by name", 1, { sharded: true }],
    ["by namespace", 2, { sharded: { by: "namespace" } }],
    [
      "by name, with both kinds watched",
      3,
      { sharded: true, watches: [{ resource: OURS }, { resource: CHILDREN }] },
    ],
  ])("sharded %s, what another replica could have is refused", async ([, column, definition], context) => {
    await prepared;
    let answers: unknown;
    function answer(read, ctx, object) {
      try {
        const found = [read(ctx, object) ?? []].flat();
        return `${found.map(({ metadata }) => metadata.name).sort()}`;
      } catch (error) {
        return /sharded by .*"watches"/.test(error.message) ? THROWS : error.message;
      }
    }
    const controller = defineController({
      name: "reach",
      for: OURS,
      owns: [CHILDREN],
      indexes: { name: ({ metadata }) => [metadata.name] },
      // Without it, an index that nothing could use is refused.
      onStart() {},
      ...definition,
      reconcile(object, ctx) {
        if (object.metadata.name === "me")
          answers ??= Object.entries(READS).map(([what, [read]]) => [what, answer(read, ctx, object)]);
      },
    });
    const { manager } = await manage(context, cluster, { controllers: [controller] });
    expect(await waitFor(() => answers)).toEqual(
      Object.entries(READS).map(([what, row]) => [what, row[column]]),
    );
    expect(manager.status().shards).toEqual({ held: 64, total: 64, replicas: 1 });
  });

  test("a kind that owns its own kind can read its child", async (context) => {
    const tree = configMapsOf("tree");
    const seen = [];
    await cluster.apply(configMap("root", "tree"));
    await fleetOf(context, cluster, "tree").start("a", {
      owns: [tree],
      async reconcile(owner, { cache, children }) {
        if (owner.metadata.name !== "root") return;
        seen.push([cache.get(tree, key("leaf"))?.metadata.name, cache.list(tree, { owner }).length]);
        await children([{ resource: tree, object: configMap("leaf", "tree") }]);
      },
    });
    await context.expect
      .poll(() => [seen[0], seen.at(-1)])
      .toEqual([
        [undefined, 0],
        ["leaf", 1],
      ]);
  });
});
