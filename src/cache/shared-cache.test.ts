import { beforeEach, expect, test, vi } from "vitest";
import { ManualTransport, settle } from "../../e2e/model/manual-transport.js";
import { SharedCache } from "./shared-cache.js";

beforeEach(() => {
  vi.useFakeTimers();
  return () => vi.useRealTimers();
});

const name = "widgets.example.com";
const SERVED = {
  name,
  incarnation: "uid-1",
  group: "example.com",
  version: "v1",
  apiVersion: "example.com/v1",
  namespaced: true,
};
const list = (...names) => ({
  metadata: { resourceVersion: "5" },
  items: names.map((each) => ({ metadata: { name: each } })),
});

function start() {
  const transport = new ManualTransport();
  const onFatal = vi.fn();
  const cache = new SharedCache(transport, () => {}, onFatal);
  function acquire({
    served = {},
    options = {},
    namespace = undefined,
    division = undefined,
    stop = new AbortController(),
  } = {}) {
    const user = { name: "user", onChange: vi.fn(), onHealth: vi.fn() };
    const spec = { served: { ...SERVED, ...served }, resource: { name, ...options }, namespace };
    const view = cache.acquire(spec, user, stop.signal, division);
    return { ...user, view, informer: view.informer, release: () => stop.abort() };
  }
  const leftovers = () => [...cache.informers, ...transport.open, ...Array(vi.getTimerCount())];
  return { transport, cache, acquire, leftovers, onFatal };
}

test("users that ask for the same share one list and one watch, however they spell it", async () => {
  const { transport, acquire } = start();
  const first = acquire();
  await transport.only("get").answer(list("a"));
  const second = acquire({ options: { metadataOnly: false, labelSelector: "", versions: ["v1"] } });
  expect(second.informer).toBe(first.informer);
  expect(transport.all.map(({ verb }) => verb)).toEqual(["get", "watch"]);
});

test.for([
  { served: { incarnation: "uid-2" } },
  { served: { version: "v2" } },
  { namespace: "prod" },
  { options: { labelSelector: "a=b" } },
  { options: { fieldSelector: "a=b" } },
  { options: { metadataOnly: true } },
  { options: { keepManagedFields: true } },
])("%j gets an informer of its own", (difference) => {
  const { acquire } = start();
  expect(acquire(difference).informer).not.toBe(acquire().informer);
});

test("a user that was released beforehand causes no request", () => {
  const { transport, acquire, leftovers } = start();
  const stop = new AbortController();
  stop.abort();
  acquire({ stop });
  expect([transport.all, leftovers()]).toEqual([[], []]);
});

test("a release during the first list aborts it, and no watch follows", async () => {
  const { transport, acquire, leftovers } = start();
  acquire().release();
  await settle();
  expect([transport.all.length, leftovers()]).toEqual([1, []]);
});

test("a list that had arrived just before the release is not applied", async () => {
  const { transport, acquire, leftovers } = start();
  const { view, release, onHealth } = acquire();
  const answering = transport.only("get").answer(list("a"));
  release();
  await answering;
  expect([view.store.objects.size, onHealth.mock.calls, leftovers()]).toEqual([0, [], []]);
});

test("a release after the first list empties the store, and announces no deletion", async () => {
  const { transport, acquire, leftovers } = start();
  const { view, release, onChange } = acquire();
  await transport.only("get").answer(list("a"));
  await transport.only("watch").send();
  release();
  await settle();
  expect([view.store.objects.size, onChange.mock.calls, leftovers()]).toEqual([0, [], []]);
});

test("the user that began an informer can leave, even twice, without disturbing the other", async () => {
  const { transport, acquire } = start();
  const [leaver, stayer] = [acquire(), acquire()];
  leaver.release();
  leaver.release();
  await transport.only("get").answer(list());
  await transport.only("watch").send({ type: "ADDED", object: { metadata: { name: "a" } } });
  expect([leaver.onChange.mock.calls.length, stayer.onChange.mock.calls.length]).toEqual([0, 1]);
});

const only = (wanted) => ({ keyOf: ({ metadata }) => metadata.name === wanted, knowsOthers: true });
const namesIn = ({ store }) => [...store.objects.keys()];

test("a user that wants a part of what is held gets it with no list, and keeps only that once it is alone", async () => {
  const { transport, acquire } = start();
  const whole = acquire();
  await transport.only("get").answer(list("a", "b"));
  const { view, informer } = acquire({ division: only("a") });
  whole.release();
  await settle();
  expect([namesIn(view), namesIn(view.stubs), informer.views.size]).toEqual([["a"], ["a", "b"], 1]);
  expect(transport.all.map(({ verb }) => verb)).toEqual(["get", "watch"]);
});

test("a user that wants more has that listed beside the watch, and a failure is its own", async () => {
  const { transport, acquire } = start();
  const first = acquire({ division: only("a") });
  await transport.only("get").answer(list("a", "b"));
  const second = acquire();
  await settle();
  await transport.only("get").fail(500);
  expect([first.view.problem, second.view.listed, second.view.problem.reason]).toEqual([
    undefined,
    false,
    "ListFailed",
  ]);
  await transport.untilNextRequest();
  await transport.only("get").answer(list("a", "b"));
  expect([namesIn(first.view), namesIn(second.view), second.view.problem]).toEqual([
    ["a"],
    ["a", "b"],
    undefined,
  ]);
  expect(second.view.store.objects.get("a")).toBe(first.view.store.objects.get("a"));
  expect(transport.all.filter(({ verb }) => verb === "watch")).toHaveLength(1);
});

test("users that come before the first page share the first list, whatever they want", async () => {
  const { transport, acquire } = start();
  const views = [only("a"), only("b"), undefined].map((division) => acquire({ division }).view);
  await transport.only("get").answer(list("a", "b"));
  expect(views.map(namesIn)).toEqual([["a"], ["b"], ["a", "b"]]);
  expect(transport.all.map(({ verb }) => verb)).toEqual(["get", "watch"]);
});

test("a user that comes during a new list gets what that finds, and not what was held before", async () => {
  const { transport, acquire } = start();
  acquire();
  await transport.only("get").answer(list("a"));
  await transport.only("watch").fail(410);
  await transport.untilNextRequest();
  const { view } = acquire({ division: only("b") });
  await transport.only("get").answer(list("b"));
  expect([namesIn(view), namesIn(view.stubs)]).toEqual([["b"], ["b"]]);
});

test("a stale informer lists once more for its next user, and the others keep their objects meanwhile", async () => {
  const { transport, cache, acquire } = start();
  const { informer, view } = acquire();
  await transport.only("get").answer(list("a"));
  cache.markStale();
  acquire();
  acquire();
  expect([informer.fresh, [...view.store.objects.keys()], transport.open.length]).toEqual([false, ["a"], 1]);
  await transport.only("get").answer(list("b"));
  expect([informer.fresh, [...view.store.objects.keys()]]).toEqual([true, ["b"]]);
});

test("an informer that ends with an error is reported", async () => {
  const { transport, acquire, onFatal } = start();
  const error = new Error("a fault in a user");
  acquire().onHealth.mockImplementation(() => {
    throw error;
  });
  await transport.only("get").fail(500);
  expect(onFatal.mock.calls).toEqual([[error]]);
});
