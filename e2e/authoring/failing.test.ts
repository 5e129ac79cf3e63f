import { TerminalError } from "oncrd";
import { waitFor } from "oncrd/testing";
import { describe, expect } from "vitest";
import { faults, isWatchOf } from "../support/proxy.js";
import { start } from "./one-controller.js";
import { count, eventually, gate, startSuite } from "./support.js";

const { cluster, test } = await startSuite();

const gaveUp = (run) => run.logs.filter(({ message }) => message.includes("will not be retried")).length;

describe.concurrent("a reconcile that writes something new and then throws", () => {
  const WRITES = {
    patchStatus: (widget, { client, resource }, message) => client.patchStatus(resource, widget, { message }),
    applyStatus: (widget, { client, resource }, message) =>
      client.applyStatus(resource, widget, { [message]: true }),
    annotation: (widget, { client, resource }, message) =>
      client.patch(resource, widget, { metadata: { annotations: { message } } }),
    child: (widget, { client }, message) =>
      client.apply(
        "configmaps",
        { metadata: { name: "child" }, data: { [message]: "", message: "" } },
        { owner: widget },
      ),
  };

  /** Resolves once all events so far have been handled, and every turn that they caused has been taken. */
  async function settle(scope, widgets, { ctx }, seen) {
    const ownerReferences = [
      { apiVersion: `${scope.group}/v1`, kind: ctx.resource.kind, name: "x", uid: "x" },
    ];
    await scope.configMaps.create("marker", { metadata: { ownerReferences } });
    await waitFor(() => ctx.cache.get("configmaps", scope.key("marker")));
    await widgets.create("marker");
    await waitFor(() => count(seen, "marker") > 3);
  }

  test.for(Object.keys(WRITES).flatMap((how) => [false, true].map((late) => ({ how, late }))))(
    "is not set off by its own $how, but by anyone else's change (events come late: $late)",
    async ({ how, late }, { scope }) => {
      const widgets = await scope.installed("widgets");
      await widgets.create("a");
      const proxy = await scope.proxy();
      const lag = late && proxy.inject(isWatchOf("configmaps"), faults.holdResponse());
      const answers =
        late || proxy.inject(({ method }) => method === "PATCH", faults.holdResponse(), { times: 1 });
      const seen = [];
      async function reconcile(widget, ctx) {
        seen.push(widget.metadata.name);
        if (widget.metadata.name === "marker") return { requeueAfterMs: 5 };
        await WRITES[how](widget, ctx, `call${seen.length}`);
        throw new Error("no");
      }
      const definition = { for: widgets.name, owns: ["configmaps"], reconcile };
      const run = await start(scope, definition, { kubeconfig: proxy.kubeconfig, maxRetries: 2 });
      const cached = () =>
        JSON.stringify([widgets.name, "configmaps"].map((kind) => run.ctx.cache.list(kind)));
      if (!late) await waitFor(() => cached().includes("call1")).then(answers.remove);
      await waitFor(() => gaveUp(run) > 0);
      if (late) lag.remove();
      await settle(scope, widgets, run, seen);
      expect(count(seen, "a")).toBe(3);

      if (how === "child") await scope.configMaps.patch("child", { data: { message: "theirs" } });
      else await widgets.patch("a", { metadata: { annotations: { message: "theirs" } } });
      await waitFor(() => gaveUp(run) === 2);
      expect(count(seen, "a")).toBe(6);
    },
  );

  test("still hears of an edit that its own idle write was answered with", async ({ scope }) => {
    const widgets = await scope.installed("widgets");
    await widgets.create("a", { metadata: { labels: { seen: "yes" } }, spec: { size: 1 } });
    const sizes = [];
    async function reconcile(widget, { client }) {
      if (sizes.push(widget.spec.size) > 1) return;
      await widgets.patch("a", { spec: { size: 2 } });
      await client.patch(widgets.name, widget, { metadata: { labels: { seen: "yes" } } });
      throw new TerminalError("no");
    }
    await start(scope, { for: widgets.name, reconcile });
    await eventually(() => expect(sizes).toEqual([1, 2]));
  });

  test("and of another's status that its idle write of the status was answered with", async ({ scope }) => {
    const widgets = await scope.installed("widgets");
    await widgets.create("a");
    await widgets.patch("a/status", { status: { message: "same" } });
    const seen = [];
    async function reconcile(widget, { client }) {
      if (seen.push(widget.status.approved) > 1) return;
      await widgets.patch("a/status", { status: { approved: true } });
      await client.patchStatus(widgets.name, widget, { message: "same" });
      throw new TerminalError("no");
    }
    await start(scope, { for: widgets.name, reconcile });
    await eventually(() => expect(seen).toEqual([undefined, true]));
  });

  test("is set off by what the reconcile of another object wrote", async ({ scope }) => {
    await scope.configMaps.create("a");
    const fixed = gate();
    async function reconcile({ metadata, data }, { client }) {
      if (metadata.name === "b") await client.patch("configmaps", scope.key("a"), { data: { fixed: "yes" } });
      else if (data) fixed.open(data);
      else throw new TerminalError("no");
    }
    const run = await start(scope, { reconcile });
    await waitFor(() => gaveUp(run) === 1);
    await scope.configMaps.create("b");
    expect(await fixed.opened).toEqual({ fixed: "yes" });
  });

  test("still finalizes an object that it deleted itself", async ({ scope }) => {
    await scope.configMaps.create("a");
    async function reconcile(object, { client }) {
      await client.delete("configmaps", object);
      throw new TerminalError("no");
    }
    const run = await start(scope, { reconcile, finalizer: "example.com/ours", finalize() {} });
    await eventually(async () =>
      expect([gaveUp(run), await scope.configMaps.get("a")]).toEqual([1, undefined]),
    );
  });
});

