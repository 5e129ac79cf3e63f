import { defineController } from "oncrd";
import { waitFor } from "oncrd/testing";
import { expect } from "vitest";
import { gate, startSuite } from "./support.js";

const { cluster, test } = await startSuite();

const ID = "9007199254740993";

/** kubectl carries the digits, so that the test does not rely on our own JSON. */
async function widgetsIn(scope) {
  const widgets = await scope.installed("widgets", { status: false });
  const kubectl = (...args) => cluster.kubectl(...args, "-n", scope.namespace);
  await widgets.create("a");
  return {
    ...widgets,
    plant: (patch) => kubectl("patch", widgets.name, "a", "--type=merge", "-p", patch),
    stored: (path, name = "a") => kubectl("get", widgets.name, name, "-o", `jsonpath={.${path}}`),
  };
}

async function contextFor(scope, kind) {
  const started = gate();
  await scope.run(defineController({ name: "c", for: kind, onStart: started.open, reconcile() {} }));
  return started.opened;
}

test.for(["a list", "a watch", "a get"])(
  "an integer from %s keeps its digits wherever it is written",
  async (source, { scope }) => {
    const widgets = await widgetsIn(scope);
    const plant = () => widgets.plant(`{"spec":{"id":${ID}}}`);
    if (source === "a list") await plant();
    const { client, cache } = await contextFor(scope, source === "a get" ? "services" : widgets.name);
    await plant();
    const widget = await waitFor(async () => {
      const read = await (source === "a get" ? client : cache).get(widgets.name, scope.key("a"));
      return read.spec && read;
    });
    expect(widget.spec.id).toBe(BigInt(ID));
    await client.update(widgets.name, { ...widget, spec: { ...widget.spec, changed: true } });
    await client.apply(widgets.name, { metadata: scope.key("b"), spec: { of: widget.spec } });
    await client.patchStatus(widgets.name, scope.key("a"), widget.spec);
    expect(await widgets.stored("spec")).toBe(`{"changed":true,"id":${ID}}`);
    expect(await widgets.stored("spec.of.id", "b")).toBe(ID);
    expect(await widgets.stored("status.id")).toBe(ID);
  },
);

test("having read the largest integer refuses no write of the number that is nearest to it", async ({
  scope,
}) => {
  const widgets = await widgetsIn(scope);
  await widgets.plant('{"spec":{"limit":9223372036854775807}}');
  const { client } = await contextFor(scope, widgets.name);
  await client.get(widgets.name, scope.key("a"));
  const spec = { maximum: 2 ** 63 };
  expect((await client.apply(widgets.name, { metadata: scope.key("b"), spec })).spec).toEqual(spec);
});

test("setStatus and children carry such integers, and see a change in the last digit", async ({ scope }) => {
  const widgets = await widgetsIn(scope);
  const parts = await scope.installed("parts", { status: false });
  await widgets.plant(`{"spec":{"id":${ID}}}`);
  const run = await scope.run(
    defineController({
      name: "c",
      for: widgets.name,
      owns: [parts.name],
      async reconcile({ spec }, { children, setStatus }) {
        await children([{ resource: parts.name, object: { metadata: { name: "a" }, spec } }]);
        await setStatus({ id: spec.id });
      },
    }),
  );
  for (const id of [ID, "9007199254740995", "9007199254740997"]) {
    await widgets.plant(`{"spec":{"id":${id}}}`);
    await waitFor(async () => (await widgets.stored("status.id")) === id);
    expect((await parts.get("a")).spec.id).toBe(BigInt(id));
  }
  expect(run.complaints()).toEqual([]);
});

test("a program's own large numbers are written, and written again", async ({ scope }) => {
  const widgets = await widgetsIn(scope);
  await widgets.plant(`{"spec":{"id":${ID}}}`);
  const { client } = await contextFor(scope, widgets.name);
  const spec = {
    nanoseconds: Date.now() * 1e6,
    round: 1e18,
    power: 2 ** 60,
    beyond: 2 ** 64,
    huge: 1e30,
    text: ID,
  };
  const created = await client.apply(widgets.name, { metadata: scope.key("b"), spec });
  expect((await client.update(widgets.name, { ...created, more: true })).spec).toEqual(spec);
});

test("finalizers and setStatus leave such integers as they are", async ({ scope }) => {
  const widgets = await widgetsIn(scope);
  await widgets.plant(`{"spec":{"id":${ID}},"status":{"id":${ID},"at":{"id":${ID}}}}`);
  const run = await scope.run(
    defineController({
      name: "c",
      for: widgets.name,
      finalizer: "example.com/ours",
      reconcile: ({ status }, { setStatus }) => setStatus({ at: { ...status.at, seen: true } }),
      finalize() {},
    }),
  );
  await waitFor(async () => (await widgets.get("a")).status.at.seen);
  for (const path of ["spec.id", "status.id", "status.at.id"]) expect(await widgets.stored(path)).toBe(ID);
  await widgets.delete("a");
  await waitFor(async () => !(await widgets.get("a")));
  expect(run.complaints()).toEqual([]);
});
