import { defineController } from "oncrd";
import { gate } from "./support.js";

/** A controller called `c`, by default of ConfigMaps. */
export const define = (definition) =>
  defineController({ name: "c", for: "configmaps", reconcile() {}, ...definition });

/** Runs a controller, and returns once it is running, with the `ctx` of its `onStart`. */
export async function start(scope, definition, options) {
  const started = gate();
  const run = await scope.run(define({ onStart: started.open, ...definition }), options);
  await run.waitForState("c", "running");
  return { ...run, ctx: await started.opened };
}
