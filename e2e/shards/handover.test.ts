import type { Context } from "oncrd";
import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, describe, expect, test } from "vitest";
import { configMap, configMapsOf, controllerOf, gate, launch, manage } from "../manager/support.js";
import { faults, isListOf, isWatchOf } from "../support/proxy.js";
import {
  balanced,
  cached,
  fleetOf,
  LEASES,
  names,
  nameThat,
  ownProxy,
  PATIENT,
  secret,
  secretsOf,
} from "./support.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());

/** Leases run out within a test, and yet a loaded machine renews them in time. */
const BRISK = {
  leaderElectLeaseDurationMs: 5000,
  leaderElectRenewDeadlineMs: 4500,
  leaderElectRetryPeriodMs: 300,
};
const messageOf = ({ manager }) => manager.status().shards.message;
/** The annotations that every leader writes, sharded or not. */
const NO_TABLE = { "oncrd.dev/controllers": expect.any(String) };
const REPORTS = { "oncrd.dev/reports": expect.any(String) };
const rowOf = ({ manager }) => manager.status().controllers[0];

// By itself, as the last two replicas must leave within the two seconds that a release may take.
test("replicas divide the objects, pass the lease on without a stop, and leave no Lease behind", async (context) => {
  const fleet = fleetOf(context, cluster, "come");
  await fleet.make(60);
  const signals = new Map();
  const a = await fleet.start("a", {
    reconcile: ({ metadata }, { stopping }) => void signals.set(metadata.name, stopping),
  });
  await context.expect.poll(() => fleet.called("reconcile", "a").size).toBe(60);
  expect(await fleet.leases()).toEqual([]);
  const [b, c] = await Promise.all([fleet.start("b"), fleet.start("c")]);
  await balanced(a, b, c);
  await context.expect.poll(() => cached(a) + cached(b) + cached(c)).toBe(60);
  await context.expect.poll(() => fleet.called("reconcile", "b").size).toBeGreaterThanOrEqual(cached(b));
  expect(b.manager.status()).toMatchObject({ leader: false, shards: { total: 64, replicas: 3 } });
  // Calls that are long over hear of a move too, and only of their own.
  expect([...signals.values()].filter(({ aborted }) => !aborted)).toHaveLength(cached(a));

  await a.stop();
  await balanced(b, c);
  await context.expect.poll(() => cached(b) + cached(c)).toBe(60);
  expect([rowOf(b).starts, rowOf(c).starts]).toEqual([1, 1]);
  expect([b, c].filter(({ manager }) => manager.status().leader)).toHaveLength(1);

  await Promise.all([b.stop(), c.stop()]);
  const { spec, metadata } = await fleet.leaderLease();
  expect([await fleet.leases(), spec.holderIdentity, metadata.annotations]).toEqual([[], "", NO_TABLE]);
  expect([fleet.overlaps, fleet.called("deleted").size]).toEqual([[], 0]);
  expect([a, b, c].flatMap(({ lines }) => lines({ level: "warn" }))).toEqual([]);
});

