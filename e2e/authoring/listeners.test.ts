import { defineTask } from "oncrd";
import { expect } from "vitest";
import { define } from "./one-controller.js";
import { eventually, startSuite } from "./support.js";

const { test } = await startSuite();

function leak(signal) {
  for (let n = 0; n < 300; n++) signal.addEventListener("abort", () => {});
}

test("listeners that pile up bring one warning, which names the controller or task", async ({ scope }) => {
  for (const name of ["a", "b", "c", "d"]) await scope.configMaps.create(name);
  const run = await scope.run(
    [
      define({ name: "on-signal", reconcile: (_, { signal }) => leak(signal) }),
      define({ name: "on-stopping", reconcile: (_, { stopping }) => leak(stopping) }),
      define({ name: "sharded", sharded: true, reconcile: (_, { signal }) => leak(signal) }),
      define({ name: "tidy" }),
      defineTask({ name: "task", run: ({ signal }) => [signal, signal, signal, signal].map(leak) }),
    ],
    { leaderElect: true, leaderElectionId: "listeners", leaderElectionNamespace: scope.namespace },
  );
  const warnings = () =>
    run.complaints().map(({ controller, message }) => `${controller} ${/ctx\.\w+/.exec(message)}`);
  await eventually(() =>
    expect(warnings().sort()).toEqual([
      "on-signal ctx.signal",
      "on-stopping ctx.stopping",
      "sharded ctx.signal",
      "task ctx.signal",
    ]),
  );
});
