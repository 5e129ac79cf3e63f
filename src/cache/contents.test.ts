import fc from "fast-check";
import { beforeEach, expect, test, vi } from "vitest";
import { ManualTransport, settle } from "../../e2e/model/manual-transport.js";
import { SharedCache } from "./shared-cache.js";

beforeEach(() => {
  vi.useFakeTimers();
  return () => vi.useRealTimers();
});

const served = { name: "secrets", group: "", apiVersion: "v1", kind: "Secret", namespaced: false };
const MARK = "child.oncrd.dev/a";
const ownerOf = (object) => object.metadata.ownerReferences?.[0].kind;
const isForMetadata = ({ headers }) => Boolean(headers?.accept);

/** Secrets with a history, on a server whose answers and events arrive when the test says so. */
function start() {
  const transport = new ManualTransport();
  const cache = new SharedCache(
    transport,
    () => {},
    (error) => expect.unreachable(error),
  );
  /** Under each revision. */
  const states = [new Map(), new Map()];
  const events = [undefined, undefined];
  const users = new Map();
  const sent = new WeakMap();
  const asked = (request, object) =>
    structuredClone(isForMetadata(request) ? { metadata: object.metadata } : object);
  const gets = () => transport.open.filter(({ verb }) => verb === "get");
  const watch = () => transport.open.find(({ verb }) => verb === "watch");

  function commit(type, name, make) {
    const object = make(`${states.length}`);
    const state = new Map(states.at(-1));
    if (type === "DELETED") state.delete(name);
    else state.set(name, object);
    states.push(state);
    events.push({ type, object });
  }

  const act = {
    write(name, owner, labels = undefined) {
      const before = states.at(-1).get(name);
      commit(before ? "MODIFIED" : "ADDED", name, (resourceVersion) => {
        const uid = before?.metadata.uid ?? resourceVersion;
        const ownerReferences = owner && [{ kind: owner }];
        const annotations = { applied: "a password" };
        return {
          metadata: { name, uid, resourceVersion, labels, annotations, ownerReferences },
          data: resourceVersion,
        };
      });
    },
    remove(name) {
      const before = states.at(-1).get(name);
      if (before)
        commit("DELETED", name, (resourceVersion) => ({ metadata: { ...before.metadata, resourceVersion } }));
    },
    /** The answer to the last write of an object reaches the cache. */
    offer(name) {
      const object = states.at(-1).get(name);
      if (object) cache.informers[0]?.offer(structuredClone(object));
    },
    /** A controller comes that owns the Secrets of this owner. */
    join(owner) {
      if (users.has(owner)) return;
      const user = {
        name: owner,
        stop: new AbortController(),
        told: undefined,
        isOwn: (each) => ownerOf(each) === owner,
      };
      const noting = (kind) => (id, previous, current) => {
        expect(user.told[kind].get(id)).toEqual(previous);
        if (current) user.told[kind].set(id, current);
        else user.told[kind].delete(id);
      };
      const onHealth = () => {
        if (user.view?.listed) user.told ??= shownBy(user.view);
      };
      user.view = cache.acquire(
        { served, resource: served, namespace: undefined, byMetadata: true },
        { name: owner, onChange: noting("held"), onLeftOut: noting("stubs"), onHealth },
        user.stop.signal,
        { keyOf: user.isOwn, knowsOthers: true },
      );
      onHealth();
      users.set(owner, user);
    },
    leave(owner) {
      users.get(owner)?.stop.abort();
      users.delete(owner);
    },
    answer(index = 0) {
      const request = gets().at(index % (gets().length || 1));
      if (!request) return undefined;
      const { resourceVersion = `${states.length - 1}`, fieldSelector, labelSelector } = request.query;
      const items = [...states[resourceVersion].values()]
        .filter(({ metadata }) => !fieldSelector || fieldSelector === `metadata.name=${metadata.name}`)
        .filter(({ metadata }) => !labelSelector || metadata.labels?.[labelSelector])
        .map((object) => asked(request, object));
      return request.answer({ metadata: { resourceVersion }, items });
    },
    event() {
      const request = watch();
      const next = request && (sent.get(request) ?? Number(request.query.resourceVersion) + 1);
      if (!events[next]) return undefined;
      sent.set(request, next + 1);
      return request.send({ type: events[next].type, object: asked(request, events[next].object) });
    },
    end: () => watch()?.answer(),
    fail: (verb, code) => (verb === "watch" ? watch() : gets()[0])?.fail(code),
    wait: (ms) => settle(ms),
  };
  async function catchUp() {
    for (let quiet = 0; quiet < 3; quiet++) {
      for (let step = act.answer() ?? act.event(); step; step = act.answer() ?? act.event()) {
        await step;
        quiet = 0;
      }
      await settle(15_000);
    }
  }
  const contentRequests = () =>
    transport.all.filter((each) => !isForMetadata(each)).map(({ query }) => query);
  return { act, users, states, transport, catchUp, contentRequests };
}

function shownBy({ store, stubs }) {
  return {
    held: new Map(store.objects),
    stubs: new Map([...stubs.store.objects].filter(([id]) => !store.objects.has(id))),
  };
}

