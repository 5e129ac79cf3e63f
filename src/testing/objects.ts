import type { V1APIResource, V1APIResourceList } from "@kubernetes/client-node";
import { hasCode } from "../kube/errors.js";
import type { Request } from "./connection.js";
import type { Manifest, StoredObject } from "./manifests.js";
import { waitFor } from "./wait-for.js";

/** How long a kind may take to reach discovery after its CRD was applied. */
const DISCOVERY_TIMEOUT_MS = 5_000;
export const FIELD_MANAGER = "oncrd-testing";

/** Finds objects by their kind. It remembers discovery, so each operation takes a new one: CRDs change. */
export class Objects {
  readonly #request: Request;
  readonly #kinds = new Map<string, V1APIResource>();

  constructor(request: Request) {
    this.#request = request;
  }

  async get(object: Manifest): Promise<StoredObject | undefined> {
    const path = await this.pathOf(object);
    return path ? this.#request<StoredObject>("GET", path).catch(absent) : undefined;
  }

  async apply(object: Manifest, { dryRun = false } = {}): Promise<StoredObject> {
    const path =
      (await this.pathOf(object)) ??
      (await waitFor(() => this.pathOf(object), { timeoutMs: DISCOVERY_TIMEOUT_MS }).catch(() => {
        throw new Error(
          `The cluster serves no ${object.kind} in ${object.apiVersion}. Install its CRD first.`,
        );
      }));
    // The server refuses managedFields, which an object that was read back carries.
    const body = { ...object, metadata: { ...object.metadata, managedFields: undefined } };
    const query = `fieldManager=${FIELD_MANAGER}&force=true${dryRun ? "&dryRun=All" : ""}`;
    return this.#request("PATCH", `${path}?${query}`, body, "application/apply-patch+yaml");
  }

  async delete(object: Manifest): Promise<void> {
    const path = await this.pathOf(object);
    // Any other policy adds a finalizer that only the garbage collector removes.
    if (path) await this.#request("DELETE", path, { propagationPolicy: "Background" }).catch(absent);
  }

  /** Undefined if the cluster does not serve the kind. */
  async pathOf({ apiVersion, kind, metadata }: Manifest): Promise<string | undefined> {
    const root = apiVersion.includes("/") ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
    const key = `${root} ${kind}`;
    let resource = this.#kinds.get(key);
    if (!resource) {
      const list = await this.#request<Partial<V1APIResourceList>>("GET", root).catch(absent);
      resource = list?.resources?.find((each) => each.kind === kind && !each.name.includes("/"));
      if (!resource) return undefined;
      this.#kinds.set(key, resource);
    }
    const scope = resource.namespaced
      ? `/namespaces/${encodeURIComponent(metadata.namespace || "default")}`
      : "";
    return `${root}${scope}/${resource.name}/${encodeURIComponent(metadata.name)}`;
  }
}

export function absent(error: unknown): undefined {
  if (hasCode(error, 404)) return undefined;
  throw error;
}
