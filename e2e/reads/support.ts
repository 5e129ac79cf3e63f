import { defineController } from "oncrd";
import { waitFor } from "oncrd/testing";
import { faults, isWatchOf } from "../support/proxy.js";

/** A controller of Apps behind a proxy. `calls` has each reconcile's name, and `seen` what its last one returned. */
export async function readerIn(scope, { reconcile, options, apps: given, ...definition }) {
  const apps = given ?? (await scope.installed("apps"));
  const proxy = await scope.proxy();
  const calls = [];
  const seen = {};
  const controller = defineController({
    name: "app",
    requiresCRD: apps.name,
    async reconcile(app, context) {
      calls.push(app.metadata.name);
      seen[app.metadata.name] = await reconcile(app, context);
    },
    ...definition,
  });
  const run = await scope.run(controller, { kubeconfig: proxy.kubeconfig, ...options });
  return {
    ...run,
    apps,
    proxy,
    seen,
    /** The names that a change has had reconciled. */
    async wokenBy(change) {
      await run.settled();
      calls.length = 0;
      await change();
      await run.settled();
      return calls.toSorted();
    },
    explain: (name = "a") => run.manager.explain({ name }).objects[0],
    /** Keeps a kind's events from the controller, until the rule is removed. */
    async lag(plural) {
      await waitFor(() => proxy.matching(isWatchOf(plural)).some(({ open }) => open));
      return proxy.interrupt(isWatchOf(plural), faults.holdResponse());
    },
  };
}

export const conditionOf = async (objects, name, type = "Ready") =>
  (await objects.get(name))?.status?.conditions?.find((each) => each.type === type);

export const namesIn = (objects) => objects.map(({ metadata }) => metadata.name);

export const encoded = (text) => Buffer.from(text).toString("base64");
