import { setImmediate, setTimeout } from "node:timers/promises";
import { waitFor } from "oncrd/testing";
import { expect } from "vitest";
import { define, start } from "./one-controller.js";
import { count, eventually, gate, startSuite } from "./support.js";

const { test } = await startSuite();

function compute(ms) {
  const until = performance.now() + ms;
  while (performance.now() < until);
}

/** Returns, for each call, the turn of the event loop in which it computed. */
async function turnsOfCalls(scope, { controllers, concurrency, objects, wait }) {
  await Promise.all(Array.from({ length: objects }, (_, n) => scope.configMaps.create(`o${n}`)));
  const turns = [];
  let turn = 0;
  async function reconcile(object, context) {
    if (wait) await wait(object, context);
    compute(5);
    turns.push(turn);
    void setImmediate().then(() => turn++);
  }
  // A barrier, so that all controllers begin their passes together.
  const all = gate();
  let started = 0;
  const onStart = () => (++started === controllers ? all.open() : all.opened);
  await scope.run(
    Array.from({ length: controllers }, (_, n) => define({ name: `c${n}`, concurrency, onStart, reconcile })),
  );
  await waitFor(() => turns.length === controllers * objects);
  return turns;
}

test.for([
  ["one controller compute", { controllers: 1, concurrency: 64, objects: 64 }],
  ["many controllers compute", { controllers: 20, concurrency: 4, objects: 4 }],
  ["one controller compute after an await", { controllers: 1, concurrency: 64, objects: 64, wait() {} }],
  [
    "many controllers compute after a request",
    {
      controllers: 20,
      concurrency: 4,
      objects: 4,
      wait: (object, { client }) => client.get("configmaps", object),
    },
  ],
])("the event loop has a turn between any two calls, when the workers of %s", async ([, load], { scope }) => {
  const turns = await turnsOfCalls(scope, load);
  expect(new Set(turns).size).toBe(turns.length);
});

test("calls that compute after a timer do not all begin together", async ({ scope }) => {
  const turns = await turnsOfCalls(scope, {
    controllers: 1,
    concurrency: 64,
    objects: 64,
    wait: () => setTimeout(5),
  });
  expect(Math.max(...turns.map((turn) => count(turns, turn)))).toBeLessThanOrEqual(20);
});

test("a concurrency that is given is a limit on stuck calls too", async ({ scope }) => {
  for (const name of ["a", "b", "c"]) await scope.configMaps.create(name);
  const { open, opened } = gate();
  const reconcile = () => opened;
  const controllers = [define({ concurrency: 1, reconcile }), define({ name: "default", reconcile })];
  const run = await scope.run(controllers, { stuckAfterMs: 20 });
  await waitFor(() => run.row("default").objects.stuck === 3);
  expect(run.row("c").objects).toMatchObject({ stuck: 1, queued: 2 });
  open();
});

test.for(["reconcile", "finalize", "deleted"])(
  "a stuck %s keeps its key, and other objects are still reconciled and finalized",
  async (stuckHook, { scope }) => {
    const { open, opened } = gate();
    const seen = [];
    const hook = (name) => (object) => {
      const call = `${name} ${(object.metadata ?? object).name}`;
      seen.push(call);
      return call === `${stuckHook} hung` ? opened : undefined;
    };
    const hooks = { reconcile: hook("reconcile"), finalize: hook("finalize"), deleted: hook("deleted") };
    const run = await start(scope, { ...hooks, finalizer: "example.com/c" }, { stuckAfterMs: 20 });
    async function live(name) {
      await scope.configMaps.create(name);
      await waitFor(() => seen.includes(`reconcile ${name}`));
      await scope.configMaps.delete(name);
    }
    await live("hung");
    await waitFor(() => seen.includes(`${stuckHook} hung`));
    run.ctx.enqueue(scope.key("hung"));
    await live("other");
    await waitFor(() => seen.includes("deleted other"));
    expect(seen.findLast((call) => call.endsWith("hung"))).toBe(`${stuckHook} hung`);
    expect(count(seen, `${stuckHook} hung`)).toBe(1);
    await eventually(async () => {
      expect(run.row("c").objects).toMatchObject({ stuck: 1, queued: 0 });
      const metrics = await run.manager.metrics.metrics();
      expect(metrics).toContain('controller_runtime_active_workers{controller="c"} 0');
      expect(metrics).toContain('controller_runtime_max_concurrent_reconciles{controller="c"} 1');
      expect(metrics).toMatch(/^workqueue_longest_running_processor_seconds\S+ \d*\.\d+$/m);
    });
    open();
    await waitFor(() => seen.includes("deleted hung"));
  },
);
