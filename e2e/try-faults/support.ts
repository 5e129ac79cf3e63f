import { defineController, defineCRD } from "oncrd";
import { z } from "zod";

const free = z.looseObject({});
export const Apps = defineCRD({
  group: "example.com",
  kind: "App",
  versions: { v1: { spec: free, status: free } },
});

export const app = (namespace, spec = {}, name = "a") => ({
  apiVersion: "example.com/v1",
  kind: "App",
  metadata: { namespace, name },
  spec,
});

export const controllerWith = (definition) =>
  defineController({ name: "app", requiresCRD: Apps, ...definition });

/** Applies each spec in turn, and `null` deletes the App. It waits after each list. */
export const changes =
  (cluster, ...lists) =>
  async ({ namespace, settled }) => {
    for (const list of lists) {
      for (const spec of list)
        await (spec ? cluster.apply(app(namespace, spec)) : cluster.delete(app(namespace)));
      await settled();
    }
  };

/** A stand-in for a cloud's API. */
export function newCloud() {
  const things = new Map();
  return Object.assign(things, { outside: { reset: () => things.clear(), read: () => things } });
}
