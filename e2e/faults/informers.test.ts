import { defineController, resource } from "oncrd";
import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, describe, expect, test, vi } from "vitest";
import { objectOf, standInCRD } from "../support/crds.js";
import { asksForHistory, faults, isListOf, isWatchOf } from "../support/proxy.js";
import { createRig, expectBackoff, hit, isFetchOf, WIDGET_LIST, WIDGET_WATCH } from "./rig.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());
const installed = standInCRD("widgets.example.com");
await cluster.installCRD(installed);
// These tests mostly wait for a backoff.
vi.setConfig({ maxConcurrency: 12 });

const REFUSALS = [
  ["429", faults.status(429)],
  ["500", faults.status(500)],
  ["503", faults.status(503)],
  ["an HTML 502", faults.html(502)],
  ["an HTML 200", faults.html(200)],
];
const json = (body) => faults.answer(200, JSON.stringify(body), { "content-type": "application/json" });

describe.concurrent("a list", () => {
  test.for([
    ...REFUSALS,
    ["half an answer", faults.cut()],
    ["a 200 that is no list", json({ metadata: {} })],
  ])(
    "that gets %s is retried with backoff, and is not taken for an empty one",
    async ([, fault], context) => {
      const rig = await createRig(cluster, context, { installed });
      await rig.start();
      const rule = rig.proxy.inject(WIDGET_LIST, fault);
      const deaf = rig.proxy.inject(WIDGET_WATCH, faults.errorEvent(410));
      rig.proxy.interrupt(WIDGET_WATCH, faults.errorEvent(410));
      await rig.running.waitForState("widgets", "running", { reason: "ListFailed" });
      deaf.remove();
      await rig.change();
      await hit(rule, 4);
      expect(rig.context.cache.list(rig.name)).toHaveLength(4);
      expect(rig.deleted).toEqual([]);
      rule.remove();

      await rig.recovered();
      expectBackoff(rule.hits);
      expect(rig.history("neighbour").filter((state) => state.startsWith("running"))).toEqual(["running"]);
      expect(rig.proxy.matching(isListOf("serviceaccounts"))).toHaveLength(1);
    },
  );

  test("that fails from the first keeps its controller starting, and says why", async (context) => {
    const rig = await createRig(cluster, context, { installed });
    await rig.install();
    const rule = rig.proxy.inject(WIDGET_LIST, faults.html(503));
    await rig.run();
    const { message } = await rig.running.waitForState("widgets", "starting", { reason: "ListFailed" });
    expect(message).toBe(
      `cannot list ${rig.name} in "${rig.namespace}": the server answered 503 Service Unavailable`,
    );
    await rig.running.waitForState("neighbour", "running");
    await hit(rule, 3);
    expect(rig.reconciled.size).toBe(0);
    rule.remove();
    await rig.converged();
    await rig.undisturbed();
    expectBackoff(rule.hits);
  });

  // API Priority and Fairness answers in plain text, with the delay in the header alone.
  const tooMany = { "content-type": "text/plain; charset=utf-8", "retry-after": "2" };
  test.for([
    ["its Status", faults.status(429, { details: { retryAfterSeconds: 2 } })],
    ["its header", faults.answer(429, "Too many requests, please try again later.\n", tooMany)],
  ])("that gets a 429 waits as long as %s asks", async ([, fault], context) => {
    const rig = await createRig(cluster, context, { installed });
    rig.proxy.inject(WIDGET_LIST, fault, { times: 1 });
    await rig.start();
    const [refused, next] = rig.proxy.matching(WIDGET_LIST);
    expect(next.time - refused.time).toBeGreaterThanOrEqual(1900);
  });

  test("whose continue token has expired begins again, and no page of it is used", async (context) => {
    const rig = await createRig(cluster, context, { installed });
    await rig.start();
    const deaf = rig.proxy.interrupt(WIDGET_WATCH, faults.holdResponse());
    await rig.change();
    const ghost = { metadata: { name: "ghost", namespace: rig.namespace, uid: "1", resourceVersion: "1" } };
    rig.proxy.inject(WIDGET_LIST, json({ metadata: { continue: "old" }, items: [ghost] }), { times: 1 });
    const expired = rig.proxy.inject("continue=old", faults.status(410));
    rig.proxy.interrupt(WIDGET_WATCH, faults.errorEvent(410));
    deaf.remove();

    await rig.recovered();
    expect(expired.hits).toHaveLength(1);
    expect(rig.reconciled.has("ghost")).toBe(false);
  });

  test("that is answered after its controller has stopped changes nothing", async (context) => {
    const rig = await createRig(cluster, context, { installed });
    await rig.install();
    const late = rig.proxy.inject(WIDGET_LIST, faults.holdResponse(), { times: 1 });
    await rig.run();
    await hit(late, 1);
    await rig.remove("removed");
    rig.running.manager.restart("widgets");
    await rig.converged();
    await waitFor(() => !late.hits[0].open);
    late.remove();

    await rig.watching();
    expect(rig.reconciled.has("removed")).toBe(false);
    expect(rig.deleted).toEqual([]);
    expect(rig.proxy.matching(WIDGET_WATCH).filter(({ open }) => open)).toHaveLength(1);
  });
});

