import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { ManualTransport, settle } from "../../e2e/model/manual-transport.js";
import { ApiError } from "../kube/errors.js";
import { TooLargeError } from "../kube/responses.js";
import { listAndWatch } from "./list-watch.js";

beforeEach(() => {
  vi.useFakeTimers();
  return () => vi.useRealTimers();
});

const WARMING = { code: 429, message: "storage is (re)initializing", details: { retryAfterSeconds: 1 } };
const event = (type, resourceVersion) => ({ type, object: { metadata: { resourceVersion } } });

function start(query = { labelSelector: "a=b" }, hasSchema = false) {
  const [transport, stop] = [new ManualTransport(), new AbortController()];
  const { signal } = stop;
  const [events, failures, warnings] = [[], [], []];
  const source = {
    list: () => transport.request({ path: "/things", signal }),
    watch: { path: "/things", query },
    hasSchema,
    log: { info() {}, warn: (_, fields) => warnings.push(fields) },
    onEvent: ({ type }) => events.push(type),
    onFailure: (failure) => failures.push(failure && `${failure.verb} ${failure.error.code}`),
  };
  return { transport, stop, events, failures, warnings, running: listAndWatch(transport, source, signal) };
}

async function watching({ from = "10", query = undefined, hasSchema = false } = {}) {
  const started = start(query, hasSchema);
  await started.transport.only("get").answer(from);
  return started;
}

function fixJitter(value) {
  const random = vi.spyOn(Math, "random").mockReturnValue(value);
  onTestFinished(() => random.mockRestore());
}

test("it watches from the list's version, with bookmarks and a timeout of 24 to 30 s", async () => {
  const { query } = (await watching()).transport.only("watch");
  expect(query).toMatchObject({ labelSelector: "a=b", resourceVersion: "10", allowWatchBookmarks: true });
  expect(query.timeoutSeconds).toSatisfy(
    (seconds) => Number.isInteger(seconds) && seconds >= 24 && seconds <= 30,
  );
});

test("a watch that the server ends resumes at once from its last bookmark, with no list", async () => {
  const { transport, failures } = await watching();
  await transport.only("watch").send(event("ADDED", "11"), event("BOOKMARK", "40"));
  await settle(25_000);
  await transport.only("watch").answer();
  expect([transport.only("watch").query.resourceVersion, failures]).toEqual(["40", []]);
});

test.for(["its status", "an event"])(
  "a warming 429 in %s costs 10 ms, not the second it asks for",
  async (place) => {
    const { transport, failures } = await watching();
    const watch = transport.only("watch");
    await (place === "an event"
      ? watch.send({ type: "ERROR", object: WARMING })
      : watch.fail(new ApiError(WARMING)));
    expect(await transport.untilNextRequest()).toBeLessThanOrEqual(10);
    expect([transport.only("watch").query.resourceVersion, failures]).toEqual(["10", []]);
  },
);

test.for([
  [3, 3000],
  [3600, 15_000],
])("any other 429 that asks for %i s is obeyed, up to 15 s", async ([retryAfterSeconds, ms]) => {
  const { transport } = start();
  await transport.only("get").fail(new ApiError({ code: 429, details: { retryAfterSeconds } }));
  expect(await transport.untilNextRequest()).toBe(ms);
});

test.for([
  [0, [250, 500, 1000, 2000, 4000, 8000, 15_000, 15_000]],
  [1, [200, 400, 800, 1600, 3200, 6400, 12_000, 12_000]],
])("errors back off from 250 ms to 15 s, less up to a fifth (random: %i)", async ([random, expected]) => {
  fixJitter(random);
  const { transport } = start();
  const delays = [];
  for (const _ of expected) {
    await transport.only("get").fail(500);
    delays.push(await transport.untilNextRequest());
  }
  expect(delays).toEqual(expected);
});

test("lists that work do not reset the backoff of watches that fail, but a steady watch does", async () => {
  fixJitter(0);
  const { transport, failures } = await watching();
  const failOnce = async () => {
    await transport.only("watch").send({ type: "ERROR", object: { code: 500 } });
    const delay = await transport.untilNextRequest();
    await transport.only("get").answer("10");
    return delay;
  };
  expect([await failOnce(), await failOnce(), await failOnce()]).toEqual([250, 500, 1000]);
  expect(failures).toEqual(["watch 500", "watch 500", "watch 500"]);
  await transport.only("watch").send();
  await settle(1000);
  expect([failures.length, failures.at(-1), await failOnce()]).toEqual([4, undefined, 250]);
});

