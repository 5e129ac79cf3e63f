import { beforeEach, expect, test, vi } from "vitest";
import { ManualTransport, settle } from "../../../e2e/model/manual-transport.js";
import { ApiError } from "../../kube/errors.js";
import { CrdWatcher } from "./watcher.js";

beforeEach(() => {
  vi.useFakeTimers();
  return () => vi.useRealTimers();
});

const NAME = "widgets.example.com";
const table = (revision, ...names) => ({
  metadata: { resourceVersion: `${revision}` },
  rows: names.map((name) => ({ cells: [name] })),
});
const crd = (revision, uid, established = true) => ({
  metadata: { name: NAME, uid, resourceVersion: `${revision}` },
  spec: {
    scope: "Cluster",
    names: { kind: "Widget" },
    versions: [{ name: "v1", served: true, storage: true }],
  },
  status: { conditions: [{ type: "Established", status: established ? "True" : "False" }] },
});

/** Has listed the CRD at revision 10, and is fetching it. */
async function start() {
  const [transport, stop, wanted] = [new ManualTransport(), new AbortController(), new Set([NAME])];
  /** Each different thing that it has said of the CRD. */
  const said = [];
  const onChange = () => {
    const entry = watcher.get(NAME);
    const word = entry && `${entry.state} ${entry.uid ?? ""}`.trim();
    if (word && word !== said.at(-1)) said.push(word);
  };
  const watcher = new CrdWatcher(transport, { isWanted: (name) => wanted.has(name), onChange });
  const running = watcher.run(stop.signal);
  await transport.only("get").answer(table(10, NAME, "others.example.com"));
  const fetch = () => transport.only("get", NAME);
  const tell = (type, revision, name = NAME) =>
    transport.only("watch").send({ type, object: table(revision, name) });
  const fetches = () => transport.all.filter(({ path }) => path.endsWith(".com")).length;
  const later = () => settle(5);
  return { transport, stop, wanted, watcher, running, said, fetch, tell, fetches, later };
}

test("it fetches only the CRDs that are wanted, and knows an absence without asking", async () => {
  const { watcher, fetch, tell, fetches } = await start();
  await fetch().answer(crd(9, "one"));
  await tell("MODIFIED", 11, "others.example.com");
  watcher.want("missing.example.com");
  await settle();
  expect([fetches(), watcher.get("missing.example.com").state]).toEqual([1, "absent"]);
});

test("an answer that is overtaken by the CRD's deletion is dropped", async () => {
  const { said, fetch, tell } = await start();
  await tell("DELETED", 11);
  await fetch().answer(crd(9, "one"));
  expect(said).toEqual(["absent"]);
});

test("an answer that is overtaken by a delete and re-create is asked for again", async () => {
  const { said, fetch, tell, later } = await start();
  await tell("DELETED", 11);
  await tell("ADDED", 12);
  await fetch().answer(crd(9, "one"));
  await later();
  await fetch().answer(crd(12, "two"));
  expect(said).toEqual(["absent", "served two"]);
});

test("a fetch that finds a successor leaves the news to the events, so that the deletion is told", async () => {
  const { said, fetch, tell, later } = await start();
  await fetch().answer(crd(9, "one"));
  await tell("MODIFIED", 11);
  await later();
  await fetch().answer(crd(13, "two"));
  expect(said).toEqual(["served one"]);
  await tell("DELETED", 12);
  await tell("ADDED", 13);
  await later();
  await fetch().answer(crd(13, "two"));
  expect(said).toEqual(["served one", "absent", "served two"]);
});

test.for([
  ["from before the CRD", 5, "10:00:00", true],
  ["of the same second", 5, "10:00:01", false],
  ["made before the CRD's last edit", 5, "10:00:02", false],
  ["from a server whose clock is behind", 10, "10:00:00", false],
])("whether an object %s predates it", async ([, revision, time, expected]) => {
  const { watcher, fetch } = await start();
  const made = crd(9, "one");
  made.metadata.creationTimestamp = "2025-01-01T10:00:01Z";
  await fetch().answer(made);
  const object = { resourceVersion: `${revision}`, creationTimestamp: `2025-01-01T${time}Z` };
  expect(watcher.predates(NAME, object)).toBe(expected);
});

