import { beforeEach, expect, test, vi } from "vitest";
import { aborted } from "../../async/signals.js";
import { ApiError } from "../../kube/errors.js";
import { Discovery } from "./discovery.js";

beforeEach(() => {
  vi.useFakeTimers();
  return () => vi.useRealTimers();
});

const listOf = (...names) => ({ resources: names.map((name) => ({ name, namespaced: true, kind: "Kind" })) });
const groupOf = (name) => ({ name, versions: [{ version: "v1" }] });

/** An answer may be a status code, or a function of the request's signal. */
function serving(more = {}) {
  const answers = {
    "/readyz": "ok",
    "/api": { versions: ["v1"] },
    "/api/v1": listOf("pods", "pods/status"),
    "/apis": { groups: [groupOf("a.io"), groupOf("b.io")] },
    "/apis/a.io/v1": listOf("ants"),
    "/apis/b.io/v1": listOf("bees"),
    ...more,
  };
  const paths = [];
  async function request({ path, signal }) {
    paths.push(path);
    const answer = answers[path] ?? 404;
    if (typeof answer === "number") throw new ApiError({ code: answer });
    return typeof answer === "function" ? answer(signal) : answer;
  }
  function refresh(from = new Discovery(), wanted = undefined) {
    paths.length = 0;
    const { signal } = new AbortController();
    return from.refreshed({ transport: { request }, signal, isWanted: (group) => group === wanted });
  }
  return { answers, paths, refresh };
}

const statesOf = (discovery, ...names) => names.map((name) => discovery.get(name).state);

test("it finds subresources, verbs and the preferred version", async () => {
  const versions = [{ version: "v1" }, { version: "v2" }];
  const discovery = await serving({
    "/apis": { groups: [{ name: "a.io", versions, preferredVersion: versions[1] }] },
    "/apis/a.io/v2": { resources: [{ name: "ants", verbs: ["get", "list"] }, { name: "ants/scale" }] },
  }).refresh();
  expect(discovery.entries).toMatchObject([
    ["pods", { kind: "Kind", namespaced: true, versions: [{ name: "v1", hasStatusSubresource: true }] }],
    [
      "ants.a.io",
      {
        versions: [
          { name: "v2", listOnly: true, hasStatusSubresource: false, isScalable: true },
          { name: "v1" },
        ],
      },
    ],
  ]);
});

test("a poll reads the wanted groups, and the others every 30 s", async () => {
  const { answers, paths, refresh } = serving();
  const known = await refresh();
  answers["/apis/b.io/v1"] = listOf("bats", "bees");
  expect(await refresh(known, "a.io")).toBe(known);
  expect(paths).toEqual(["/api", "/apis", "/apis/a.io/v1"]);
  vi.advanceTimersByTime(30_000);
  expect(statesOf(await refresh(known), "bats.b.io")).toEqual(["served"]);
});

test("what one caller has found changed, the next poll reads too", async () => {
  const { answers, refresh } = serving();
  const known = await refresh();
  answers["/apis/b.io/v1"] = listOf("bats");
  await refresh(known, "b.io");
  expect(statesOf(await refresh(known), "bats.b.io", "bees.b.io")).toEqual(["served", "absent"]);
});

test.for([503, 404, 403, {}])("a group that answers %j keeps its kinds, and lacks none", async (answer) => {
  const { answers, refresh } = serving();
  const known = await refresh();
  answers["/apis/b.io/v1"] = answer;
  const names = ["bees.b.io", "bats.b.io", "apes.a.io"];
  expect(statesOf(await refresh(known, "b.io"), ...names)).toEqual(["served", "unknown", "absent"]);
});

test("eight groups are read at once, and one that hangs is given up", async () => {
  const names = Array.from({ length: 12 }, (_, index) => `g${index}.io`);
  const hang = (signal) => aborted(signal).then(() => Promise.reject(new Error(signal.reason)));
  const { paths, refresh } = serving({
    "/apis": { groups: names.map(groupOf) },
    ...Object.fromEntries(names.map((name) => [`/apis/${name}/v1`, hang])),
  });
  const refreshing = refresh();
  await vi.advanceTimersByTimeAsync(9000);
  expect(paths.filter((path) => path.startsWith("/apis/"))).toHaveLength(8);
  await vi.advanceTimersByTimeAsync(11_000);
  expect((await refreshing).get("things.g11.io").cause).toBe(
    "discovery of g11.io/v1 failed: no answer within 10 s",
  );
});

test("what was read before the server was ready is read again", async () => {
  const { answers, refresh } = serving({ "/readyz": 500, "/apis/b.io/v1": listOf() });
  const early = await refresh();
  expect(statesOf(early, "bees.b.io")).toEqual(["unknown"]);
  Object.assign(answers, { "/readyz": "ok", "/apis/b.io/v1": listOf("bees") });
  expect(statesOf(await refresh(early), "bees.b.io")).toEqual(["served"]);
});

test("a server may have no core group, but one that it had is not believed gone", async () => {
  const { answers, refresh } = serving();
  const known = await refresh();
  answers["/api"] = 404;
  expect(statesOf(await refresh(), "pods", "ants.a.io")).toEqual(["absent", "served"]);
  expect(statesOf(await refresh(known), "pods", "ants.a.io")).toEqual(["unknown", "served"]);
});