test.for([
  ["410", 410, "get"],
  ["404", 404, "get"],
  ["403", 403, "get"],
  ["504", 504, "get"],
  ["an event that is too large", new TooLargeError("a watch event", 1), "get"],
  ["503", 503, "watch"],
  ["a reset", Object.assign(new Error("reset"), { code: "ECONNRESET" }), "watch"],
  ["a refused connection", Object.assign(new Error("refused"), { code: "ECONNREFUSED" }), "get"],
])("after %s it lists again only if the watch cannot be resumed", async ([, error, verb]) => {
  const { transport } = await watching();
  await transport.only("watch").fail(error);
  await transport.untilNextRequest();
  expect(transport.open.map((each) => each.verb)).toEqual([verb]);
});

test("a 404 is no failure at first, but is one when it has lasted two seconds", async () => {
  const { transport, failures } = start();
  while (failures.length === 0 && performance.now() < 10_000) {
    await transport.only("get").fail(404);
    if (failures.length === 0) await transport.untilNextRequest();
  }
  expect(failures).toEqual(["list 404"]);
  expect(performance.now()).toSatisfy((ms) => ms > 2000 && ms <= 2550);
});

test("a server that ends every watch at once is not hammered", async () => {
  const { transport, failures } = await watching();
  while (performance.now() < 60_000 && transport.all.length < 100) {
    await transport.only("watch").answer();
    await transport.untilNextRequest();
  }
  expect(transport.all.length).toBeLessThan(20);
  expect(failures).not.toEqual([]);
});

test.for(["list", "watch", "backoff"])(
  "a stop during a %s is no failure, and leaves nothing",
  async (phase) => {
    const { transport, stop, running, failures, events } = phase === "list" ? start() : await watching();
    const [exchange] = transport.open;
    await exchange.send();
    if (phase === "backoff") await exchange.fail(410);
    stop.abort();
    await exchange.send(event("ADDED", "11"));
    await running;
    expect([failures, events, transport.open, vi.getTimerCount()]).toEqual([[], [], [], 0]);
  },
);

test("one 403 after a watch has worked is neither a failure nor a reason to list", async () => {
  const { transport, failures } = await watching();
  await transport.only("watch").send();
  await transport.only("watch").fail(403);
  await transport.untilNextRequest();
  expect([transport.open.map(({ verb }) => verb), failures]).toEqual([["watch"], []]);
});

/** Lets the open watch run its time with these events, and opens the next. */
async function nextWatch(transport, ...events) {
  await transport.only("watch").send(...events);
  await settle(30_000);
  await transport.only("watch").answer();
  await transport.only("watch").send();
}

const at = (resourceVersion) => ({ metadata: { resourceVersion } });
const verbsOf = (transport) => transport.open.map(({ verb }) => verb);

test("a silent watch from a revision that the server has lost is dropped for a list", async () => {
  const { transport, failures, warnings } = await watching();
  await nextWatch(transport);
  await transport.only("get").answer(at("9"));
  expect(verbsOf(transport)).toEqual(["get"]);
  await transport.only("get").answer("9");
  await transport.only("watch").send();
  expect([transport.only("watch").query.resourceVersion, verbsOf(transport)]).toEqual(["9", ["watch"]]);
  expect([failures, warnings]).toEqual([[], [{ path: "/things", from: "10", to: "9" }]]);
});

test.for([
  ["a reset", Object.assign(new Error("reset"), { code: "ECONNRESET" })],
  ["a 502", 502],
])("after %s the revision is checked as soon as a watch is open again", async ([, error]) => {
  const { transport } = await watching();
  await transport.only("watch").send(event("ADDED", "11"));
  await transport.only("watch").fail(error);
  await transport.untilNextRequest();
  await transport.only("watch").send();
  await transport.only("get").answer(at("10"));
  expect(verbsOf(transport)).toEqual(["get"]);
});

test.for([
  ["the same revision", (check) => check.answer(at("10"))],
  ["a later one", (check) => check.answer(at("11"))],
  ["an opaque one", (check) => check.answer(at("x"))],
  ["no list", (check) => check.answer("ok")],
  ["403", (check) => check.fail(403)],
  ["no answer", () => {}],
])("a check that gets %s changes nothing, and is made again after more silence", async ([, reply]) => {
  const { transport, failures, warnings } = await watching();
  await nextWatch(transport);
  const watch = transport.only("watch");
  await reply(transport.only("get"));
  expect(transport.only("watch")).toBe(watch);
  await nextWatch(transport);
  expect([transport.only("get").query.limit, failures, warnings]).toEqual([1, [], []]);
});