describe.concurrent("replicas that come and go", () => {
  test("a call holds back its own shard alone, and the new holder sees what it wrote", async (context) => {
    const fleet = fleetOf(context, cluster, "drain");
    const [moving, staying] = [nameThat("moves", names(9, "drain")), nameThat("stays", names(9, "drain"))];
    const finish = gate();
    const contexts = new Map();
    const [ours, owned] = [configMapsOf("drain"), secretsOf("drain")];
    const kinds = { owns: [owned], watches: [{ resource: ours }, { resource: owned }] };
    const a = await fleet.start("a", {
      ...kinds,
      async reconcile(object, ctx) {
        contexts.set(object.metadata.name, ctx);
        await finish.opened;
        await ctx.client.patch("configmaps", object, { data: { by: "a" } });
        await ctx.children([{ resource: owned, object: secret(object.metadata.name, "drain") }]);
      },
    });
    await cluster.apply([configMap(moving, "drain"), configMap(staying, "drain")]);
    await waitFor(() => contexts.size === 2);

    // Its watches are late, so only a new list can show it the writes. The kinds that it has whole get none.
    const proxy = await ownProxy(context, cluster);
    for (const plural of ["configmaps", "secrets"]) proxy.inject(isWatchOf(plural), faults.holdResponse());
    const seen = [];
    function reconcile(owner, { cache }) {
      const listed = cache.list(ours).find(({ metadata }) => metadata.name === moving);
      const children = [cache.get(owned, owner), ...cache.list(owned, { owner }), ...cache.list(owned)];
      seen.push(
        ...[owner, cache.get(ours, owner), listed].map(({ data }) => data.by),
        ...children.map((child) => child?.metadata.name),
      );
    }
    const b = await fleet.start("b", { ...kinds, reconcile }, { kubeconfig: proxy.kubeconfig });
    await context.expect.poll(() => b.manager.status().shards.held).toBe(31);
    expect([contexts.get(moving).stopping.reason, contexts.get(moving).signal.aborted]).toEqual([
      "ShardMoved",
      false,
    ]);

    finish.open();
    await balanced(a, b);
    await context.expect.poll(() => seen).toEqual(["a", "a", "a", moving, moving, moving]);
    expect(contexts.get(staying).stopping.aborted).toBe(false);
    await expect(
      contexts.get(moving).client.delete("configmaps", configMap(moving, "drain")),
    ).rejects.toThrow();
    expect(fleet.overlaps).toEqual([]);
  });

  test("a call that outlasts the graceful timeout is abandoned, and frees its shard and its worker", async (context) => {
    const fleet = fleetOf(context, cluster, "hung");
    const [moving, staying] = [nameThat("moves", names(9, "hung")), nameThat("stays", names(9, "hung"))];
    let hung: Context;
    const reconcile = ({ metadata }, ctx) =>
      metadata.name === moving &&
      new Promise(() => {
        hung = ctx;
      });
    const a = await fleet.start("a", { concurrency: 1, reconcile }, { gracefulShutdownTimeoutMs: 200 });
    await cluster.apply(configMap(moving, "hung"));
    await waitFor(() => hung);
    await cluster.apply(configMap(staying, "hung"));
    await balanced(a, await fleet.start("b"));
    await a.waitForLine({ message: `abandoned work on default/${moving}`, reason: "ShardMoved" });
    expect(hung.signal.reason).toBe("ShardMoved");
    await context.expect.poll(() => [...fleet.called("reconcile", "a")]).toEqual([moving, staying]);
    await context.expect.poll(() => [...fleet.called("reconcile", "b")]).toEqual([moving]);
  });

  test("the old holder makes the calls of deleted that it owes before it lets go", async (context) => {
    const fleet = fleetOf(context, cluster, "owed");
    const [going, staying] = [nameThat("moves", names(9, "owed")), nameThat("stays", names(9, "owed"))];
    const finish = gate();
    const reconcile = ({ metadata }) => (metadata.name === staying ? finish.opened : undefined);
    const a = await fleet.start("a", { concurrency: 1, reconcile });
    for (const name of [going, staying]) {
      await cluster.apply(configMap(name, "owed"));
      await waitFor(() => fleet.called("reconcile").has(name));
    }
    await cluster.delete(configMap(going, "owed"));
    await context.expect.poll(() => cached(a)).toBe(1);
    const b = await fleet.start("b");
    await context.expect.poll(() => b.manager.status().shards.held).toBe(31);
    finish.open();
    await balanced(a, b);
    expect(fleet.calls.filter(({ hook }) => hook === "deleted")).toEqual([
      { replica: "a", name: going, hook: "deleted" },
    ]);
  });

  test("objects that are deleted or unlabelled while nobody holds them are finalized, and moved ones are not", async (context) => {
    const fleet = fleetOf(context, cluster, "between");
    const [going, leaving] = [0, 1].map((skip) => nameThat("moves", names(12, "between"), skip));
    const definition = { finalizer: "example.com/between", finalizeOnLeave: true };
    await fleet.make(12);
    const a = await fleet.start("a", definition);
    await context.expect.poll(() => fleet.called("reconcile").size).toBe(12);
    const proxy = await ownProxy(context, cluster);
    // Its first list is let through, as it takes no shards before it runs.
    let lists: ReturnType<typeof proxy.inject>;
    function onStart() {
      lists = proxy.inject(isListOf("configmaps"), faults.hold());
    }
    await balanced(a, await fleet.start("b", { ...definition, onStart }, { kubeconfig: proxy.kubeconfig }));
    const pathOf = (name) => `/api/v1/namespaces/default/configmaps/${name}`;
    await cluster.request("DELETE", pathOf(going));
    await cluster.apply(configMap(leaving, "other"));
    lists.remove();
    await context.expect.poll(() => cluster.get(configMap(going, ""))).toBeUndefined();
    await context.expect
      .poll(async () => (await cluster.get(configMap(leaving, ""))).metadata.finalizers)
      .toBeUndefined();
    expect([fleet.called("finalize", "b"), fleet.called("finalize", "a")]).toEqual([
      new Set([going, leaving]),
      new Set(),
    ]);
  });

  test("a replica that cannot run takes no shards from one that can, and finalizes once it is alone", async (context) => {
    const fleet = fleetOf(context, cluster, "unfit");
    const definition = { finalizer: "example.com/unfit", finalizeOnLeave: false };
    const a = await fleet.start("a", definition);
    await balanced(a);
    const proxy = await ownProxy(context, cluster);
    proxy.inject(isListOf("secrets"), faults.status(403));
    const b = await fleet.start("b", { ...definition, owns: ["secrets"] }, { kubeconfig: proxy.kubeconfig });
    await b.waitForState("unfit", "finalizing", { reason: "Forbidden" });
    await fleet.make(10);
    await context.expect.poll(() => fleet.called("reconcile", "a").size).toBe(10);
    expect(b.manager.status().shards).toEqual({ held: 0, total: 64, replicas: 2 });
    await a.stop();
    await cluster.delete(configMap("unfit-0", "unfit"));
    await waitFor(() => fleet.called("finalize", "b").size);
  });

  test("a follower that was frozen past its Lease starts no call and no write, and joins again", async (context) => {
    const fleet = fleetOf(context, cluster, "frozen");
    const [name, next] = [0, 1].map((skip) => nameThat("moves", names(12, "frozen"), skip));
    await cluster.apply([configMap(name, "frozen"), configMap(next, "frozen")]);
    const a = await fleet.start("a", {}, BRISK);
    await balanced(a);
    const frozen = launch(
      context,
      `import { writeSync } from "node:fs";
      let [froze, thawing, enqueueNext] = [false, false];
      export default defineController({ name: "frozen", for: Own("frozen"), sharded: true, concurrency: 2, async reconcile(object, { client, enqueue }) {
        if (thawing) console.log("called");
        if (object.metadata.name === "${next}") enqueueNext = () => enqueue(object);
        if (froze || object.metadata.name === "${next}") return;
        await until(() => enqueueNext);
        await client.get("configmaps", object);
        froze = thawing = true;
        writeSync(1, "freezing\\n");
        process.kill(process.pid, "SIGSTOP");
        enqueueNext();
        // The idle worker takes that key before any timer runs.
        for (let ticks = 0; ticks < 10; ticks++) await null;
        console.log(await client.patch("configmaps", object, { data: { by: "zombie" } }).then(() => "written", () => "refused"));
        thawing = false;
      } });`,
      [
        "--leader-elect",
        "--leader-election-id=frozen",
        "--leader-elect-lease-duration=5s",
        "--leader-elect-renew-deadline=4s",
      ],
      { kubeconfig: cluster.kubeconfig },
    );
    await waitFor(() => frozen.stdout);
    await context.expect.poll(() => a.manager.status().shards).toEqual({ held: 64, total: 64, replicas: 1 });
    expect(await fleet.leases()).toEqual([]);
    frozen.signal("SIGCONT");
    await context.expect.poll(() => frozen.stdout).toBe("freezing\nrefused\n");
    await context.expect.poll(() => a.manager.status().shards).toMatchObject({ held: 32, replicas: 2 });
  });

  test("followers stop when the leader goes silent, and go on under the next", async (context) => {
    const fleet = fleetOf(context, cluster, "silent");
    const proxy = await ownProxy(context, cluster);
    const a = await fleet.start("a", {}, { ...BRISK, kubeconfig: proxy.kubeconfig });
    await balanced(a);
    const b = await fleet.start("b", {}, BRISK);
    await balanced(a, b);
    proxy.inject(/leases/, faults.status(503));
    await b.waitForState("silent", "running", { starts: 2 });
    await balanced(b);
    const order = b.logs
      .map(({ message }) => message)
      .filter((each) => /lost its shards|became the/.test(each));
    expect([order, a.manager.status().shards.held]).toEqual([["lost its shards", "became the leader"], 0]);
  });
});

