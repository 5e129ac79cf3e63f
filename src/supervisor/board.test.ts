import { expect, test } from "vitest";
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
  const board = new Board(silent());
  for (let index = 0; index < 60; index++) comeAndGo(board, `kind-${index}`);
  const departed = [...board.departed.values()];
  expect(departed).toHaveLength(50);
  expect(departed[0]).toMatchObject({ instance: "kind-10", state: "waiting", reason: "CRDDeleted" });
});

test("a row that comes and goes keeps its last 20 states", () => {
  const board = new Board(silent());
  for (let round = 0; round < 10; round++) comeAndGo(board, "widgets");
  const [{ history }, ...others] = board.departed.values();
  expect(others).toEqual([]);
  expect(history).toHaveLength(20);
  expect(history.slice(-4).map(({ state }) => state)).toEqual(["waiting", "running", "stopping", "waiting"]);
});
