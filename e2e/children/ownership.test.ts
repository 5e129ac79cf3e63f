import { defineController, generationChanged } from "oncrd";
import { describe, expect } from "vitest";
import { planRules } from "../../src/cli/rbac/plan.js";
import { eventually, ownedBy, startSuite } from "../authoring/support.js";
import { CONTROLLER_MANAGER } from "../support/controller-manager.js";
import { faults, isWatchOf } from "../support/proxy.js";
import { child, failing, map, namesOf, operatorIn } from "./support.js";

const { cluster, test } = await startSuite({ controllerManager: Boolean(CONTROLLER_MANAGER) });
const owns = ["configmaps"];
const KEEP = { keep: true };
const ADOPT = { adopt: true };
const metadataOf = async (scope, name) => (await scope.configMaps.get(name)).metadata;

test("it prunes what it made or adopted, after a restart too, and nothing else", async ({ scope }) => {
  const operator = await operatorIn(scope, { owns });
  await scope.configMaps.create("adopted");
  const app = await operator.settle([map("made"), map("adopted", {}, ADOPT), map("kept", {}, KEEP)]);
  await operator.settle([map("neighbours")], "b");
  const { labels, annotations, ownerReferences } = await metadataOf(scope, "made");
  await scope.configMaps.create("copy", { metadata: { labels, annotations, ownerReferences } });
  await scope.configMaps.create("by-hand", ownedBy(app));
  const other = await scope.run(
    defineController({
      name: "other",
      requiresCRD: operator.apps.name,
      owns,
      reconcile: ({ metadata }, { children }) => children([metadata.name === "a" && map("others")]),
    }),
  );
  await other.settled();

  await operator.restart(() => operator.list([]));
  expect(await namesOf(scope.configMaps)).toEqual(["by-hand", "copy", "kept", "neighbours", "others"]);
});

test("a child that changes hands just before its deletion stays", async ({ scope }) => {
  const operator = await operatorIn(scope, { owns });
  await operator.settle([map("one")]);
  const held = operator.proxy.inject(({ method }) => method === "DELETE", faults.hold());
  await operator.list([]);
  await eventually(() => expect(held.hits).toHaveLength(1));
  await scope.configMaps.patch("one", { metadata: { ownerReferences: null } });
  held.remove();
  await operator.settled();
  expect(await namesOf(scope.configMaps)).toEqual(["one"]);
});

/** Restarts the operator with a cache of owners that stays as it is, until the rule is removed. */
async function withStaleOwners(operator) {
  await operator.run.stop();
  const held = operator.proxy.inject(isWatchOf("apps"), faults.holdResponse());
  await operator.restart();
  operator.requests();
  return held;
}

test("a child is not pruned for an older copy of its owner than the last leader had", async ({ scope }) => {
  const operator = await operatorIn(scope, { owns });
  await operator.settle([map("two")]);
  const { labels, annotations, ownerReferences } = await metadataOf(scope, "two");
  await operator.settle([]);
  const held = await withStaleOwners(operator);

  await operator.list([map("two")]);
  const made = await scope.configMaps.create("two", { metadata: { labels, annotations, ownerReferences } });
  await eventually(() => {
    expect(operator.explain().reconciles[0]).toMatchObject({
      causes: [{ type: "owned" }],
      outcome: "success",
    });
  });
  held.remove();
  await operator.settled();
  expect((await metadataOf(scope, "two")).uid).toBe(made.metadata.uid);
});

test("a reconcile that always writes to its owner first still prunes", async ({ scope }) => {
  const operator = await operatorIn(scope, {
    owns,
    filter: generationChanged,
    async reconcile(app, { client, children, resource }) {
      await client.patch(resource, app, { metadata: { annotations: { at: String(performance.now()) } } });
      await children(JSON.parse(app.spec.list));
    },
  });
  await operator.settle([map("one")]);
  await operator.settle([]);
  expect(await namesOf(scope.configMaps)).toEqual([]);
});

test("an owner that has gone does not keep its namesake's child", async ({ scope }) => {
  const operator = await operatorIn(scope, { owns });
  await operator.settle([map("one", {}, KEEP)]);
  await withStaleOwners(operator);
  await operator.apps.delete("a");
  const { metadata } = ownedBy(await operator.list([map("one")]));
  await scope.configMaps.patch("one", { metadata });
  await eventually(() =>
    expect(operator.result().children[0].message).toContain('controlled by the App "a"'),
  );
  expect(await metadataOf(scope, "one")).toMatchObject(metadata);
});

test("each owner that was refused a name tries again once that is let go", async ({ scope }) => {
  const operator = await operatorIn(scope, { owns, options: { maxRetries: 0 } });
  await scope.configMaps.create("one", ownedBy(await scope.secrets.create("other")));
  for (const name of ["a", "b"]) {
    await operator.list([map("one", {}, ADOPT)], name);
    await failing(operator, "is controlled by the Secret", name);
  }
  await operator.list([], "b");
  await eventually(() => expect(operator.states("b")).toEqual([]));
  await scope.configMaps.patch("one", { metadata: { ownerReferences: null } });
  await eventually(() => expect(operator.states()).toEqual(["one ready"]));
});

