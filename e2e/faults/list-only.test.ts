import { defineController } from "oncrd";
import { waitFor } from "oncrd/testing";
import { expect } from "vitest";
import { noting, startSuite } from "../authoring/support.js";
import { faults, isListOf, isWatchOf } from "../support/proxy.js";

const { test } = await startSuite();

test("a kind whose watch gets 405 is followed by lists, quietly", async ({ scope }) => {
  const proxy = await scope.proxy();
  proxy.inject(isWatchOf("configmaps"), faults.status(405));
  for (const name of ["changed", "removed"]) await scope.configMaps.create(name);
  const [seen, deleted] = [new Map(), []];
  const reconcile = ({ metadata, data }) => void seen.set(metadata.name, data?.value);
  const run = await scope.run(
    defineController({ name: "c", for: "configmaps", reconcile, deleted: noting(deleted) }),
    { kubeconfig: proxy.kubeconfig },
  );
  await waitFor(() => seen.size === 2);
  await scope.configMaps.patch("changed", { data: { value: "new" } });
  await scope.configMaps.delete("removed");
  await waitFor(() => seen.get("changed") === "new" && deleted.includes("removed"), { timeoutMs: 60_000 });
  expect([run.row("c").reason, run.complaints()]).toEqual([undefined, []]);
});

test("a kind with no watch in discovery, and no versions or UIDs, is listed and filtered", async ({
  scope,
}) => {
  const proxy = await scope.proxy();
  const json = (body) => faults.answer(200, JSON.stringify(body));
  const resources = [
    { resource: "readings", scope: "Cluster", responseKind: { kind: "Reading" }, verbs: ["list"] },
  ];
  const versions = [{ version: "v1", resources }];
  proxy.inject(/^\/apis$/, json({ items: [{ metadata: { name: scope.group }, versions }] }));
  const serve = (values) => {
    const items = Object.entries(values).map(([name, value]) => ({ metadata: { name }, value }));
    return proxy.inject(isListOf("readings"), json({ metadata: {}, items }));
  };
  const first = serve({ filtered: 1, same: 1, removed: 1, changed: 1 });
  const [seen, deleted] = [[], []];
  const controller = defineController({
    name: "c",
    for: `readings.${scope.group}`,
    filter: (_, { value }) => value > 2,
    reconcile: ({ metadata, value }) => void seen.push(`${metadata.name} ${value}`),
    deleted: noting(deleted),
  });
  await scope.run(controller, { kubeconfig: proxy.kubeconfig });
  await waitFor(() => seen.includes("changed 1"));
  serve({ filtered: 2, same: 1, changed: 3 });
  first.remove();
  await waitFor(() => seen.includes("changed 3") && deleted.includes("removed"), { timeoutMs: 60_000 });
  expect(seen).not.toContain("filtered 2");
  expect(proxy.matching(isWatchOf("readings"))).toEqual([]);
});
