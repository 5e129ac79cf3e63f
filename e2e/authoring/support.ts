import { randomBytes } from "node:crypto";
import { ApiError } from "oncrd";
import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, test } from "vitest";
import { standInCRD } from "../support/crds.js";
import { startProxy } from "../support/proxy.js";

/**
 * Starts the API server of one test file. Its tests run side by side, each with a `scope`: a namespace
 * and an API group of its own, and Managers that end with it.
 */
export async function startSuite(options?) {
  return suiteOn(await startCluster(options));
}

/** The same for a cluster that is running already. */
export function suiteOn(cluster) {
  afterAll(() => cluster.stop());
  const scoped = test.extend({
    scope: async ({ task: _ }, use) => {
      const cleanUps = [];
      await use(await scopeIn(cluster, cleanUps));
      for (const cleanUp of cleanUps.reverse()) await cleanUp();
    },
  });
  return { cluster, test: scoped.concurrent };
}

async function scopeIn(cluster, cleanUps) {
  const namespace = `t${randomBytes(6).toString("hex")}`;
  const group = `${namespace}.example.com`;
  const createNamespace = (name) => cluster.request("POST", "/api/v1/namespaces", { metadata: { name } });
  await createNamespace(namespace);

  /** A CRD that is not installed yet, and its objects. `install` also edits it. */
  function kind(plural, options = {}) {
    const name = plural.includes(".") ? plural : `${plural}.${group}`;
    const crd = standInCRD(name, options);
    const { spec } = crd;
    const apiVersion = `${spec.group}/${spec.versions[0].name}`;
    const home = spec.scope === "Namespaced" ? namespace : undefined;
    return {
      ...objectsOf(cluster, { apiVersion, ...spec.names }, home),
      name,
      crd,
      install: (changes) => cluster.installCRD(standInCRD(name, { ...options, ...changes })),
      uninstall: () => cluster.uninstallCRD(name),
    };
  }

  const builtIn = (kind, plural) => objectsOf(cluster, { apiVersion: "v1", kind, plural }, namespace);
  return {
    namespace,
    group,
    kind,
    configMaps: builtIn("ConfigMap", "configmaps"),
    secrets: builtIn("Secret", "secrets"),
    events: builtIn("Event", "events"),
    key: (name) => ({ namespace, name }),
    async installed(plural, options) {
      const made = kind(plural, options);
      await made.install();
      return made;
    },
    async otherNamespace(suffix) {
      await createNamespace(`${namespace}-${suffix}`);
      return `${namespace}-${suffix}`;
    },
    /** Runs a Manager, by default on this namespace alone. */
    async run(controllers, options) {
      const running = await cluster.runManager({ controllers: [controllers].flat(), namespace, ...options });
      cleanUps.push(running.stop);
      const rows = (name) => running.manager.status().controllers.filter((row) => row.name === name);
      return {
        ...running,
        rows,
        row: (name) => rows(name)[0],
        cached: () => running.manager.status().informers.map(({ resource }) => resource),
        complaints: () => running.logs.filter(({ level }) => level === "warn" || level === "error"),
      };
    },
    async proxy() {
      const proxy = await startProxy(cluster);
      cleanUps.push(proxy.stop);
      return proxy;
    },
  };
}

/** The administrator's calls on one kind. */
function objectsOf(cluster, { apiVersion, kind, plural }, namespace) {
  const root = `${apiVersion === "v1" ? "/api" : "/apis"}/${apiVersion}`;
  const path = `${root}${namespace ? `/namespaces/${namespace}` : ""}/${plural}`;
  return {
    name: plural,
    in: (other) => objectsOf(cluster, { apiVersion, kind, plural }, other),
    // By apply, since a POST is held for 2 s after a CRD is Established.
    create: (name, { metadata, ...fields } = {}) =>
      cluster.request(
        "PATCH",
        `${path}/${name}?fieldManager=test`,
        { apiVersion, kind, metadata: { name, ...metadata }, ...fields },
        "application/apply-patch+yaml",
      ),
    patch: (name, patch) => cluster.request("PATCH", `${path}/${name}`, patch),
    delete: (name) => cluster.request("DELETE", `${path}/${name}`),
    list: async () => (await cluster.request("GET", path)).items,
    get: (name) =>
      cluster.request("GET", `${path}/${name}`).catch((error) => {
        if (!(error instanceof ApiError && error.code === 404)) throw error;
      }),
  };
}

/** Waits until the assertions hold. */
export function eventually(assertions) {
  return waitFor(
    async () => {
      await assertions();
      return true;
    },
    { description: String(assertions) },
  );
}

/** Holds up whoever awaits `opened` until `open` is called, and hands them its argument. */
export function gate() {
  const made = {};
  made.opened = new Promise((resolve) => {
    made.open = resolve;
  });
  return made;
}

/** A hook that notes in `names` the name of each object or key that it is called with. */
export function noting(names) {
  return (object) => void names.push((object.metadata ?? object).name);
}

export function count(values, value) {
  return values.filter((each) => each === value).length;
}

/** What a call throws, or else what it returns. */
export function outcome(call) {
  try {
    return call();
  } catch (error) {
    return error;
  }
}

export function ownedBy({ apiVersion, kind, metadata: { name, uid } }, controller = true) {
  return { metadata: { ownerReferences: [{ apiVersion, kind, name, uid, controller }] } };
}