describe.concurrent("a watch", () => {
  test.for([
    ...REFUSALS,
    ["a 500 inside the stream", faults.errorEvent(500)],
    ["a 504 inside the stream", faults.errorEvent(504)],
    ["a line that is no event", faults.answer(200, "{}\n")],
  ])("that gets %s is retried with backoff, and misses nothing", async ([, fault], context) => {
    const rig = await createRig(cluster, context, { installed });
    await rig.start();
    const rule = rig.proxy.inject(WIDGET_WATCH, fault);
    rig.proxy.interrupt(WIDGET_WATCH, faults.end());
    await rig.running.waitForState("widgets", "running", { reason: "ListFailed" });
    await rig.change();
    await hit(rule, 4);
    rule.remove();

    await rig.recovered();
    expectBackoff(rule.hits);
  });

  test.for([
    ["is reset", faults.reset()],
    ["ends at once", faults.end()],
    ["gets 410 inside the stream", faults.errorEvent(410)],
    ["gets 404", faults.answer(404, "404 page not found\n")],
  ])("that %s every time is backed off too, and then shown", async ([, fault], context) => {
    const rig = await createRig(cluster, context, { installed });
    await rig.start();
    const rule = rig.proxy.inject(WIDGET_WATCH, fault);
    rig.proxy.interrupt(WIDGET_WATCH, faults.end());
    await rig.change();
    await rig.running.waitForState("widgets", "running", { reason: "ListFailed" });
    rule.remove();

    await rig.recovered();
    // Nine attempts take 2.5 s. A reset of a reused connection is sent again at once, which can double them.
    expect(rule.hits.length).toBeLessThan(22);
    expect(rule.hits.at(-1).time - rule.hits[0].time).toBeGreaterThan(1500);
  });

  test.for([
    ["is cut in the middle of an event", (proxy) => proxy.interrupt(WIDGET_WATCH, faults.cut())],
    ["is reset with every other connection", (proxy) => proxy.resetConnections()],
  ])("that %s resumes where it was, with no new list", async ([, inflict], context) => {
    const rig = await createRig(cluster, context, { installed });
    await rig.start();
    const [lists, watches] = [WIDGET_LIST, WIDGET_WATCH].map((match) => rig.proxy.matching(match).length);
    const reached = rig.reconciled.get("kept");
    inflict(rig.proxy);
    await rig.change();

    await rig.recovered();
    expect(rig.proxy.matching(WIDGET_LIST)).toHaveLength(lists);
    const resumed = rig.proxy.matching(WIDGET_WATCH)[watches];
    expect(Number(resumed.query.get("resourceVersion"))).toBeGreaterThanOrEqual(Number(reached));
  });

  test.for([
    ["gets 410 inside the stream", faults.errorEvent(410)],
    ["is ended early, for all it can tell by an edit of its CRD,", faults.end()],
  ])("that %s lists again, and reconciles only what changed", async ([, fault], context) => {
    const rig = await createRig(cluster, context, { installed });
    await rig.start();
    const lists = rig.proxy.matching(WIDGET_LIST).length;
    rig.proxy.inject(asksForHistory, faults.errorEvent(410));
    const deaf = rig.proxy.interrupt(WIDGET_WATCH, faults.holdResponse());
    await rig.change();
    rig.reconciled.clear();
    rig.proxy.interrupt(WIDGET_WATCH, fault);
    deaf.remove();

    await waitFor(() => rig.reconciled.size >= 3);
    await rig.put("marker");
    await waitFor(() => rig.reconciled.has("marker"));
    expect([...rig.reconciled.keys()].sort()).toEqual(["added", "changed", "marker", "replaced"]);
    expect(rig.proxy.matching(WIDGET_LIST)).toHaveLength(lists + 1);
    await rig.put("kept");
    await rig.recovered();
  });

  test("whose retry is pending at a restart is not opened beside the new one", async (context) => {
    const rig = await createRig(cluster, context, { installed });
    await rig.start();
    const rule = rig.proxy.inject(WIDGET_WATCH, faults.status(500), { times: 2 });
    rig.proxy.interrupt(WIDGET_WATCH, faults.end());
    await hit(rule, 2);
    // Its third retry is due after the other's second, so it shows that the time for that has passed.
    const clock = rig.proxy.inject(isListOf("limitranges"), faults.status(500), { times: 4 });
    rig.running.manager.add(defineController({ name: "clock", for: "limitranges", reconcile() {} }));
    rig.running.manager.restart("widgets");
    await rig.running.waitForState("widgets", "running", { starts: 2 });
    await hit(clock, 4);

    await rig.watching();
    expect(rig.proxy.matching(WIDGET_WATCH).filter(({ open }) => open)).toHaveLength(1);
    expect(rig.deleted).toEqual([]);
  });
});

