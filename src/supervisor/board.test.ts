import { expect, onTestFinished, test, vi } from "vitest";
import { Log } from "../telemetry/logger.js";
import { Board } from "./board.js";

const silent = () =>
  new Log(
    () => {},
    () => ({}),
  );

function comeAndGo(board, instance) {
  const row = board.open({ name: "audit", instance });
  row.set({ state: "running" });
  row.set({ state: "stopping", reason: "CRDDeleted" });
  row.close({ remember: true });
}

test("the board remembers the last 50 rows that went", () => {
  const board = new Board(silent(), 60_000);
  for (let index = 0; index < 60; index++) comeAndGo(board, `kind-${index}`);
  const departed = [...board.departed.values()];
  expect(departed).toHaveLength(50);
  expect(departed[0]).toMatchObject({ instance: "kind-10", state: "waiting", reason: "CRDDeleted" });
});

test("a row that comes and goes keeps its last 20 states", () => {
  const board = new Board(silent(), 60_000);
  for (let round = 0; round < 10; round++) comeAndGo(board, "widgets");
  const [{ history }, ...others] = board.departed.values();
  expect(others).toEqual([]);
  expect(history).toHaveLength(20);
  expect(history.slice(-4).map(({ state }) => state)).toEqual(["waiting", "running", "stopping", "waiting"]);
});

test("during a shutdown a row that closes stays in its place, as stopped", () => {
  const board = new Board(silent(), 60_000);
  const [first, second] = ["a", "b"].map((name) => board.open({ name }));
  const shown = () => board.shown.map(({ status }) => `${status.name} ${status.state}`);
  for (const row of [first, second]) row.set({ state: "running" });
  board.beginShutdown();
  first.close();
  expect(shown()).toEqual(["a stopped", "b running"]);
  board.open({ name: "a" }).set({ state: "waiting" });
  second.close();
  expect(shown()).toEqual(["a waiting", "b stopped"]);
  board.endShutdown();
  expect(shown()).toEqual(["a waiting"]);
});

test("a row keeps the last 20 stretches in which its objects had a problem", () => {
  vi.useFakeTimers({ now: 0 });
  onTestFinished(() => vi.useRealTimers());
  const row = new Board(silent(), 60_000).open({ name: "audit" });
  row.set({ state: "running" });
  for (let second = 0; second < 61; second++) {
    row.inspector = { hasProblem: second % 3 < 2 };
    row.lookForTrouble();
    vi.advanceTimersByTime(1000);
  }
  const { troubles } = row.statusWithHistory;
  expect(troubles).toHaveLength(20);
  expect(troubles.slice(-2)).toEqual([
    { since: "1970-01-01T00:00:57.000Z", until: "1970-01-01T00:00:59.000Z" },
    { since: "1970-01-01T00:01:00.000Z" },
  ]);
});

test("a row is stalled once it has been blocked for the whole limit, whatever the reasons", () => {
  vi.useFakeTimers({ now: 0 });
  onTestFinished(() => vi.useRealTimers());
  const row = new Board(silent(), 60_000).open({ name: "audit" });
  const stalledAfter = (ms, report) => {
    row.set(report);
    vi.advanceTimersByTime(ms);
    return row.status.stalledSince;
  };
  expect(stalledAfter(59_000, { state: "starting" })).toBeUndefined();
  expect(stalledAfter(1000, { state: "running" })).toBeUndefined();
  expect(stalledAfter(59_000, { state: "running", reason: "ListFailed" })).toBeUndefined();
  expect(stalledAfter(1000, { state: "running", reason: "Forbidden" })).toBe("1970-01-01T00:01:00.000Z");
  expect(stalledAfter(0, { state: "running", reason: "Forbidden", blocked: false })).toBeUndefined();

  row.set({ state: "starting" });
  row.close();
  expect(vi.getTimerCount()).toBe(0);
});
