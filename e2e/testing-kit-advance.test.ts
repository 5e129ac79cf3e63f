import { defineController } from "oncrd";
import { describe, expect, vi } from "vitest";
import { start } from "./authoring/one-controller.js";
import { startSuite } from "./authoring/support.js";

const { test } = await startSuite();

const [HOUR, DAY] = [3_600_000, 86_400_000];
const NO_RESYNC = { resyncPeriodMs: 0 };

/** A controller that asks for a requeue after `data.every` ms. `calls` has each call's name and whole hours since the start. */
async function polling(scope, options = NO_RESYNC) {
  const began = Date.now();
  const calls = [];
  function reconcile({ metadata, data }, { now }) {
    calls.push(`${metadata.name}${Math.floor((now() - began) / HOUR)}`);
    return { requeueAfterMs: Number(data.every) };
  }
  const run = await start(scope, { reconcile }, options);
  return { ...run, calls };
}
const every = (ms) => ({ data: { every: `${ms}` } });

test("requeues run in the order in which they fall due, each at its time, and only in that Manager", async ({
  scope,
}) => {
  await scope.configMaps.create("a", every(10 * HOUR));
  await scope.configMaps.create("b", every(14 * HOUR));
  const [moved, other] = [await polling(scope), await polling(scope)];
  await moved.advance("31h");
  await other.settled();
  expect(moved.calls).toEqual(["a0", "b0", "a10", "b14", "a20", "b28", "a30"]);
  expect(other.calls).toEqual(["a0", "b0"]);
  expect(Math.round((moved.ctx.now() - other.ctx.now()) / HOUR)).toBe(31);
});

test("what a call has written has had its effects before the next timer fires", async ({ scope }) => {
  await scope.configMaps.create("a");
  const [began, calls] = [Date.now(), []];
  async function reconcile(object, { client, now }) {
    const day = `${Math.floor((now() - began) / DAY)}`;
    calls.push(`${object.data?.day} on ${day}`);
    if (object.data?.day !== day) await client.patch("configmaps", object, { data: { day } });
    return { requeueAfterMs: DAY };
  }
  const run = await start(scope, { reconcile }, NO_RESYNC);
  await run.advance("49h");
  expect(calls).toEqual(["undefined on 0", "0 on 0", "0 on 1", "1 on 1", "1 on 2", "2 on 2"]);
});

test("the rest of a delay passes in real time", async ({ scope }) => {
  await scope.configMaps.create("a", every(DAY));
  const run = await polling(scope);
  await run.advance(DAY - 900);
  await run.settled();
  expect(run.calls).toEqual(["a0", "a24"]);
});

test("backoffs and resyncs move too, and a failing object does not make it reject", async ({ scope }) => {
  await scope.configMaps.create("fails");
  await scope.configMaps.create("works");
  const calls = { fails: 0, works: 0 };
  function reconcile({ metadata: { name } }) {
    calls[name]++;
    if (name === "fails") throw new Error("no");
  }
  const run = await start(scope, { reconcile }, { resyncPeriodMs: 2 * HOUR });
  // The first 18 retries take 22 minutes, and each further one 1,000 s.
  await run.advance("1h");
  expect(calls).toEqual({ fails: 21, works: 1 });
  await run.advance("1h");
  expect(calls.works).toBe(2);
});

test("the backoff of an onStart moves, and a condition gets the moved time", async ({ scope }) => {
  const apps = await scope.installed("apps");
  await apps.create("a");
  const readyAt = Date.now() + HOUR;
  const { advance } = await scope.run(
    defineController({
      name: "c",
      requiresCRD: apps.name,
      condition: "Ready",
      onStart({ now }) {
        if (now() < readyAt) throw new Error("not yet");
      },
      reconcile() {},
    }),
  );
  await advance("2h");
  expect(Date.parse((await apps.get("a")).status.conditions[0].lastTransitionTime)).toBeGreaterThan(
    readyAt - 1000,
  );
});

test("a bad duration is refused, and so is one with too many requeues in it", async ({ scope }) => {
  await scope.configMaps.create("a", every(5000));
  const run = await polling(scope);
  await expect(run.advance("a month")).rejects.toThrow("is not a duration");
  await expect(run.advance(-1)).rejects.toThrow("must be 0 or more");
  await expect(run.advance("30d")).rejects.toThrow(/fall due about 520,000 times.* the controller c/);
});

// A suite for each test that fakes Date, as the tests within a suite run at the same time, even with `sequential`.
describe.for([DAY, -DAY])("with Date moved by %d ms", (ms) => {
  test("settled ends", async ({ scope, onTestFinished }) => {
    await scope.configMaps.create("a", every(HOUR));
    const run = await polling(scope);
    await run.settled();
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + ms });
    onTestFinished(() => vi.useRealTimers());
    await run.settled();
    await run.advance("1h");
    expect(run.calls).toHaveLength(2);
  });
});

describe("with a Date that stands still from the start", () => {
  test("ctx.now() moves by the whole duration", async ({ scope, onTestFinished }) => {
    await scope.configMaps.create("a");
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => vi.useRealTimers());
    const dueAt = Date.now() + DAY;
    let hasExpired = false;
    async function reconcile(_, { now }) {
      await new Promise((resolve) => setTimeout(resolve, 5));
      hasExpired = now() >= dueAt;
      return hasExpired ? undefined : { requeueAfterMs: Math.min(HOUR, dueAt - now()) };
    }
    const run = await start(scope, { reconcile }, NO_RESYNC);
    await run.advance("1d");
    await run.settled({ timeoutMs: 5000 });
    expect(hasExpired).toBe(true);
  });
});