test.concurrent("one stray 403, as from a server that is starting, does not take an optional kind away", async (context) => {
  const rig = await createRig(cluster, context, { installed });
  const extras = `extras.${rig.group}`;
  const crd = standInCRD(extras);
  await cluster.installCRD(crd);
  await rig.start({ controller: { watches: [{ resource: extras }] } });
  const arrives = async (name) => {
    await cluster.apply(objectOf(crd, name, { metadata: { namespace: rig.namespace } }));
    await waitFor(() => rig.context.cache.get(extras, { namespace: rig.namespace, name }));
  };
  await arrives("before");
  await rig.undisturbed();
  const missing = [];
  rig.running.manager.status$.subscribe(() => missing.push(...(rig.row()?.missing ?? [])));
  const rule = rig.proxy.inject(isWatchOf("extras"), faults.status(403), { times: 1 });
  rig.proxy.interrupt(isWatchOf("extras"), faults.end());
  await hit(rule, 1);
  await arrives("after");

  expect(missing).toEqual([]);
  await rig.undisturbed();
});

test("with more watches than one HTTP/2 connection carries, all deliver and calls are answered", async (context) => {
  const rig = await createRig(cluster, context, { installed });
  const seen = new Set();
  const others = Array.from({ length: 120 }, (_, index) =>
    defineController({
      name: `watcher-${index}`,
      for: resource(rig.name, { labelSelector: `unlike!=${index}` }),
      reconcile: ({ metadata }) => void (metadata.name === "added" && seen.add(index)),
    }),
  );
  await rig.start({ others });
  await waitFor(() => rig.proxy.matching(WIDGET_WATCH).filter(({ open }) => open).length === 121, {
    timeoutMs: 90_000,
  });
  const fetches = rig.proxy.matching(isFetchOf(rig.name)).length;
  await rig.change();

  await rig.recovered();
  await waitFor(() => seen.size === 120);
  expect(await rig.context.client.list(rig.name)).toHaveLength(4);
  expect(fetches).toBe(1);
});
