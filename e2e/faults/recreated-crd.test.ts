import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, describe, expect, test } from "vitest";
import { faults } from "../support/proxy.js";
import { CRD_WATCH, CRDS, createRig, hit, isFetchOf, WIDGET_WATCH } from "./rig.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());

/** A running controller with 50 objects, whose further events are held back. */
async function withLateEvents(context) {
  const rig = await createRig(cluster, context);
  await rig.start();
  for (let n = 0; n < 46; n++) await rig.put(`more-${n}`);
  await rig.converged();
  await waitFor(() => rig.proxy.matching(CRD_WATCH).some(({ open, status }) => open && status === 200));
  rig.proxy.inject(WIDGET_WATCH, faults.holdResponse());
  rig.proxy.interrupt(WIDGET_WATCH, faults.holdResponse());
  const objects = rig.context.cache.list(rig.name).map(({ metadata }) => metadata);
  return {
    rig,
    objects,
    async recreateCrd() {
      await cluster.uninstallCRD(rig.name);
      await cluster.installCRD(rig.crd);
      await rig.put("living");
    },
    async expectAllDeleted() {
      await rig.running.waitForState("widgets", "running", { starts: 2 });
      expect(rig.deleted).toHaveLength(50);
      expect(rig.deleted.toSorted()).toEqual(objects.map(({ name }) => name).sort());
      expect(rig.stops).toEqual(["CRDDeleted"]);
    },
  };
}

describe.concurrent("when a CRD is deleted and made again, `deleted` is called for every object", () => {
  test("although a late event of the old CRD leads to a fetch of the new one", async (context) => {
    const { rig, recreateCrd, expectAllDeleted } = await withLateEvents(context);
    const fetch = rig.proxy.inject(isFetchOf(rig.name), faults.hold());
    const metadata = { labels: { edited: "yes" } };
    await cluster.request("PATCH", `/apis/apiextensions.k8s.io/v1/${CRDS}/${rig.name}`, { metadata });
    await hit(fetch, 1);
    const events = rig.proxy.interrupt(CRD_WATCH, faults.holdResponse());
    await recreateCrd();
    fetch.remove();
    await waitFor(() => !fetch.hits[0].open);
    events.remove();
    await expectAllDeleted();
  });

  test("although the CRD's events are lost", async (context) => {
    const { rig, objects, recreateCrd, expectAllDeleted } = await withLateEvents(context);
    rig.proxy.interrupt(CRD_WATCH, faults.holdResponse());
    // A creationTimestamp has whole seconds.
    await waitFor(() => objects.every((each) => Date.now() > Date.parse(each.creationTimestamp) + 1000));
    await recreateCrd();
    rig.proxy.interrupt(CRD_WATCH, faults.errorEvent(410));
    await expectAllDeleted();
  });
});
