import { defineController } from "oncrd";
import { waitFor } from "oncrd/testing";
import { expect } from "vitest";
import { gate, startSuite } from "./support.js";

const { cluster, test } = await startSuite();

const ID = "9007199254740993";

/** kubectl carries the digits, which the test's own JSON would round. */
async function widgetsIn(scope) {
  const widgets = await scope.installed("widgets", { status: false });
  const kubectl = (...args) => cluster.kubectl(...args, "-n", scope.namespace);
  await widgets.create("a");
  return {
    ...widgets,
    plant: (patch) => kubectl("patch", widgets.name, "a", "--type=merge", "-p", patch),
    stored: (path) => kubectl("get", widgets.name, "a", "-o", `jsonpath={.${path}}`),
  };
}

async function contextFor(scope, kind) {
  const started = gate();
  await scope.run(defineController({ name: "c", for: kind, onStart: started.open, reconcile() {} }));
  return started.opened;
}

test.for(["a list", "a watch", "a get"])(
  "an integer that %s has rounded is written nowhere",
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
    const labels = { changed: "yes" };
    const refusal = (field) => ({
      name: "InputError",
      message: expect.stringMatching(`${field} is an integer .* Use patch`),
    });
    await expect(
      client.update(widgets.name, { ...widget, metadata: { ...widget.metadata, labels } }),
    ).rejects.toMatchObject(refusal("spec.id"));
    await expect(
      client.apply(widgets.name, { metadata: scope.key("b"), spec: { of: widget.spec } }),
    ).rejects.toMatchObject(refusal("spec.of.id"));
    await expect(client.patchStatus(widgets.name, widget, widget.spec)).rejects.toMatchObject(
      refusal("status.id"),
    );
    expect((await client.patch(widgets.name, widget, { metadata: { labels } })).metadata.labels).toEqual(
      labels,
    );
    expect(await widgets.stored("spec.id")).toBe(ID);
  },
);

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