test("when every reconcile throws the log counts each failure in a few lines, and all recover", async ({
  scope,
}) => {
  const names = Array.from({ length: 150 }, (_, n) => `o${n}`);
  for (const name of names) await scope.configMaps.create(name);
  const succeeded = new Set();
  let failures = 0;
  function reconcile({ metadata: { name } }) {
    if (failures === 260) return void succeeded.add(name);
    throw new Error(`no database for ${name} (${++failures})`);
  }
  const run = await start(scope, { reconcile });
  await waitFor(() => succeeded.size === names.length);
  await run.manager.remove("c");
  const lines = run.complaints();
  expect(lines.reduce((sum, { repeats = 1 }) => sum + repeats, 0)).toBe(260);
  expect(lines.filter(({ stack }) => stack)).toHaveLength(10);
});

test("the deletion of a namespace under its owners is not logged as their failure", async ({ scope }) => {
  const widgets = await scope.installed("widgets");
  const names = ["a", "b", "c"];
  for (const name of names) await widgets.create(name);
  const [refused, last] = [new Set(), gate()];
  const gone = [];
  async function reconcile(widget, { client, event }) {
    const { name } = widget.metadata;
    try {
      await client.apply("configmaps", { metadata: { name } }, { owner: widget });
    } catch (error) {
      await event(widget, { reason: "Refused", message: error.message });
      refused.add(name);
      if (name !== "c") throw error;
      await last.opened;
    }
    await client.patchStatus(widgets.name, widget, { done: true });
  }
  const deleted = ({ name }) => gone.push(name);
  const run = await start(scope, {
    for: widgets.name,
    owns: ["configmaps"],
    concurrency: 3,
    reconcile,
    deleted,
  });
  await waitFor(async () => (await widgets.list()).every(({ status }) => status));
  // As the namespace controller does, with the children first.
  await cluster.request("DELETE", `/api/v1/namespaces/${scope.namespace}`);
  await waitFor(() =>
    scope.secrets.create(`probe${Date.now()}`).then(
      () => false,
      ({ code }) => code === 403,
    ),
  );
  for (const name of names) await scope.configMaps.delete(name);
  await waitFor(() => refused.size === 3);
  for (const name of names) await widgets.delete(name);
  last.open();
  await waitFor(() => gone.length === 3);
  expect(run.complaints()).toEqual([]);
});
