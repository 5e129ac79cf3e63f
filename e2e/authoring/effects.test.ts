import { waitFor } from "oncrd/testing";
import { expect, vi } from "vitest";
import { storyOf } from "../../src/cli/wording/story.js";
import { start } from "./one-controller.js";
import { gate, startSuite } from "./support.js";

const { test } = await startSuite();

const explained = (run) => run.manager.explain({ name: "a" }).objects[0];
const factsOf = (run) => storyOf(explained(run), Date.now()).episodes[0].facts;

test("an effect gives its result or its error, and explain shows each with its outcome", async ({
  scope,
}) => {
  await scope.configMaps.create("a");
  const seen = [];
  const [began, finished] = [gate(), gate()];
  const run = await start(scope, {
    async reconcile(_, { effect }) {
      seen.push(await effect("create the database", async () => 7));
      await effect("grant", () => Promise.reject(new Error("no"))).catch(({ message }) => seen.push(message));
      await effect("wait for it", () => {
        began.open();
        return finished.opened;
      });
    },
  });
  await began.opened;
  expect(factsOf(run)).toContainEqual(["effect", "wait for it: has not ended"]);
  finished.open();
  await run.settled();
  expect(seen).toEqual([7, "no"]);
  expect(factsOf(run).filter(([label]) => ["effect", "wrote"].includes(label))).toEqual([
    ["effect", "create the database: done"],
    ["effect", "grant: failed"],
    ["effect", "wait for it: done"],
  ]);
});

test("a call's history keeps 16 effects, with names of a bounded length", async ({ scope }) => {
  await scope.configMaps.create("a");
  const run = await start(scope, {
    async reconcile(_, { effect }) {
      for (let count = 0; count < 20; count++) await effect("x".repeat(5000), () => {});
    },
  });
  await run.settled();
  const [{ effects, omittedEffects }] = explained(run).reconciles;
  expect([effects.length, omittedEffects]).toEqual([16, 4]);
  expect(effects[0].name.length).toBeLessThanOrEqual(200);
});

test.for([
  ["an unmet need", {}, ({ need }) => need("configmaps", "absent").catch(() => {})],
  ["timeoutMs", { timeoutMs: 20 }, ({ signal }) => waitFor(() => signal.aborted)],
])("no effect starts after %s", async ([, fields, first], { scope }) => {
  await scope.configMaps.create("a");
  const refused = gate();
  const action = vi.fn();
  await start(scope, {
    ...fields,
    async reconcile(_, context) {
      await first(context);
      await context.effect("drop", action).catch(refused.open);
    },
  });
  await refused.opened;
  expect(action).not.toHaveBeenCalled();
});

test("onStart's effects run until the controller has stopped", async ({ scope }) => {
  const { ctx, stop } = await start(scope);
  expect(await ctx.effect("connect", () => "connection")).toBe("connection");
  await stop();
  await expect(ctx.effect("drop", () => expect.unreachable())).rejects.toMatchObject({ name: "AbortError" });
});

test("a promise in the place of the action is refused, as it has started already", async ({ scope }) => {
  const { ctx } = await start(scope);
  await expect(ctx.effect("create", Promise.resolve())).rejects.toThrow("the action must be a function");
  await expect(ctx.effect(() => {})).rejects.toThrow("the name must be a few words");
});