test("marked children come in one list, the others one by one, and strangers not at all", async () => {
  const { act, users, catchUp, contentRequests } = start();
  for (let n = 0; n < 40; n++) act.write(`marked-${n}`, "a", { [MARK]: "owned" });
  act.write("unmarked", "a");
  act.write("stranger", undefined, { app: "db" });
  act.join("a");
  await act.answer();
  expect(users.get("a").view.listed).toBe(false);
  await catchUp();
  const { held, stubs } = shownBy(users.get("a").view);
  expect(contentRequests().map((query) => query.labelSelector ?? query.fieldSelector)).toEqual([
    MARK,
    "metadata.name=unmarked",
  ]);
  expect([...held.values()].filter(({ data }) => data)).toHaveLength(41);
  expect([...stubs.values()]).toEqual([
    { metadata: { name: "stranger", uid: "43", resourceVersion: "43", labels: { app: "db" } } },
  ]);
});

test("no more than 16 children are fetched at once, after a list and after events", async () => {
  const { act, transport, catchUp } = start();
  const writeAll = () => Array.from({ length: 40 }, (_, n) => act.write(`child-${n}`, "a"));
  const underWay = () => transport.open.filter(({ verb }) => verb === "get").length;
  act.write("stranger");
  writeAll();
  act.join("a");
  await act.answer();
  expect(underWay()).toBe(16);
  await catchUp();
  writeAll();
  while (await act.event());
  await settle(100);
  expect(underWay()).toBe(16);
});

test.for([
  ["before", ["offer", "event"]],
  ["after", ["event", "offer"]],
])("a write whose answer comes %s its event costs no request", async ([, steps]) => {
  const { act, users, catchUp, contentRequests } = start();
  act.join("a");
  await catchUp();
  act.write("x", "a");
  for (const step of steps) await act[step]("x");
  await settle();
  expect([users.get("a").view.store.objects.get("x").data, contentRequests()]).toEqual(["2", []]);
});

test("a controller that joins makes no request unless it has children", async () => {
  const { act, users, transport, catchUp } = start();
  act.write("x", "c");
  act.join("a");
  await catchUp();
  const before = transport.all.length;
  act.join("b");
  await settle();
  expect([users.get("b").view.listed, transport.all.length]).toEqual([true, before]);
  act.join("c");
  await catchUp();
  expect(users.get("c").view.store.objects.get("x").data).toBe("2");
  expect(transport.all.filter(({ verb }) => verb === "watch")).toHaveLength(1);
});

const name = fc.constantFrom("x", "y", "z");
const owner = fc.constantFrom("a", "b");
const step = fc.oneof(
  { weight: 6, arbitrary: fc.tuple(fc.constant("write"), name, fc.constantFrom("a", "b", undefined)) },
  { weight: 2, arbitrary: fc.tuple(fc.constantFrom("remove", "offer"), name) },
  { weight: 3, arbitrary: fc.tuple(fc.constantFrom("join", "join", "leave"), owner) },
  { weight: 8, arbitrary: fc.tuple(fc.constantFrom("answer", "event"), fc.nat(2)) },
  { weight: 3, arbitrary: fc.tuple(fc.constant("wait"), fc.constantFrom(30, 600)) },
  {
    weight: 1,
    arbitrary: fc.tuple(
      fc.constantFrom("fail", "end"),
      fc.constantFrom("get", "watch"),
      fc.constantFrom(410, 500),
    ),
  },
);

test("in any order of events, answers and users, each user has its children whole as of the informer's revision", () =>
  fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 80, size: "max" }), async (steps) => {
      const { act, users, states, catchUp } = start();
      const versions = (entries, of) => Object.fromEntries([...entries].map(([id, each]) => [id, of(each)]));
      const versionOf = ({ metadata }) => metadata.resourceVersion;

      function check(revision = undefined) {
        for (const { view, told, isOwn } of users.values()) {
          if (revision) expect(view.isLevel).toBe(true);
          if (!view.listed) continue;
          const { held, stubs } = shownBy(view);
          expect(told.held).toEqual(held);
          for (const object of held.values()) expect(object.data).toBe(versionOf(object));
          if (!view.isLevel) continue;
          const state = [...states[revision ?? view.revision]];
          const [own, others] = [true, false].map((wanted) =>
            state.filter(([, each]) => isOwn(each) === wanted),
          );
          expect(versions(held, versionOf)).toEqual(versions(own, versionOf));
          expect(versions(stubs, versionOf)).toEqual(versions(others, versionOf));
          expect(told.stubs).toEqual(stubs);
        }
      }

      act.join("a");
      for (const [what, ...given] of steps) {
        await act[what](...given);
        await settle();
        check();
      }
      await catchUp();
      check(states.length - 1);
      for (const each of [...users.keys()]) act.leave(each);
      await settle(100);
      expect(vi.getTimerCount()).toBe(0);
    }),
    { numRuns: Number(process.env.ONCRD_MODEL_RUNS ?? 150), seed: Number(process.env.ONCRD_MODEL_SEED ?? 1) },
  ));
