import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { boolean, fields, InputError, listOf, text } from "../input/validation.js";
import type { KeyLike } from "../kube/objects.js";
import type { ObjectOf, ResourceRef } from "../kube/resource.js";
import { type ExpectedCondition, waitForCondition } from "./conditions.js";
import type { Connection, Request } from "./connection.js";
import { type ControlPlaneOptions, startControlPlane } from "./control-plane.js";
import { type Crds, installCRDs, readCrds, uninstallCRD } from "./crds.js";
import { asksForExistingCluster, connectToExistingCluster } from "./existing-cluster.js";
import type { Scenario, TryFaultsOptions } from "./faults/options.js";
import type { Host } from "./faults/stage.js";
import { getByResource } from "./get.js";
import { writeKubeconfig } from "./kubeconfig.js";
import { runKubectl } from "./kubectl.js";
import {
  type Identified,
  type Manifest,
  type Manifests,
  readManifests,
  type StoredObject,
} from "./manifests.js";
import { Objects } from "./objects.js";
import { type RunManagerOptions, type RunningManager, runManager } from "./run-manager.js";
import { accountManifests, createAccount, type Rights } from "./service-account.js";
import { checkPlatform, type Folder, temporaryFolder } from "./tether.js";
import { WebhookRegistry } from "./webhooks/registry.js";

export interface ClusterOptions extends ControlPlaneOptions {
  /** Use kubectl's current context and start nothing. Default: the variable USE_EXISTING_CLUSTER. */
  readonly useExistingCluster?: boolean | undefined;
}

/** A cluster, as its administrator. Objects without a namespace go to `default`. */
export interface Cluster {
  /** The path of the administrator's kubeconfig. */
  readonly kubeconfig: string;
  /** The API server's URL. */
  readonly server: string;
  /** Runs kubectl and returns its standard output. */
  kubectl(...args: string[]): Promise<string>;
  /**
   * One call, on a connection that is kept alive. Returns the parsed answer, or throws an `ApiError`.
   * A PATCH is a merge patch unless `contentType` says otherwise.
   */
  request<T = unknown>(method: string, path: string, body?: unknown, contentType?: string): Promise<T>;
  /** Applies objects on the server side, in order, and returns them as they were stored. */
  apply(object: Manifest | Identified): Promise<StoredObject>;
  apply(manifests: Manifests): Promise<StoredObject[]>;
  /** Reads one object. Undefined if it or its kind is absent. */
  get<R extends ResourceRef>(resource: R, key: KeyLike): Promise<ObjectOf<R> | undefined>;
  get(object: Manifests): Promise<StoredObject | undefined>;
  /** Deletes those of the objects that exist, without waiting for their finalizers. */
  delete(manifests: Manifests): Promise<void>;
  /** Applies CRDs, from manifests or `defineCRD`, and waits until they are Established. */
  installCRD(crds: Crds): Promise<void>;
  /** Deletes the CRD of a resource, or the one called `plural.group`, if it exists, and waits until it has gone. */
  uninstallCRD(crd: ResourceRef): Promise<void>;
  /** Waits until one object has a status condition, not of an earlier generation, and returns the object. */
  waitForCondition(object: Manifests, type: string, expected?: ExpectedCondition): Promise<StoredObject>;
  /** Runs a Manager in this process, with its webhooks registered, until it or the cluster is stopped. */
  runManager(options: RunManagerOptions): Promise<RunningManager>;
  /**
   * Plays a scenario many times, with one fault in each play: a crash after each write and each effect, each write's answer
   * lost, and the operator down from each `settled()` to the next. Rejects if a play ends otherwise than a clean one does.
   *
   * @example
   * await cluster.tryFaults({ controllers }, async ({ namespace, settled }) => {
   *   await cluster.apply({ apiVersion: "example.com/v1", kind: "Bucket", metadata: { namespace, name: "a" } });
   *   await settled();
   * });
   */
  tryFaults(options: TryFaultsOptions, scenario: Scenario): Promise<{ plays: number }>;
  /** The path of a kubeconfig for a ServiceAccount that has only these rights, once they are in force. */
  kubeconfigFor(rights: Rights): Promise<string>;
  /** Kills kube-apiserver, awaits `whileDown`, and starts it again with the same address and data. */
  restartApiServer(whileDown?: () => unknown): Promise<void>;
  /** Stops the Managers and the servers, and removes their files. Throws if a running Manager failed. */
  stop(): Promise<void>;
}

const checkOptions = fields({
  apiServerArgs: listOf(text),
  controllerManager: boolean,
  useExistingCluster: boolean,
});
const checkRights = fields({ rules: listOf(() => {}), namespace: text, name: text }, ["rules"]);

/**
 * Starts a real etcd and kube-apiserver on loopback. They end with this process at the latest.
 *
 * @example
 * const cluster = await startCluster();
 * await cluster.installCRD(Greetings);
 * const operator = await cluster.runManager({ controllers: [servers, roles] });
 * await operator.settled();
 * await cluster.stop();
 */
