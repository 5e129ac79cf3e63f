import fc from "fast-check";
import { beforeEach, expect, test, vi } from "vitest";
import { ManualTransport, settle } from "../../e2e/model/manual-transport.js";
import { shardOf } from "../kube/shards.js";
import { Informer } from "./informer.js";
import { LocalShards } from "./local-shards.js";

beforeEach(() => {
  vi.useFakeTimers();
  return () => vi.useRealTimers();
});

const served = { name: "configmaps", group: "", apiVersion: "v1", kind: "ConfigMap", namespaced: false };
const OWNERS = ["a", "b", "c"];
const shard = (owner) => shardOf(owner, "name");

const othersOf = ({ store, stubs }) => [...stubs.store.objects.keys()].filter((id) => !store.objects.has(id));

/** Children whose owner can change, on a server whose lists and events arrive when the test says so. */
function start(knowsOthers = true) {
  const transport = new ManualTransport();
  const localShards = new LocalShards("name");
  const division = { localShards, keyOf: ({ owner }) => owner, knowsOthers };
  const informer = new Informer({ served, resource: served, namespace: undefined });
  const view = informer.views.open(division);
  const heard = [];
  view.users.add({ name: "user", onChange: (...change) => heard.push(change), onHealth() {} });
  const stop = new AbortController();
  const running = informer.run(transport, stop.signal);

  const objects = new Map();
  const events = [];
  const snapshots = new WeakMap();
  const sent = new WeakMap();
  const open = (verb) => transport.open.find((each) => each.verb === verb && each.query.limit !== 1);
  const act = {
    write(name, owner) {
      const resourceVersion = `${events.length + 1}`;
      const { metadata: { uid = resourceVersion } = {} } = objects.get(name) ?? {};
      objects.set(name, { metadata: { name, uid, resourceVersion }, owner });
      events.push({ type: "MODIFIED", object: objects.get(name) });
    },
    remove(name) {
      const object = objects.get(name);
      if (!objects.delete(name)) return;
      const metadata = { ...object.metadata, resourceVersion: `${events.length + 1}` };
      events.push({ type: "DELETED", object: { ...object, metadata } });
    },
    grant: (owners) => localShards.grant(owners.map(shard)),
    /** The server makes the list that is asked for. */
    list() {
      const request = open("get");
      const page = { metadata: { resourceVersion: `${events.length}` }, items: [...objects.values()] };
      if (request && !snapshots.has(request)) snapshots.set(request, structuredClone(page));
    },
    answer() {
      act.list();
      return open("get")?.answer(snapshots.get(open("get")));
    },
    /** The watch's next event arrives. */
    event() {
      const watch = open("watch");
      const next = watch && (sent.get(watch) ?? Number(watch.query.resourceVersion));
      if (!events[next]) return undefined;
      sent.set(watch, next + 1);
      return watch.send(structuredClone(events[next]));
    },
    fail: (verb) => open(verb)?.fail(verb === "watch" ? 410 : 500),
    wait: (ms) => settle(ms),
  };
  const end = () => {
    stop.abort();
    return running;
  };
  return { act, localShards, view, objects, heard, open, end };
}

test("the owners of these tests are in different shards", () => {
  expect(new Set(OWNERS.map(shard)).size).toBe(3);
});

test("events of the shards that it has arrive while a gained one is being listed", async () => {
  const { act, view, localShards } = start();
  act.write("x", "a");
  act.write("y", "b");
  act.grant(["a"]);
  await settle();
  await act.answer();
  act.grant(["a", "b"]);
  await settle();
  act.write("z", "a");
  await act.event();
  expect([[...view.store.objects.keys()], view.stores(localShards.of("b"))]).toEqual([["x", "z"], false]);
  await act.answer();
  expect([[...view.store.objects.keys()], view.stores(localShards.of("b"))]).toEqual([["x", "z", "y"], true]);
});

test("what the watch says during a gained shard's list stands, if it is the later", async () => {
  const { act, view } = start();
  for (const name of ["changed", "deleted", "moved"]) act.write(name, "a");
  await act.answer();
  act.grant(["a"]);
  await settle();
  act.list();
  act.write("changed", "a");
  act.remove("deleted");
  act.write("moved", "b");
  act.write("created", "a");
  while (await act.event());
  await act.answer();
  const stored = [...view.store.objects].map(([id, { metadata }]) => `${id} ${metadata.resourceVersion}`);
  expect([stored, othersOf(view)]).toEqual([["changed 4", "created 7"], ["moved"]]);
});

