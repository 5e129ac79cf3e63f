import { childOf } from "../../async/signals.js";
import { Discovery } from "../../catalog/discovery/discovery.js";
import { hasCode } from "../../kube/errors.js";
import type { KubeObject } from "../../kube/objects.js";
import { listPages } from "../../kube/pages.js";
import { splitName } from "../../kube/resource.js";
import type { Connection } from "../connection.js";
import { uninstallCRD } from "../crds.js";
import type { Manifest } from "../manifests.js";
import { absent, Objects } from "../objects.js";

/** Events are no part of an outcome, and the API server keeps the others by itself. */
export const NOT_COMPARED: ReadonlySet<string> = new Set([
  "events",
  "events.events.k8s.io",
  "componentstatuses",
  "apiservices.apiregistration.k8s.io",
  "ipaddresses.networking.k8s.io",
]);

/** The API server renews its own Lease there. */
const SYSTEM_NAMESPACE = "kube-system";

interface Listed {
  readonly kind: string;
  readonly apiVersion: string;
  readonly path: string;
}

/** Tells which objects the plays have made or changed, and removes those that they have made. */
export class Inventory {
  readonly #connection: Connection;
  readonly #signal = childOf().signal;
  #discovery = new Discovery();
  readonly #resources = new Map<string, Listed>();
  /** The version of each object that was there before the plays, by its UID. */
  readonly #before = new Map<string | undefined, string | undefined>();
  /** The resources that plays have written. To list only those keeps a play quick. */
  readonly #written = new Set<string>();

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** To be called once, before the plays. */
  async open(): Promise<void> {
    await this.#discover();
    for (const name of this.#resources.keys())
      for (const { metadata } of await this.#list(name))
        this.#before.set(metadata.uid, metadata.resourceVersion);
  }

  kindOf(resource: string): string | undefined {
    return this.#resources.get(resource)?.kind;
  }

  noteWritten(resource: string): void {
    this.#written.add(resource);
  }

  /** Looks through every resource, and so finds what anyone has written by any means. */
  async search(): Promise<void> {
    await this.#discover();
    const unknown = [...this.#resources.keys()].filter((name) => !this.#written.has(name));
    await Promise.all(
      unknown.map(async (name) => {
        if ((await this.#list(name)).some((object) => this.#isWritten(object))) this.#written.add(name);
      }),
    );
  }

  /** The objects that plays have made or changed. */
  async read(): Promise<KubeObject[]> {
    const lists = await Promise.all([...this.#written].map((name) => this.#list(name)));
    return lists.flat().filter((object) => this.#isWritten(object));
  }

  /** Whether the garbage collector or the namespace controller has yet to finish with any of these. */
  awaitCollection(objects: readonly KubeObject[]): boolean {
    const uids = new Set(objects.map(({ metadata }) => metadata.uid));
    const isGone = ({ uid }: { uid: string }): boolean => !uids.has(uid) && !this.#before.has(uid);
    return objects.some(({ kind, metadata: { deletionTimestamp, finalizers = [], ownerReferences = [] } }) =>
      deletionTimestamp
        ? kind === "Namespace" || finalizers.includes("foregroundDeletion") || finalizers.includes("orphan")
        : ownerReferences.some(isGone),
    );
  }

  /** Removes all that plays have made, finalizers or not. What holds other objects goes last. */
  async clear(): Promise<void> {
    const made = (await this.read()).filter(({ metadata }) => !this.#before.has(metadata.uid));
    const holds = ({ kind }: KubeObject): boolean =>
      kind === "Namespace" || kind === "CustomResourceDefinition";
    const objects = new Objects(this.#connection.request);
    for (const batch of [made.filter((object) => !holds(object)), made.filter(holds)])
      await Promise.all(batch.map((object) => this.#remove(object, objects)));
  }

  async #remove(object: KubeObject, objects: Objects): Promise<void> {
    const { request } = this.#connection;
    const { name, finalizers } = object.metadata;
    if (object.kind === "CustomResourceDefinition") return uninstallCRD(request, name);
    const path = await objects.pathOf(object as Manifest);
    if (!path) return;
    await request("DELETE", path, { propagationPolicy: "Background", gracePeriodSeconds: 0 }).catch(absent);
    if (finalizers) await request("PATCH", path, { metadata: { finalizers: null } }).catch(absent);
    if (object.kind === "Namespace")
      await request("PUT", `${path}/finalize`, { metadata: { name }, spec: {} }).catch(absent);
  }

  #isWritten({ metadata: { uid, resourceVersion, namespace } }: KubeObject): boolean {
    if (!this.#before.has(uid)) return true;
    return namespace !== SYSTEM_NAMESPACE && this.#before.get(uid) !== resourceVersion;
  }

  async #discover(): Promise<void> {
    const { transport } = this.#connection;
    this.#discovery = await this.#discovery.refreshed({
      transport,
      signal: this.#signal,
      isWanted: () => true,
    });
    for (const [name, { kind, versions }] of this.#discovery.entries) {
      const { plural, group } = splitName(name);
      const apiVersion = [group, versions[0]?.name].filter(Boolean).join("/");
      if (!NOT_COMPARED.has(name))
        this.#resources.set(name, {
          kind,
          apiVersion,
          path: `/${group ? "apis" : "api"}/${apiVersion}/${plural}`,
        });
    }
  }

  async #list(name: string): Promise<KubeObject[]> {
    const resource = this.#resources.get(name);
    if (!resource) return [];
    const { kind, apiVersion, path } = resource;
    const objects: KubeObject[] = [];
    try {
      await listPages(this.#connection.transport, { path, signal: this.#signal }, ({ items }) => {
        for (const object of items ?? []) objects.push({ ...object, apiVersion, kind });
      });
    } catch (error) {
      // Its CRD is not installed at this point of the play, or it can only be posted, as a TokenReview.
      if (!hasCode(error, 404) && !hasCode(error, 405)) throw error;
    }
    return objects;
  }
}
