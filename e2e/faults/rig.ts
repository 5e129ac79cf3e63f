import { randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { type Context, defineController } from "oncrd";
import { type RunningManager, waitFor } from "oncrd/testing";
import { expect } from "vitest";
// Loaded now, and not by the first Managers while their tests are waiting.
import "../../src/kube/credentials/kubeconfig.js";
import { objectOf, pathOf, standInCRD } from "../support/crds.js";
import { isListOf, isWatchOf, startProxy } from "../support/proxy.js";

export const CRDS = "customresourcedefinitions";
export const WIDGET_LIST = isListOf("widgets");
export const WIDGET_WATCH = isWatchOf("widgets");
export const CRD_LIST = isListOf(CRDS);
export const CRD_WATCH = isWatchOf(CRDS);
export const isFetchOf = (name) => (request) => request.path.endsWith(`/${CRDS}/${name}`);

const byName = (objects) => objects.toSorted((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
const withoutManagedFields = ({ metadata: { managedFields: _, ...metadata }, ...rest }) => ({
  ...rest,
  metadata,
});

/**
 * A namespace, a proxy and a Manager that no other test shares, and a CRD of widgets unless one is `installed`.
 * The controller `widgets` records its calls, and `neighbour` has no cause to notice anything.
 */
export async function createRig(cluster, { onTestFinished }, { installed = undefined, ...crdOptions } = {}) {
  const namespace = `t${randomBytes(4).toString("hex")}`;
  const crd = installed ?? standInCRD(`widgets.${namespace}.example.com`, crdOptions);
  const [{ name }, { group }] = [crd.metadata, crd.spec];
  const path = (object = "") => pathOf(crd, object, namespace);
  const proxy = await startProxy(cluster);
  const reconciled = new Map();
  const deleted = [];
  const stops = [];
  let context: Context;
  let running: RunningManager;
  let changes = 0;
  onTestFinished(async () => {
    await running?.stop();
    await proxy.stop();
  });

  const widgets = {
    name: "widgets",
    requiresCRD: name,
    onStart(ctx) {
      context = ctx;
    },
    onStop: ({ stopping }) => void stops.push(stopping.reason),
    reconcile: ({ metadata }) => void reconciled.set(metadata.name, metadata.resourceVersion),
    deleted: (key) => void deleted.push(key.name),
  };
  const neighbour = defineController({ name: "neighbour", for: "serviceaccounts", reconcile() {} });

  const rig = {
    namespace,
    path,
    group,
    name,
    crd,
    proxy,
    reconciled,
    deleted,
    stops,
    get running() {
      return running;
    },
    get context() {
      return context;
    },
    row: (controller = "widgets") =>
      running.manager.status().controllers.find((row) => row.name === controller),
    /** Every state that a controller has been in, as `state` or `state/reason`. */
    history: (controller = "widgets") =>
      running.logs
        .filter((line) => line.controller === controller && line.state)
        .map(({ state, reason }) => (reason ? `${state}/${reason}` : state)),
    put: (object, spec = { change: ++changes }) =>
      cluster.request(
        "PATCH",
        `${path(object)}?fieldManager=test`,
        objectOf(crd, object, { metadata: { namespace }, spec }),
        "application/apply-patch+yaml",
      ),
    remove: (object) => cluster.request("DELETE", path(object)),

    async install() {
      if (!installed) await cluster.installCRD(crd);
      await cluster.request("POST", "/api/v1/namespaces", { metadata: { name: namespace } });
      for (const object of ["changed", "kept", "removed", "replaced"]) await rig.put(object);
    },

    async run({ controller = {}, others = [], ...options } = {}) {
      const controllers = [defineController({ ...widgets, ...controller }), neighbour, ...others];
      running = await cluster.runManager({
        kubeconfig: proxy.kubeconfig,
        namespace,
        controllers,
        ...options,
      });
    },

    /** Installs and runs, and resolves once every watch is open. */
    async start(options) {
      await rig.install();
      await rig.run(options);
      await rig.converged();
      await running.waitForState("neighbour", "running");
      await rig.watching();
    },

    /** Sends a change through the watch, since a 200 may yet be followed by an error. */
    async watching() {
      for (;;) {
        const watch = await waitFor(() =>
          proxy.matching(WIDGET_WATCH).find(({ open, status }) => open && status === 200),
        );
        await rig.put("kept");
        await rig.converged();
        if (watch.open) return;
      }
    },

    /** One change of each sort. `replaced` is deleted and made again. */
    async change() {
      await rig.put("added");
      await rig.put("changed");
      await rig.remove("removed");
      await rig.remove("replaced");
      await rig.put("replaced");
    },

    /** Waits until the cache equals the server's, and the last version of every object has been reconciled. */
    async converged(timeoutMs = 60_000) {
      const { items } = await waitFor(() => cluster.request("GET", path()));
      const expected = byName(items.map(withoutManagedFields));
      const check = () =>
        context &&
        items.every(({ metadata }) => reconciled.get(metadata.name) === metadata.resourceVersion) &&
        isDeepStrictEqual(byName(context.cache.list(name)), expected);
      await waitFor(check, { timeoutMs, description: `the cache of ${name} to equal the server's` });
    },

    /** What must hold after any fault that `change` was made under. */
    async recovered(timeoutMs) {
      await rig.converged(timeoutMs);
      await waitFor(() => deleted.length >= 2);
      expect(deleted.toSorted()).toEqual(["removed", "replaced"]);
      await rig.undisturbed();
    },

    async undisturbed() {
      await waitFor(() =>
        ["widgets", "neighbour"].every((each) => rig.row(each).state === "running" && !rig.row(each).reason),
      );
      expect(stops).toEqual([]);
      expect([rig.row().starts, rig.row("neighbour").starts]).toEqual([1, 1]);
    },
  };
  return rig;
}

/** Each retry must have waited twice as long as the last, less jitter. Load can only lengthen a wait. */
export function expectBackoff(requests, firstMs = 250) {
  expect(requests.length).toBeGreaterThan(2);
  for (const [index, { time }] of requests.slice(1).entries())
    expect(time - requests[index].time).toBeGreaterThanOrEqual(0.75 * firstMs * 2 ** index);
}

export const hit = (rule, times) =>
  waitFor(() => rule.hits.length >= times, {
    timeoutMs: 60_000,
    description: `${times} requests to meet the fault`,
  });
