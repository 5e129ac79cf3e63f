import { beforeEach, expect, test, vi } from "vitest";
import { ManualTransport, settle } from "../../e2e/model/manual-transport.js";
import { Informer } from "./informer.js";

beforeEach(() => {
  vi.useFakeTimers();
  return () => vi.useRealTimers();
});

const served = {
  name: "widgets.example.com",
  group: "example.com",
  apiVersion: "example.com/v1",
  kind: "Widget",
  namespaced: true,
};
const item = (name, resourceVersion, more?) => ({ metadata: { name, uid: name, resourceVersion, ...more } });
const page = (items, token?) => ({ metadata: { resourceVersion: "50", continue: token }, items });

function start(options = {}) {
  const transport = new ManualTransport();
  const informer = new Informer({ served, resource: { name: served.name, ...options }, namespace: "prod" });
  const view = informer.views.open("all");
  const held = () =>
    [...view.store.objects].map(([id, { metadata }]) => id + metadata.resourceVersion).join();
  const [changes, heldAtChange] = [[], new Set()];
  const onChange = (id, previous, current) => {
    changes.push(`${id} ${previous?.metadata.resourceVersion}>${current?.metadata.resourceVersion}`);
    heldAtChange.add(held());
  };
  view.users.add({ name: "user", onChange, onHealth() {} });
  void informer.run(transport, new AbortController().signal);
  return { transport, informer, view, held, changes, heldAtChange };
}

async function relisting(items) {
  const started = start();
  await started.transport.only("get").answer(page(items));
  await started.transport.only("watch").fail(410);
  await started.transport.untilNextRequest();
  return started;
}

test("it has listed only with the last page, and does not announce the first list", async () => {
  const { transport, informer, view, held, changes } = start();
  await transport
    .only("get", "/apis/example.com/v1/namespaces/prod/widgets")
    .answer(page([item("a", "1")], "next"));
  expect([view.listed, held()]).toEqual([false, ""]);
  await transport.only("get").answer(page([item("b", "2")]));
  expect([view.listed, informer.revision, held(), changes]).toEqual([true, 50n, "a1,b2", []]);
});

test("a relist does not announce an object whose fields merely come in another order", async () => {
  const { transport, changes } = await relisting([
    { kind: "Widget", apiVersion: "example.com/v1", ...item("a", "1") },
  ]);
  await transport.only("get").answer(page([item("a", "1"), item("b", "2")]));
  expect(changes).toEqual(["b undefined>2"]);
});

test("a relist is swapped in whole before any of its differences is announced", async () => {
  const { transport, held, changes, heldAtChange } = await relisting([
    item("a", "1"),
    item("b", "2"),
    item("c", "3"),
  ]);
  await transport.only("get").answer(page([item("a", "1"), item("b", "8")], "next"));
  expect([held(), changes]).toEqual(["a1,b2,c3", []]);
  await transport.only("get").answer(page([item("d", "9")]));
  expect(changes).toEqual(["c 3>undefined", "b 2>8", "d undefined>9"]);
  expect([...heldAtChange]).toEqual(["a1,b8,d9"]);
});

test("a relist that fails half way changes nothing, and begins again from the first page", async () => {
  const { transport, held, changes } = await relisting([item("a", "1"), item("b", "2")]);
  await transport.only("get").answer(page([item("a", "7")], "next"));
  await transport.only("get").fail(410);
  await transport.untilNextRequest();
  expect([held(), changes, transport.only("get").query.continue]).toEqual(["a1,b2", [], undefined]);
});

test("a namesake that a relist finds is one object that went and another that came", async () => {
  const { transport, changes } = await relisting([item("a", "1")]);
  await transport.only("get").answer(page([item("a", "9", { uid: "other" })]));
  expect(changes).toEqual(["a 1>undefined", "a undefined>9"]);
});

test("events are applied and announced, except a bookmark or the end of an unknown object", async () => {
  const { transport, informer, view, changes } = start();
  await transport.only("get").answer(page([]));
  await transport
    .only("watch")
    .send(
      { type: "ADDED", object: item("a", "51") },
      { type: "MODIFIED", object: item("a", "52") },
      { type: "DELETED", object: item("a", "53") },
      { type: "DELETED", object: item("b", "54") },
      { type: "BOOKMARK", object: { metadata: { resourceVersion: "60" } } },
    );
  expect(changes).toEqual(["a undefined>51", "a 51>52", "a 52>undefined"]);
  expect([view.store.objects.size, informer.revision]).toEqual([0, 60n]);
});

test.for([false, true])(
  "objects get their kind, and managedFields only if kept (%s)",
  async (keepManagedFields) => {
    const { transport, view } = start({ keepManagedFields });
    await transport.only("get").answer(page([item("a", "1", { managedFields: [{}] })]));
    const { apiVersion, kind, metadata } = view.store.objects.get("a");
    expect([apiVersion, kind, "managedFields" in metadata]).toEqual([
      "example.com/v1",
      "Widget",
      keepManagedFields,
    ]);
  },
);

test("a forbidden relist keeps the objects and says what to grant, until a list works", async () => {
  const { transport, informer, held } = await relisting([item("a", "1")]);
  await transport.only("get").fail(403);
  expect(held()).toBe("a1");
  expect(informer.problem).toEqual({
    reason: "Forbidden",
    message: 'cannot list widgets.example.com in "prod" (403). Grant list and watch, or run "oncrd rbac".',
  });
  await transport.untilNextRequest();
  await transport.only("get").answer(page([]));
  expect(informer.problem).toBeUndefined();
});

test.for([
  { end: "before its time, as an edit of the CRD does,", earlyMs: 5000, next: "get" },
  { end: "on time", earlyMs: 0, next: "watch" },
])("a watch that ends $end is followed by a $next", async ({ earlyMs, next }) => {
  const { transport } = start();
  await transport.only("get").answer(page([]));
  const watch = transport.only("watch");
  await watch.send();
  await settle(watch.query.timeoutSeconds * 1000 - earlyMs);
  await watch.answer();
  const sinceEdit = { type: "ERROR", object: { code: 410, message: "too old resource version: 1 (51)" } };
  if (earlyMs > 0) await transport.only("watch").send(sinceEdit);
  expect(transport.open.map(({ verb }) => verb)).toEqual([next]);
});

test("a relist announces an object that a new schema shows differently at the same version", async () => {
  const { transport, changes } = await relisting([item("a", "1"), item("b", "2")]);
  await transport.only("get").answer(page([{ ...item("a", "1"), spec: { added: true } }, item("b", "2")]));
  expect(changes).toEqual(["a 1>1"]);
});

test("a 429 on a later page costs that page, and on the first is shown", async () => {
  const { transport, informer, held } = start();
  await transport.only("get").fail(429);
  expect(informer.problem.reason).toBe("ListFailed");
  await transport.untilNextRequest();
  await transport.only("get").answer(page([item("a", "1")], "next"));
  await transport.only("get").fail(429);
  await transport.untilNextRequest();
  await transport.only("get").answer(page([item("b", "2")]));
  expect(held()).toBe("a1,b2");
});