test("any number of edits during a fetch cause one more", async () => {
  const { said, fetch, tell, fetches, later } = await start();
  for (const revision of [11, 12, 13]) await tell("MODIFIED", revision);
  await fetch().answer(crd(9, "one", false));
  await later();
  await fetch().answer(crd(13, "one"));
  await later();
  expect([said.at(-1), fetches()]).toEqual(["served one", 2]);
});

test("events that a fetch was ahead of neither undo it nor cost another", async () => {
  const { said, fetch, tell, fetches, later } = await start();
  await fetch().answer(crd(13, "two"));
  await tell("DELETED", 11);
  await tell("ADDED", 12);
  await tell("MODIFIED", 13);
  await later();
  expect([said, fetches()]).toEqual([["served two"], 1]);
});

test("an edit during a fetch is not lost because nobody wanted the CRD at that moment", async () => {
  const { watcher, wanted, fetch, tell, later } = await start();
  wanted.delete(NAME);
  await tell("MODIFIED", 11);
  await fetch().answer(crd(9, "one", false));
  wanted.add(NAME);
  watcher.want(NAME);
  await later();
  await fetch().answer(crd(11, "one"));
  expect(watcher.get(NAME).state).toBe("served");
});

test("a CRD that is wanted again before its dropped answer has come is fetched again", async () => {
  const { watcher, wanted, fetch, tell, later } = await start();
  wanted.delete(NAME);
  await tell("MODIFIED", 11);
  wanted.add(NAME);
  watcher.want(NAME);
  await fetch().answer(crd(9, "one", false));
  await later();
  await fetch().answer(crd(11, "one"));
  expect(watcher.get(NAME).state).toBe("served");
});

test("a relist with the same names finds a CRD that was re-created unseen", async () => {
  const { transport, said, fetch } = await start();
  await fetch().answer(crd(9, "one"));
  await transport.only("watch").fail(410);
  await transport.untilNextRequest();
  await transport.only("get").answer(table(30, NAME));
  await fetch().answer(crd(29, "two"));
  expect(said).toEqual(["served one", "served two"]);
});

test.for([500, 404])("a fetch that gets a bare %i is no absence, and is tried again", async (code) => {
  const { transport, watcher, said, fetch } = await start();
  await fetch().fail(code);
  expect(watcher.errorOf(NAME).code).toBe(code);
  expect(await transport.untilNextRequest()).toBe(250);
  await fetch().answer(crd(9, "one"));
  expect([said, watcher.errorOf(NAME)]).toEqual([["served one"], undefined]);
});

test("a CRD that is gone when it is fetched is absent once its event has come", async () => {
  const { said, fetch, tell } = await start();
  await fetch().fail(new ApiError({ code: 404, details: { name: NAME } }));
  await tell("DELETED", 11);
  expect(said).toEqual(["absent"]);
});

test("a stop in the middle of a fetch leaves nothing", async () => {
  const { transport, stop, running, said } = await start();
  stop.abort();
  await running;
  expect([transport.open, vi.getTimerCount(), said]).toEqual([[], 0, []]);
});

test("the delay after a failed fetch doubles, until one succeeds", async () => {
  const { transport, fetch, tell, later } = await start();
  const failOnce = async () => {
    await fetch().fail(500);
    return transport.untilNextRequest();
  };
  expect([await failOnce(), await failOnce(), await failOnce()]).toEqual([250, 500, 1000]);
  await fetch().answer(crd(9, "one"));
  await tell("MODIFIED", 11);
  await later();
  expect(await failOnce()).toBe(250);
});

test("an event brings a failed fetch forward, and leaves no timer for it", async () => {
  const { fetch, tell, later, stop, running } = await start();
  await fetch().fail(500);
  await tell("MODIFIED", 11);
  await later();
  await fetch().fail(500);
  stop.abort();
  await running;
  expect(vi.getTimerCount()).toBe(0);
});