test.for([
  [[], false, "watch"],
  [["a"], false, "get"],
  [[], true, "get"],
])(
  "with the shards %j and knowsOthers %s, a first page leads to a %s",
  async ([owners, knowsOthers, verb]) => {
    const { act, open } = start(knowsOthers);
    act.grant(owners);
    await settle();
    await open("get").answer({ metadata: { resourceVersion: "7", continue: "more" }, items: [] });
    expect(open(verb).query).toMatchObject(verb === "get" ? { continue: "more" } : { resourceVersion: "7" });
  },
);

test("a shard that goes takes its objects along, and nobody is told that they went", async () => {
  const { act, view, heard } = start();
  act.write("x", "a");
  act.grant(["a"]);
  await settle();
  await act.answer();
  act.grant([]);
  expect([view.store.objects.size, othersOf(view), heard]).toEqual([0, ["x"], []]);
});

test("a gained shard that cannot be listed is a problem until it can", async () => {
  const { act, view } = start();
  await act.answer();
  act.grant(["a"]);
  await settle();
  await act.fail("get");
  expect(view.problem).toMatchObject({ reason: "ListFailed" });
  await settle(100);
  await act.answer();
  expect(view.problem).toBeUndefined();
});

test("a shard that goes takes its problem along, and says so", async () => {
  const { act, view } = start();
  const problems = [];
  await act.answer();
  view.users.add({ name: "user", onChange() {}, onHealth: () => problems.push(view.problem?.reason) });
  act.grant(["a"]);
  await settle();
  await act.fail("get");
  act.grant([]);
  act.grant(["b"]);
  expect([problems, view.problem]).toEqual([["ListFailed", undefined], undefined]);
});

test("an object that is left out and goes between two lists is told of", async () => {
  const { act, view } = start();
  const told = [];
  view.users.add({ name: "user", onChange() {}, onHealth() {}, onLeftOut: (id) => told.push(id) });
  act.write("x", "a");
  await act.answer();
  act.remove("x");
  await act.fail("watch");
  await settle(1000);
  await act.answer();
  expect([told, othersOf(view)]).toEqual([["x"], []]);
});

const name = fc.constantFrom("x", "y");
const step = fc.oneof(
  { weight: 4, arbitrary: fc.tuple(fc.constant("write"), name, fc.constantFrom(...OWNERS, true, false)) },
  { weight: 2, arbitrary: fc.tuple(fc.constant("remove"), name) },
  { weight: 3, arbitrary: fc.tuple(fc.constant("grant"), fc.subarray(OWNERS)) },
  { weight: 8, arbitrary: fc.constantFrom(["list"], ["answer"], ["event"]) },
  { weight: 1, arbitrary: fc.constantFrom(["fail", "get"], ["fail", "watch"], ["wait", 600], ["wait", 600]) },
);

test("in any order of lists and events, no object goes back, and the store ends as the server's shards", () =>
  fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 60, size: "max" }), async (steps) => {
      const { act, localShards, view, objects, open, end } = start();
      const revisionOf = (object) => Number(object?.metadata.resourceVersion ?? 0);
      /** For each shard, what it had when it came, or has been seen to have since. */
      const floors = new WeakMap();

      function check() {
        for (const held of localShards.all) {
          if (!floors.has(held))
            floors.set(held, new Map([...objects].map(([id, each]) => [id, revisionOf(each)])));
          for (const [id, object] of view.store.objects) {
            if (typeof object.owner !== "string" || localShards.of(object.owner) !== held) continue;
            expect(view.stores(held)).toBe(true);
            expect(revisionOf(object)).toBeGreaterThanOrEqual(floors.get(held).get(id) ?? 0);
            floors.get(held).set(id, revisionOf(object));
          }
        }
      }

      act.write("first", false);
      for (const [what, ...given] of steps) {
        await act[what](...given);
        await settle();
        check();
      }
      for (let rounds = 0; rounds < 4 || open("get"); rounds++) {
        await act.answer();
        for (let sent = act.event(); sent; sent = act.event()) await sent.then(check);
        await settle(15_000);
      }
      const isOurs = ({ owner }) => owner === true || (owner && localShards.of(owner));
      const [ours, others] = [true, false].map((wanted) =>
        [...objects].filter(([, object]) => Boolean(isOurs(object)) === wanted),
      );
      expect(Object.fromEntries(view.store.objects)).toMatchObject(Object.fromEntries(ours));
      expect(view.store.objects.size).toBe(ours.length);
      expect(othersOf(view).sort()).toEqual(others.map(([id]) => id).sort());
      await end();
    }),
    { numRuns: Number(process.env.ONCRD_MODEL_RUNS ?? 400), seed: Number(process.env.ONCRD_MODEL_SEED ?? 1) },
  ));
