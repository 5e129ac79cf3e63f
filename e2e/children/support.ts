import { defineController } from "oncrd";
import { expect } from "vitest";
import { eventually } from "../authoring/support.js";

/**
 * An operator behind a proxy, whose owners carry their list of children in `spec.list`. An entry's
 * `ready: "ok"` stands for a function that asks for `status.ok`.
 */
export async function operatorIn(scope, { owns, owners, before, options, ...definition }) {
  const apps = owners ?? (await scope.installed("apps"));
  const proxy = await scope.proxy();
  const results = new Map();
  const revive = (entry) =>
    entry?.anyOf
      ? { anyOf: entry.anyOf.map(revive) }
      : entry?.ready
        ? { ...entry, ready: (child) => child.status?.ok }
        : entry;
  const controller = defineController({
    name: "app",
    requiresCRD: apps.name,
    owns,
    async reconcile(app, { children, setStatus }) {
      await before?.(app);
      const result = await children(JSON.parse(app.spec.list).map(revive));
      results.set(app.metadata.name, result);
      await setStatus({ conditions: [result.condition] });
    },
    ...definition,
  });
  const start = () => scope.run(controller, { kubeconfig: proxy.kubeconfig, ...options });
  const operator = {
    apps,
    proxy,
    controller,
    run: await start(),
    async start() {
      operator.run = await start();
    },
    async restart(meanwhile) {
      await operator.run.stop();
      await meanwhile?.();
      await operator.start();
      await operator.settled();
    },
    settled: () => operator.run.settled(),
    list: (list, name = "a") => apps.create(name, { spec: { list: JSON.stringify(list) } }),
    async settle(list, name) {
      const app = await operator.list(list, name);
      await operator.settled();
      return app;
    },
    /** Reconciles an owner again, for no change of its list. */
    async touch(name = "a") {
      await apps.patch(name, { metadata: { annotations: { touched: String(Math.random()) } } });
      await operator.settled();
    },
    result: (name = "a") => results.get(name),
    states: (name = "a") => results.get(name)?.children.map(({ name, state }) => `${name} ${state}`),
    explain: (name = "a") => operator.run.manager.explain({ name }).objects[0],
    /** The requests for single children since the last call. */
    requests() {
      const all = proxy.requests.splice(0);
      return all
        .filter(({ path }) => /\/namespaces\/[^/]+\/[^/]+\/[^/]+$/.test(path) && !/\/apps\/[^/]+$/.test(path))
        .map(
          ({ method, path, query }) => `${query.has("dryRun") ? "try" : method} ${path.split("/").at(-1)}`,
        );
    },
    writes: () => operator.requests().filter((line) => /^(PATCH|DELETE|POST|PUT)/.test(line)),
  };
  return operator;
}

export const child = (resource, name, { metadata, ...fields } = {}, options = {}) => ({
  resource: resource.name ?? resource,
  object: { metadata: { name, ...metadata }, ...fields },
  ...options,
});

export const map = (name, data = { a: "1" }, options) => child("configmaps", name, { data }, options);

export const failing = (operator, text, name) =>
  eventually(() => expect(operator.explain(name)?.error).toContain(text));

export const namesOf = async (objects) => (await objects.list()).map(({ metadata }) => metadata.name).sort();

export const deployment = (spec?, pod?) =>
  child("deployments.apps", "web", {
    spec: {
      selector: { matchLabels: { app: "web" } },
      template: {
        metadata: { labels: { app: "web" } },
        spec: { containers: [{ name: "web", image: "web:1" }], ...pod },
      },
      ...spec,
    },
  });

const ROOTS = { deployments: "/apis/apps", statefulsets: "/apis/apps", jobs: "/apis/batch" };

/** The calls of a person on one built-in kind. */
export function objectsIn({ request }, { namespace }, plural) {
  const path = `${ROOTS[plural] ?? "/api"}/v1/namespaces/${namespace}/${plural}`;
  return {
    get: (name) => request("GET", `${path}/${name}`),
    post: (object) => request("POST", `${path}?fieldManager=person`, object),
    patch: (name, patch) => request("PATCH", `${path}/${name}?fieldManager=person`, patch),
    delete: (name) => request("DELETE", `${path}/${name}`),
  };
}

export const managersOf = ({ metadata }) =>
  metadata.managedFields.map(({ manager, operation }) => `${manager} ${operation}`).sort();