describe.concurrent("an update that changes the division", () => {
  const WAYS = { "by name": true, "by namespace": { by: "namespace" }, "not at all": false };

  test.for([
    ["not at all", "by name"],
    ["by name", "not at all"],
    ["by name", "by namespace"],
  ])("from %s to %s waits until the old way has drained", async ([from, to], context) => {
    const fleet = fleetOf(context, cluster, `${from}-${to}`.replaceAll(" ", ""));
    await fleet.make(10);
    const poll = async () => {
      await new Promise((resolve) => setTimeout(resolve, 20));
      return { requeueAfterMs: 0 };
    };
    const start = (replica, way) => fleet.start(replica, { sharded: WAYS[way], reconcile: poll });
    const first = await start("old", from);
    await waitFor(() => rowOf(first)?.state === "running");
    const second = await start("old", from);
    const fresh = await Promise.all([start("new", to), start("new", to)]);
    await context.expect.poll(() => fresh.map((each) => rowOf(each)?.state)).toEqual(["standby", "standby"]);
    await context.expect.poll(() => fleet.called("reconcile", "old").size).toBe(10);
    await first.stop();
    await second.stop();
    await context.expect.poll(() => fleet.called("reconcile", "new").size).toBe(10);
    const turns = fleet.calls.map(({ replica }) => replica);
    expect([fleet.overlaps, turns.lastIndexOf("old") < turns.indexOf("new")]).toEqual([[], true]);
  });

  test("a leader that has the controller undivided waits for those that divide it", async (context) => {
    const fleet = fleetOf(context, cluster, "mixed");
    await fleet.make(10);
    const a = await fleet.start("a");
    await balanced(a);
    const whole = controllerOf("mixed", () =>
      fleet.calls.push({ replica: "b", name: "any", hook: "reconcile" }),
    );
    const controllers = [whole, { ...controllerOf("other"), sharded: true }];
    const b = await manage(context, cluster, {
      controllers,
      leaderElect: true,
      leaderElectionId: "mixed",
      ...PATIENT,
    });
    await b.waitForState("other", "running");
    const finish = gate();
    const d = await fleet.start("d", { reconcile: () => finish.opened });
    await waitFor(() => fleet.called("reconcile", "d").size);
    const stopping = d.stop();
    // The lease then goes to the one replica that is not leaving.
    await context.expect.poll(() => a.manager.status().shards.held).toBeGreaterThan(32);
    await a.stop();
    await b.manager.elected;
    await context.expect
      .poll(() => rowOf(b).message)
      .toBe("other replicas divide it by name, and must stop first");
    finish.open();
    await stopping;
    await waitFor(() => fleet.called("reconcile", "b").size);
  });

  test("a controller that is sharded while its replicas run is divided, and others do not notice", async (context) => {
    const options = {
      controllers: [controllerOf("plain")],
      leaderElect: true,
      leaderElectionId: "late",
      ...PATIENT,
    };
    const a = await manage(context, cluster, options);
    await a.waitForState("plain", "running");
    const b = await manage(context, cluster, options);
    await b.waitForState("plain", "standby");
    for (const { manager } of [b, a]) manager.add({ ...controllerOf("late"), sharded: true });
    await balanced(a, b);
    await b.manager.remove("late");
    await balanced(a);
    await a.waitForState("plain", "running", { starts: 1 });
    expect(b.manager.status()).toMatchObject({ controllers: [{ name: "plain", state: "standby" }] });
    expect(b.manager.status().shards).toBeUndefined();
  });
});