export async function startCluster(options: ClusterOptions = {}): Promise<Cluster> {
  checkOptions(options, "startCluster:");
  checkPlatform("oncrd/testing");
  const existing = options.useExistingCluster ?? asksForExistingCluster(process.env.USE_EXISTING_CLUSTER);
  const folder = temporaryFolder();
  try {
    const connection = existing
      ? await connectToExistingCluster(folder.path)
      : await startControlPlane(folder.path, options);
    return clusterOn(connection, folder, existing, options.controllerManager === true);
  } catch (error) {
    await folder.remove();
    throw error;
  }
}

function clusterOn(
  connection: Connection,
  folder: Folder,
  outlivesUs: boolean,
  collectsGarbage: boolean,
): Cluster {
  const { kubeconfig, restartApiServer } = connection;
  const webhooks = new WebhookRegistry(connection, outlivesUs ? undefined : folder.path);
  const managers = new Set<RunningManager>();
  const accounts: Manifest[] = [];
  const host: Host = { connection, webhooks, collectsGarbage, onChange: undefined };
  let isTryingFaults = false;
  let stopped: Promise<void> | undefined;

  async function changing<T>(what: string, change: Promise<T>): Promise<T> {
    const result = await change;
    await host.onChange?.(what);
    return result;
  }

  const request: Request = <T>(
    method: string,
    path: string,
    body?: unknown,
    contentType?: string,
  ): Promise<T> => {
    const answer = connection.request<T>(method, path, body, contentType);
    return method.toUpperCase() === "GET" ? answer : changing(`${method} ${path.split("?")[0]}`, answer);
  };

  async function apply(manifests: Manifests): Promise<StoredObject | StoredObject[] | undefined> {
    const objects = new Objects(request);
    const given = readManifests(manifests);
    const stored: StoredObject[] = [];
    for (const object of given) stored.push(await objects.apply(object));
    return given[0] === manifests ? stored[0] : stored;
  }

  async function get(what: Manifests | ResourceRef, key?: KeyLike): Promise<StoredObject | undefined> {
    // As a callback of `map` it is given an index.
    if (key === undefined || typeof key === "number")
      return new Objects(request).get(only(what as Manifests));
    return getByResource(connection, what as ResourceRef, key);
  }

  async function remove(manifests: Manifests): Promise<void> {
    const objects = new Objects(request);
    for (const object of readManifests(manifests)) await objects.delete(object);
  }

  async function stop(): Promise<void> {
    const results = await Promise.allSettled([...managers].map((each) => each.stop()));
    try {
      if (outlivesUs) await remove(accounts);
    } finally {
      await webhooks.close();
      await connection.close();
      await folder.remove();
    }
    for (const result of results) if (result.status === "rejected") throw result.reason;
  }

  return {
    kubeconfig,
    server: connection.cluster.server,
    request,
    restartApiServer,
    apply: apply as Cluster["apply"],
    delete: remove,
    get: get as Cluster["get"],
    async installCRD(crds) {
      await installCRDs(request, await readCrds(crds, (crd) => webhooks.manifestOf(crd)));
      await webhooks.redirectConversions();
    },
    uninstallCRD: (crd) => uninstallCRD(request, crd),
    waitForCondition: async (object, type, expected) =>
      waitForCondition(new Objects(request), only(object), type, expected),
    kubectl: (...args) =>
      changing(
        `kubectl ${args[0]}`,
        runKubectl(args, { KUBECONFIG: kubeconfig, KUBECACHEDIR: join(folder.path, "kubectl") }),
      ),
    async runManager(options) {
      // On a cluster of our own, a leader's Lease is that of a test, and would hold up the tests after it.
      const { running } = await runManager(connection, webhooks, { ignoreLeader: !outlivesUs, ...options });
      managers.add(running);
      const stopManager = (): Promise<void> => running.stop().finally(() => managers.delete(running));
      return { ...running, stop: stopManager };
    },
    async tryFaults(options, scenario) {
      if (outlivesUs)
        throw new InputError(
          "tryFaults removes every object that appears during a play, so it refuses an existing cluster. Use startCluster({ useExistingCluster: false }).",
        );
      if (managers.size > 0 || isTryingFaults)
        throw new InputError(
          "tryFaults needs the cluster to itself. Stop the Managers of runManager first, and run one tryFaults at a time.",
        );
      isTryingFaults = true;
      try {
        return await (await import("./faults/try-faults.js")).tryFaults(host, options, scenario);
      } finally {
        isTryingFaults = false;
      }
    },
    async kubeconfigFor(rights) {
      checkRights(rights, "kubeconfigFor:");
      const unique = `oncrd-test-${randomBytes(5).toString("hex")}`;
      const name = rights.name ?? unique;
      accounts.push(...accountManifests(name, rights));
      const token = await createAccount(request, name, rights);
      return writeKubeconfig(join(folder.path, unique), connection.cluster, token, rights.namespace);
    },
    stop: () => (stopped ??= stop()),
  };
}

function only(manifests: Manifests): Manifest {
  const [object, ...others] = readManifests(manifests);
  if (object && others.length === 0) return object;
  throw new InputError(`Expected one object, not ${object ? others.length + 1 : 0}`);
}