test("an event that overtakes the check's answer does not make it look old", async () => {
  const { transport } = await watching();
  await nextWatch(transport);
  await transport.only("watch").send(event("ADDED", "20"));
  await transport.only("get").answer(at("15"));
  expect(verbsOf(transport)).toEqual(["watch"]);
});

test.for([
  ["an event", "10", [event("ADDED", "11")]],
  ["a bookmark", "10", [event("BOOKMARK", "10")]],
  ["silence at an opaque resourceVersion", "opaque", []],
])("nothing is checked after %s", async ([, from, events]) => {
  const { transport } = await watching({ from });
  await nextWatch(transport, ...events);
  expect(transport.all.map(({ verb }) => verb)).toEqual(["get", "watch", "watch"]);
});

test.for([
  ["spec.nodeName=a,metadata.name!=b", undefined],
  ["spec.nodeName=a,metadata.name=b\\,c", "metadata.name=b\\,c"],
])("of the selectors, a check keeps only a name (%s)", async ([fieldSelector, kept]) => {
  const { transport } = await watching({ query: { labelSelector: "a=b", fieldSelector } });
  await nextWatch(transport);
  expect(transport.only("get").query).toEqual({ limit: 1, includeObject: "None", fieldSelector: kept });
});

test("a stop during a check leaves nothing", async () => {
  const { transport, stop, running } = await watching();
  await nextWatch(transport);
  stop.abort();
  await running;
  expect([transport.open, vi.getTimerCount()]).toEqual([[], 0]);
});

test("after a 405 it lists again, from 1 s to 15 s apart, and that ends an earlier failure", async () => {
  fixJitter(0);
  const { transport, failures } = await watching();
  await transport.only("watch").fail(503);
  await transport.untilNextRequest();
  const delays = [];
  while (delays.length < 6) {
    await transport.only("watch").fail(405);
    delays.push(await transport.untilNextRequest());
    await transport.only("get").answer("");
  }
  expect(delays).toEqual([1000, 2000, 4000, 8000, 15_000, 15_000]);
  expect(failures).toEqual(["watch 503", undefined]);
});

/** Ends a custom resource's watch from revision 10, which has reached 20, after this long. */
async function endedAfter(ms) {
  const started = await watching({ hasSchema: true });
  await started.transport.only("watch").send(event("ADDED", "20"));
  await settle(ms);
  await started.transport.only("watch").answer();
  return started;
}

const refusal = (message) => (question) => question.send({ type: "ERROR", object: { code: 410, message } });

test.for([
  ["a history from where the watch began", refusal("too old resource version: 1 (10)"), "watch 20"],
  ["a history from a later revision", refusal("too old resource version: 1 (11)"), "get"],
  ["other words", refusal("The resourceVersion for the provided watch is too old."), "get"],
  ["an event", (question) => question.send(event("ADDED", "2")), "get"],
  ["nothing", (question) => question.answer(), "get"],
  ["429", (question) => question.fail(429), "get"],
])("after an early end the server is asked for its history, and answers with %s", async ([, reply, next]) => {
  const { transport, events, failures } = await endedAfter(20_000);
  expect(transport.only("watch").query).toMatchObject({ labelSelector: "a=b", resourceVersion: "1" });
  await reply(transport.only("watch"));
  const open = transport.open.map(({ verb, query }) => (query ? `${verb} ${query.resourceVersion}` : verb));
  expect([open, events, failures]).toEqual([[next], ["ADDED"], []]);
});

test.for([
  ["may have begun after an edit is followed by a list", 1500, "get"],
  ["has run its time is resumed", 30_000, "watch"],
])("a custom resource's watch that %s, with no question", async ([, ms, verb]) => {
  const { transport } = await endedAfter(ms);
  expect(transport.open.map((each) => [each.verb, each.query?.resourceVersion])).toEqual([
    [verb, verb === "watch" ? "20" : undefined],
  ]);
});

test("a stop during the question for the history leaves nothing", async () => {
  const { transport, stop, running } = await endedAfter(20_000);
  stop.abort();
  await running;
  expect([transport.open, vi.getTimerCount()]).toEqual([[], 0]);
});