test("an existing object is refused, and the child is made once that has gone", async ({ scope }) => {
  const operator = await operatorIn(scope, { owns, options: { maxRetries: 0 } });
  const before = await scope.configMaps.create("one", { data: { theirs: "1" } });
  await operator.list([map("one")]);
  await failing(
    operator,
    'exists with no controlling owner. Use another name, delete it, or take it with "adopt: true"',
  );
  expect(await scope.configMaps.get("one")).toEqual(before);
  expect(operator.result().children[0].object).toBeUndefined();
  await scope.configMaps.delete("one");
  await eventually(() => expect(operator.states()).toEqual(["one ready"]));
});

test.for([
  [{}, ADOPT, 'is controlled by the App "a"'],
  [{}, { ...ADOPT, ...KEEP }, 'is controlled by the App "a"'],
  [KEEP, ADOPT, "is kept for"],
  [KEEP, { ...ADOPT, ...KEEP }, "is kept for"],
])("another owner's child (%o) is not taken with %o", async ([theirs, ours, message], { scope }) => {
  const operator = await operatorIn(scope, { owns });
  await operator.settle([map("one", {}, theirs)]);
  const before = await scope.configMaps.get("one");
  await operator.list([map("one", { a: "2" }, ours)], "b");
  await failing(operator, message, "b");
  await operator.settle([], "b");
  expect(await scope.configMaps.get("one")).toEqual(before);
});

test("a kept child is watched, and can become an ordinary one and go back", async ({ scope }) => {
  const operator = await operatorIn(scope, { owns });
  await operator.settle([map("one", { a: "1" }, KEEP)]);
  await scope.configMaps.patch("one", { data: { a: "drift" } });
  await operator.settled();
  expect((await scope.configMaps.get("one")).data).toEqual({ a: "1" });
  expect((await metadataOf(scope, "one")).ownerReferences).toBeUndefined();

  await operator.settle([map("one")]);
  expect((await metadataOf(scope, "one")).ownerReferences).toHaveLength(1);
  expect((await metadataOf(scope, "one")).annotations).not.toHaveProperty(["oncrd.dev/kept-for"]);
  await operator.settle([map("one", {}, KEEP)]);
  expect((await metadataOf(scope, "one")).ownerReferences).toBeUndefined();
});

test.for([true, false])(
  "keep also takes off another field manager's reference (controller: %s)",
  async (controls, { scope }) => {
    const operator = await operatorIn(scope, { owns });
    await scope.configMaps.create("one", ownedBy(await operator.settle([]), controls));
    await operator.settle([map("one", {}, { ...KEEP, ...ADOPT })]);
    expect((await metadataOf(scope, "one")).ownerReferences).toBeUndefined();
    operator.requests();
    await operator.restart();
    expect(operator.requests()).toEqual([]);
  },
);

test("what is stored on a child has the documented form", async ({ scope }) => {
  const operator = await operatorIn(scope, { owns });
  const inherited = {
    labels: { "child.oncrd.dev/up": "kept" },
    annotations: { "oncrd.dev/kept-for": "X/y" },
  };
  await operator.settle([child("configmaps", "one", { metadata: inherited }), map("two", {}, KEEP)]);
  const marksOf = async (name) => {
    const { labels, annotations } = await metadataOf(scope, name);
    return [labels, annotations];
  };
  const applied = (name, fields) => expect.stringMatching(`^${name}/[\\w-]{12}/[\\w-]{12}/${fields}$`);
  expect(await marksOf("one")).toEqual([
    { "child.oncrd.dev/app": "owned" },
    { "child.oncrd.dev/app": applied("one", 3) },
  ]);
  expect(await marksOf("two")).toEqual([
    { "child.oncrd.dev/app": "kept" },
    { "child.oncrd.dev/app": applied("two", 4), "oncrd.dev/kept-for": `App.${scope.group}/a` },
  ]);
});

test("the rights that oncrd rbac gives are enough", async ({ scope }) => {
  const operator = await operatorIn(scope, { owns });
  await operator.run.stop();
  const kubeconfig = await cluster.kubeconfigFor({ rules: planRules([operator.controller], {}).rules });
  const run = await scope.run(operator.controller, { kubeconfig });
  await scope.configMaps.create("adopted");
  for (const list of [[map("made"), map("adopted", {}, ADOPT)], [map("made", {}, KEEP)]]) {
    await operator.list(list);
    await run.settled();
  }
  expect(await namesOf(scope.configMaps)).toEqual(["made"]);
  expect(run.complaints()).toEqual([]);
});

describe.skipIf(!CONTROLLER_MANAGER)("with the garbage collector", () => {
  const ours = async (scope) =>
    (await namesOf(scope.configMaps)).filter((name) => name !== "kube-root-ca.crt");

  test.for([
    ["Background", ["kept"]],
    ["Foreground", ["kept"]],
    ["Orphan", ["kept", "made"]],
  ])("a %s deletion of the owner leaves %o", async ([propagationPolicy, left], { scope }) => {
    const operator = await operatorIn(scope, { owns });
    const list = [map("made", {}, ADOPT), map("kept", {}, KEEP)];
    await operator.settle(list);
    const { uid } = await metadataOf(scope, "kept");
    const path = `/apis/${scope.group}/v1/namespaces/${scope.namespace}/apps/a`;
    await cluster.request("DELETE", path, { propagationPolicy });
    await eventually(async () =>
      expect([await operator.apps.get("a"), await ours(scope)]).toEqual([undefined, left]),
    );
    await operator.settled();
    expect(await ours(scope)).toEqual(left);

    // An owner of the same name finds what was kept.
    await operator.settle(list);
    expect(operator.states()).toEqual(["made ready", "kept ready"]);
    expect((await metadataOf(scope, "kept")).uid).toBe(uid);
  });
});
