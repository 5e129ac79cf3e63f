import { randomUUID } from "node:crypto";
import { defineController } from "oncrd";
import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, describe, expect, test, vi } from "vitest";
import { standInCRD } from "../support/crds.js";
import { faults } from "../support/proxy.js";
import { CRD_LIST, CRD_WATCH, CRDS, createRig, expectBackoff, hit, isFetchOf } from "./rig.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());
// These tests mostly wait for a backoff.
vi.setConfig({ maxConcurrency: 12 });

const ANY_CRD = `/${CRDS}`;
const isDiscovery = ({ path }) => path === "/apis" || path === "/api";
const idle = (name, requiresCRD) => defineController({ name, requiresCRD, reconcile() {} });
const loseCrdWatch = (rig) => rig.proxy.interrupt(CRD_WATCH, faults.errorEvent(410));
const crdWatchIsOpen = (rig) =>
  waitFor(() => rig.proxy.matching(CRD_WATCH).some(({ open, status }) => open && status === 200));
const polling = (rig) => waitFor(() => rig.running.logs.some(({ message }) => message.includes("polling")));

describe.concurrent("at start-up", () => {
  test.for([
    ["the list of CRDs", "500", () => CRD_LIST, faults.status(500)],
    ["the list of CRDs", "an HTML 200", () => CRD_LIST, faults.html(200)],
    ["the fetch of the CRD", "500", isFetchOf, faults.status(500)],
    ["the fetch of the CRD", "an HTML 404", isFetchOf, faults.html(404)],
  ])("if %s gets %s, the CRD is unknown and not absent", async ([, , matchFor, fault], context) => {
    const rig = await createRig(cluster, context);
    await rig.install();
    const rule = rig.proxy.inject(matchFor(rig.name), fault);
    await rig.run();
    await hit(rule, 4);
    expect(rig.row()).toMatchObject({ state: "waiting", reason: "ClusterUnknown" });
    expect(rig.row().message).toMatch(/injected 500|not JSON|404 Not Found/);
    rule.remove();

    await rig.converged();
    await rig.undisturbed();
    expect(rig.history()).not.toContain("waiting/CRDNotFound");
    expectBackoff(rule.hits);
  });

  test("if discovery fails, a built-in kind is unknown and not absent", async (context) => {
    const rig = await createRig(cluster, context);
    await rig.install();
    const rule = rig.proxy.inject(({ path }) => path === "/apis", faults.status(503));
    await rig.run();
    await hit(rule, 4);
    expect(rig.row("neighbour")).toMatchObject({ state: "waiting", reason: "ClusterUnknown" });
    rule.remove();
    await rig.converged();
    await rig.undisturbed();
    expectBackoff(rule.hits);
  });

  test("an optional kind whose CRD cannot be fetched does not keep its controller from starting", async (context) => {
    const rig = await createRig(cluster, context);
    const extras = `extras.${rig.group}`;
    await cluster.installCRD(standInCRD(extras));
    await rig.install();
    const rule = rig.proxy.inject(isFetchOf(extras), faults.status(500));
    await rig.run({ controller: { watches: [{ resource: extras }] } });
    await rig.running.waitForState("widgets", "running");
    expect(rig.row()).toMatchObject({ state: "running", missing: [extras] });
    rule.remove();
    await waitFor(() => rig.context.has(extras));
    await rig.undisturbed();
  });
});

