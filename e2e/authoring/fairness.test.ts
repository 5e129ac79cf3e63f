import { setImmediate } from "node:timers/promises";
import { waitFor } from "oncrd/testing";
import { expect } from "vitest";
import { start } from "./one-controller.js";
import { gate, startSuite } from "./support.js";

const { test } = await startSuite();

const NAMES = Array.from({ length: 30 }, (_, n) => `o${n + 10}`);
const createAll = ({ configMaps }) => Promise.all(NAMES.map((name) => configMaps.create(name)));
/** The number of turns until every object has had one. */
const turnsToReachAll = async (seen) => {
  await waitFor(() => NAMES.every((name) => seen.includes(name)));
  return Math.max(...NAMES.map((name) => seen.indexOf(name))) + 1;
};
/** Lasts until timers that were set before it have fired. */
const outlastTimers = () => new Promise((resolve) => setTimeout(resolve, 2));

test.for([
  ["poll", () => ({ requeueAfterMs: 1 })],
  ["fail", () => Promise.reject(new Error("no"))],
])("objects that %s leave every other turn to those that have had none", async ([, end], { scope }) => {
  await createAll(scope);
  const seen = [];
  await start(scope, { reconcile: ({ metadata }) => seen.push(metadata.name) && outlastTimers().then(end) });
  expect(await turnsToReachAll(seen)).toBeLessThanOrEqual(60);
});

test("so does an object that is never done", async ({ scope }) => {
  await createAll(scope);
  const seen = [];
  async function reconcile({ metadata }, { enqueue }) {
    seen.push(metadata.name);
    enqueue(scope.key("o10"));
    await setImmediate();
  }
  await start(scope, { reconcile });
  expect(await turnsToReachAll(seen)).toBeLessThanOrEqual(60);
});

test("a fresh change goes before objects that poll", async ({ scope }) => {
  await createAll(scope);
  const seen = [];
  const busy = gate();
  async function reconcile({ metadata }) {
    await (seen.push(metadata.name) === 90 ? busy.opened : outlastTimers());
    return { requeueAfterMs: 1 };
  }
  const { ctx } = await start(scope, { reconcile });
  await waitFor(() => seen.length === 90);
  await scope.configMaps.create("fresh");
  await waitFor(() => ctx.cache.get("configmaps", scope.key("fresh")));
  busy.open();
  await waitFor(() => seen.includes("fresh"));
  expect(seen.indexOf("fresh")).toBe(90);
});
