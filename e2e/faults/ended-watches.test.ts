import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, describe, expect, test } from "vitest";
import { standInCRD } from "../support/crds.js";
import { faults } from "../support/proxy.js";
import { CRDS, createRig, WIDGET_LIST, WIDGET_WATCH } from "./rig.js";

const [cluster, withoutCache] = await Promise.all([
  startCluster(),
  startCluster({ apiServerArgs: ["--watch-cache=false"] }),
]);
afterAll(() => Promise.all([cluster.stop(), withoutCache.stop()]));

const schemaWith = (properties) => ({
  type: "object",
  properties: { spec: { type: "object", properties: { change: { type: "integer" }, ...properties } } },
});

/** The end of a younger watch always brings a list. */
const untilWatchIsOld = ({ proxy }) =>
  waitFor(() => proxy.matching(WIDGET_WATCH).some(({ open, time }) => open && Date.now() - time > 3200));

async function startRig(server, context, mode) {
  const rig = await createRig(server, context, { schema: schemaWith({}) });
  if (mode === "polls discovery") rig.proxy.inject(CRDS, faults.status(403));
  await rig.start();
  await untilWatchIsOld(rig);
  return { rig, lists: rig.proxy.matching(WIDGET_LIST).length };
}

async function expectListAfterEdit(server, context, mode) {
  const { rig, lists } = await startRig(server, context, mode);
  await server.installCRD(
    standInCRD(rig.name, { schema: schemaWith({ size: { type: "integer", default: 3 } }) }),
  );
  // The old watch delivers this write, so a watch that resumed from there would get no 410.
  await waitFor(async () => (await rig.put("kept", { size: 4 }).catch(() => undefined))?.spec.size === 4);

  await rig.converged();
  expect(
    rig.context.cache
      .list(rig.name)
      .map(({ spec }) => spec.size)
      .sort(),
  ).toEqual([3, 3, 3, 4]);
  expect(rig.proxy.matching(WIDGET_LIST).length).toBeGreaterThan(lists);
  await rig.undisturbed();
}

describe.concurrent.for(["watches CRDs", "polls discovery"])("when the catalog %s", (mode) => {
  test("a watch that a proxy ends is resumed each time, with no list", async (context) => {
    const { rig, lists } = await startRig(cluster, context, mode);
    rig.proxy.interrupt(WIDGET_WATCH, faults.end());
    await rig.watching();
    await untilWatchIsOld(rig);
    rig.proxy.interrupt(WIDGET_WATCH, faults.end());
    await rig.change();

    await rig.recovered();
    expect(rig.proxy.matching(WIDGET_LIST)).toHaveLength(lists);
  });

  test("an edit of the schema is followed by a list", (context) =>
    expectListAfterEdit(cluster, context, mode));
});

test.concurrent("an edit of the schema is followed by a list on a server with no watch cache", (context) =>
  expectListAfterEdit(withoutCache, context, "watches CRDs"));