describe.concurrent("while the CRD watcher", () => {
  test.for([
    ["429", faults.status(429)],
    ["500", faults.status(500)],
    ["503", faults.status(503)],
    ["an HTML 502", faults.html(502)],
    // The first eight are taken for a server that is starting. Then discovery stands in.
    ["403s", faults.status(403), 8],
  ])("gets %s, nothing stops, and what it missed is caught up", async ([, fault, quick = 0], context) => {
    const rig = await createRig(cluster, context, { labels: { owner: randomUUID() } });
    const [comes, goes] = ["comes", "goes"].map((plural) => `${plural}.other-${rig.group}`);
    await cluster.installCRD(standInCRD(goes));
    const others = [
      idle("comes", comes),
      idle("goes", goes),
      idle("by-group", { each: { group: rig.group } }),
      idle("by-label", { each: { labels: rig.crd.metadata.labels } }),
    ];
    await rig.start({ others });
    for (const name of ["goes", "by-group", "by-label"]) await rig.running.waitForState(name, "running");
    await crdWatchIsOpen(rig);
    const rule = rig.proxy.inject(
      (request) => CRD_LIST(request) && !request.query.has("labelSelector"),
      fault,
    );
    const rest = rig.proxy.inject(ANY_CRD, fault);
    loseCrdWatch(rig);
    await hit(rule, 1);
    await rig.change();
    await cluster.installCRD(standInCRD(comes));
    await cluster.uninstallCRD(goes);
    await hit(rule, quick + 4);
    await rig.converged();
    rule.remove();
    rest.remove();

    await rig.running.waitForState("comes", "running", { starts: 1 });
    await rig.running.waitForState("goes", "waiting", { reason: "CRDNotFound", starts: 1 });
    await crdWatchIsOpen(rig);
    await rig.recovered();
    for (const name of ["by-group", "by-label"])
      expect(rig.row(name)).toMatchObject({ state: "running", starts: 1 });
    expectBackoff(rule.hits.slice(quick));
  });

  test("is failing, a CRD is deleted and made again: that is one restart, and living objects are not reported deleted", async (context) => {
    const rig = await createRig(cluster, context);
    await rig.start();
    const rule = rig.proxy.inject(ANY_CRD, faults.hold());
    await crdWatchIsOpen(rig);
    loseCrdWatch(rig);
    await cluster.uninstallCRD(rig.name);
    await cluster.installCRD(rig.crd);
    await rig.put("living");
    // The informer cannot tell the new CRD from the old.
    await rig.converged();
    rule.remove();

    await rig.running.waitForState("widgets", "running", { starts: 2 });
    await rig.converged();
    expect(rig.stops).toHaveLength(1);
    expect(rig.deleted.toSorted()).toEqual(["changed", "kept", "removed", "replaced"]);
  });

  test("is forbidden and then fails otherwise, what it once knew does not come back", async (context) => {
    const rig = await createRig(cluster, context);
    await rig.start();
    await crdWatchIsOpen(rig);
    const forbidden = rig.proxy.inject(ANY_CRD, faults.status(403));
    loseCrdWatch(rig);
    await polling(rig);
    await cluster.uninstallCRD(rig.name);
    await rig.running.waitForState("widgets", "waiting", { reason: "CRDNotFound" });
    const states = rig.history().length;
    const failing = rig.proxy.inject(ANY_CRD, faults.status(500));
    forbidden.remove();
    await waitFor(() => failing.hits[0]?.open === false);
    // Discovery must go on standing in.
    const late = `lates.${rig.group}`;
    rig.running.manager.add(idle("late", late));
    await cluster.installCRD(standInCRD(late));
    expect(rig.history().slice(states)).toEqual([]);
    await rig.running.waitForState("late", "running");
  });

  test("is behind, a CRD that came and went unseen is not taken for an aggregated API", async (context) => {
    const rig = await createRig(cluster, context);
    const gone = `gones.${rig.group}`;
    await cluster.installCRD(standInCRD(gone));
    await rig.start();
    await crdWatchIsOpen(rig);
    const rule = rig.proxy.inject(CRD_LIST, faults.hold());
    loseCrdWatch(rig);
    await hit(rule, 1);
    await cluster.uninstallCRD(gone);
    rule.remove();
    await crdWatchIsOpen(rig);

    rig.running.manager.add(idle("gone", gone));
    await rig.running.waitForState("gone", "waiting", { reason: "CRDNotFound" });
    expect(rig.proxy.matching(({ path }) => path.endsWith("/gones")).length).toBe(0);
  });
});

describe.concurrent("in discovery mode", () => {
  const empty = JSON.stringify({ kind: "APIGroupDiscoveryList", items: [] });
  test.for([
    ["503", faults.status(503)],
    ["403", faults.status(403)],
    ["an HTML 200", faults.html(200)],
    ["an empty 200 from a server that is not ready", faults.answer(200, empty)],
  ])("%s stops nothing", async ([, fault], context) => {
    const rig = await createRig(cluster, context);
    rig.proxy.inject(ANY_CRD, faults.status(403));
    await rig.start({ others: [idle("by-group", { each: { group: rig.group } })] });
    await rig.running.waitForState("by-group", "running");
    const unready = rig.proxy.inject("/readyz", faults.status(500));
    const rule = rig.proxy.inject(isDiscovery, fault);
    await rig.change();
    await hit(rule, 8);
    rule.remove();
    unready.remove();

    await waitFor(() => rig.proxy.matching(isDiscovery).at(-1).status === 304);
    await rig.recovered();
    expect(rig.row("by-group")).toMatchObject({ state: "running", starts: 1 });
  });
});

test("large unrelated CRDs are never fetched, and cost a few hundred bytes each", async (context) => {
  const rig = await createRig(cluster, context);
  const bulk = "x".repeat(100_000);
  const unrelated = (index) =>
    standInCRD(`bulk${index}s.bulk.example.com`, {
      schema: { type: "object", description: bulk },
      // As kubectl's last-applied annotation does, this makes even the metadata large.
      annotations: { bulk },
    });
  const [before, after] = [0, 12].map((from) =>
    Array.from({ length: 12 }, (_, index) => unrelated(from + index)),
  );
  await cluster.installCRD(before);
  await rig.start();
  await cluster.installCRD(after);
  await cluster.uninstallCRD(rig.name);
  await rig.running.waitForState("widgets", "waiting", { reason: "CRDNotFound" });

  expect(rig.proxy.matching("bulk")).toEqual([]);
  // One of the 24 would take 200 kB.
  expect(rig.proxy.matching(ANY_CRD).reduce((sum, { bytes }) => sum + bytes, 0)).toBeLessThan(50_000);
});
