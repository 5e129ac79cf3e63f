import { listAndWatch } from "../cache/list-watch.js";
import { isObjectNotFound } from "../kube/errors.js";
import type { KubeObject } from "../kube/objects.js";
import { listPages } from "../kube/pages.js";
import { selectName } from "../kube/selectors.js";
import type { Transport } from "../kube/transport.js";

export interface LeaseSpec {
  holderIdentity?: string;
  leaseDurationSeconds?: number;
  acquireTime?: string;
  renewTime?: string;
  leaseTransitions?: number;
}

export interface LeaseObject extends KubeObject {
  spec?: LeaseSpec;
}

/** The server refuses a Lease's time unless it has exactly six fractional digits. */
export function microTime(): string {
  return new Date().toISOString().replace("Z", "000Z");
}

/** The requests on one Lease. */
export class Lease {
  readonly name: string;
  readonly namespace: string;
  readonly #transport: Transport;
  readonly #collection: string;

  constructor(transport: Transport, namespace: string, name: string) {
    this.name = name;
    this.namespace = namespace;
    this.#transport = transport;
    this.#collection = `/apis/coordination.k8s.io/v1/namespaces/${encodeURIComponent(namespace)}/leases`;
  }

  read(signal: AbortSignal): Promise<LeaseObject | undefined> {
    return this.#transport
      .request<LeaseObject>({ path: `${this.#collection}/${this.name}`, signal })
      .catch((error) => (isObjectNotFound(error) ? undefined : Promise.reject(error)));
  }

  /** Changes the Lease that was read, or creates it. A 409 means that another replica wrote first. */
  write(read: LeaseObject | undefined, spec: LeaseSpec, signal: AbortSignal): Promise<LeaseObject> {
    const lease = read ?? {
      apiVersion: "coordination.k8s.io/v1",
      kind: "Lease",
      metadata: { name: this.name },
    };
    const body = { ...lease, spec: { ...read?.spec, ...spec } };
    const target = read
      ? ({ method: "PUT", path: `${this.#collection}/${this.name}` } as const)
      : ({ method: "POST", path: this.#collection } as const);
    return this.#transport.request({ ...target, body, signal });
  }

  /** Tells of each holder that the Lease is seen to have. It only hastens polling, so it fails silently. */
  watch(onHolder: (holder: string | undefined) => void, signal: AbortSignal): Promise<void> {
    const target = { path: this.#collection, query: { fieldSelector: selectName(this.name) } };
    const list = (): Promise<string> =>
      listPages(this.#transport, { ...target, signal }, ({ items }) =>
        onHolder((items?.[0] as LeaseObject | undefined)?.spec?.holderIdentity),
      );
    return listAndWatch<LeaseObject>(
      this.#transport,
      {
        list,
        watch: target,
        onEvent: ({ type, object }) => {
          if (type !== "BOOKMARK") onHolder(type === "DELETED" ? undefined : object.spec?.holderIdentity);
        },
        onFailure() {},
      },
      signal,
    );
  }
}