describe.concurrent("trouble with the Leases", () => {
  async function pair(context, id, timing = {}) {
    const fleet = fleetOf(context, cluster, id);
    const a = await fleet.start("a", {}, timing);
    await balanced(a);
    const b = await fleet.start("b", {}, timing);
    await balanced(a, b);
    return { fleet, a, b };
  }

  test.for(["deleted", "edited"])(
    "the leader's Lease is put right when it is %s, and nothing stops",
    async (how, context) => {
      const id = `leader-${how}`;
      const { fleet, a, b } = await pair(context, id);
      const stored = async () =>
        (await fleet.leaderLease().catch(() => {}))?.metadata.annotations["oncrd.dev/shards"];
      const table = await stored();
      if (how === "deleted") await cluster.request("DELETE", `${LEASES}/${id}`);
      else
        await cluster.kubectl(
          "annotate",
          "--overwrite",
          "lease",
          id,
          `oncrd.dev/shards=${table.replace("[0,", "[")}`,
        );
      await context.expect.poll(() => messageOf(a)).toContain(`the Lease ${id} was ${how} at `);
      await context.expect.poll(stored).toBe(table);
      expect([rowOf(a), rowOf(b)]).toMatchObject([1, 1].map((starts) => ({ state: "running", starts })));
    },
  );

  test("a follower whose Lease is deleted stops, and its shards wait for a lease duration", async (context) => {
    const { fleet, a, b } = await pair(context, "gone", BRISK);
    const [{ metadata }] = await fleet.leases();
    await cluster.request("DELETE", `${LEASES}/${metadata.name}`);
    await context.expect.poll(() => messageOf(a)).toMatch(/^32 shards wait/);
    await context.expect.poll(() => messageOf(b)).toContain(`the Lease ${metadata.name} was deleted at `);
    await b.waitForState("gone", "running", { starts: 2 });
    await balanced(a, b);
    expect(await fleet.leases()).toHaveLength(1);
  });

  test("with the rights of an operator that is not sharded, the leader has all shards and both say why", async (context) => {
    const leases = { apiGroups: ["coordination.k8s.io"], resources: ["leases"] };
    const kubeconfig = await cluster.kubeconfigFor({
      rules: [
        { apiGroups: ["", "apiextensions.k8s.io"], resources: ["*"], verbs: ["get", "list", "watch"] },
        { ...leases, verbs: ["create"] },
        { ...leases, verbs: ["get", "list", "watch", "update"], resourceNames: ["rights"] },
      ],
    });
    const fleet = fleetOf(context, cluster, "rights");
    await fleet.make(3);
    const a = await fleet.start("a", {}, { kubeconfig, stuckAfterMs: 50 });
    await context.expect.poll(() => fleet.called("reconcile", "a").size).toBe(3);
    const b = await fleet.start("b", {}, { kubeconfig, stuckAfterMs: 50 });
    await context.expect
      .poll(() => [a, b].map(messageOf))
      .toEqual([a, b].map(() => expect.stringContaining("(403). Grant")));
    expect([await fleet.leases(), rowOf(b).state]).toEqual([[], "standby"]);
    const stalled = { reason: "Forbidden", message: messageOf(a), stalledSince: expect.any(String) };
    await context.expect.poll(() => [a, b].map(rowOf)).toMatchObject([stalled, stalled]);
    await a.stop();
    await context.expect.poll(() => fleet.called("reconcile", "b").size).toBe(3);
  });

  test("a controller that is not sharded asks for no Lease but the leader's, and stores no table on it", async (context) => {
    const fleet = fleetOf(context, cluster, "whole");
    const proxy = await ownProxy(context, cluster);
    const start = (replica) => fleet.start(replica, { sharded: false }, { kubeconfig: proxy.kubeconfig });
    const a = await start("a");
    await a.waitForState("whole", "running");
    const b = await start("b");
    await b.waitForState("whole", "standby");
    await a.stop();
    await b.waitForState("whole", "running");
    const others = proxy
      .matching(/leases/)
      .filter(
        ({ method, path, query }) =>
          !(method === "POST" || path.endsWith("/whole") || query.get("fieldSelector")),
      );
    expect([others, (await fleet.leaderLease()).metadata.annotations]).toEqual([
      [],
      { ...NO_TABLE, ...REPORTS },
    ]);
    expect(b.manager.status().shards).toBeUndefined();
  });
});
