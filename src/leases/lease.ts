import type { V1Lease } from "@kubernetes/client-node";
import { childOf, release } from "../async/signals.js";
import { after } from "../async/time.js";
import { listAndWatch } from "../cache/list-watch.js";
import { hasCode, isObjectNotFound } from "../kube/errors.js";
import { listPages } from "../kube/pages.js";
import type { Wire } from "../kube/resource.js";
import { selectName } from "../kube/selectors.js";
import type { ApiRequest, Transport } from "../kube/transport.js";
import type { LeaseFailure } from "../supervisor/allocator.js";
import { messageOf } from "../telemetry/logger.js";

export type LeaseObject = Wire<V1Lease>;
export type LeaseSpec = NonNullable<LeaseObject["spec"]>;

/** This replica's settings for all of its Leases. */
export interface Timing {
  readonly leaseDurationMs: number;
  readonly renewDeadlineMs: number;
  readonly retryPeriodMs: number;
}

/** One that is `undefined` is removed. */
export type Annotations = Readonly<Record<string, string | undefined>>;

/** What a write sets. The rest of the Lease is kept, and so is all but these of its labels and annotations. */
export interface LeaseChange {
  readonly spec: LeaseSpec;
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Annotations | undefined;
}

/** What a leader says of itself with each write. */
export type LeaseMarks = Pick<LeaseChange, "labels" | "annotations">;

/** To whom a write gives the leader's Lease. */
export interface Tenancy extends Pick<LeaseChange, "annotations"> {
  /** Empty if it is released. */
  readonly holder: string;
  readonly durationMs: number;
}

/** As in client-go, a Lease that is released lasts for a second. */
export const RELEASED: Tenancy = { holder: "", durationMs: 1000 };

/** The server refuses a Lease's time unless it has exactly six fractional digits. */
export function microTime(): string {
  return new Date().toISOString().replace("Z", "000Z");
}

/** `verbs` are those that the requests on `subject` need. */
export function failureOf(error: unknown, subject: string, verbs: string): LeaseFailure {
  const what = `cannot use ${subject}`;
  return hasCode(error, 403)
    ? { reason: "Forbidden", message: `${what} (403). Grant ${verbs} on leases, or run "oncrd rbac"` }
    : { message: `${what}: ${messageOf(error)}` };
}

/** Of one namespace's Leases, or of all. */
export function leasesPath(namespace: string | undefined): string {
  const scope = namespace === undefined ? "" : `/namespaces/${encodeURIComponent(namespace)}`;
  return `/apis/coordination.k8s.io/v1${scope}/leases`;
}

/** The requests on one Lease, and on those beside it. */
export class Lease {
  readonly name: string;
  readonly namespace: string;
  readonly #transport: Transport;
  readonly #collection: string;
  readonly #path: string;

  constructor(transport: Transport, namespace: string, name: string) {
    this.name = name;
    this.namespace = namespace;
    this.#transport = transport;
    this.#collection = leasesPath(namespace);
    this.#path = `${this.#collection}/${name}`;
  }

  /** Another Lease of the same namespace. */
  beside(name: string): Lease {
    return new Lease(this.#transport, this.namespace, name);
  }

  /** The same Lease, with a limit on the time of each request. A watch has none. */
  withTimeout(ms: number): Lease {
    const transport = this.#transport;
    const request = async <T>(given: ApiRequest): Promise<T> => {
      const limit = childOf(given.signal);
      const cancel = after(ms, () => limit.abort("no answer in time"));
      try {
        return await transport.request<T>({ ...given, signal: limit.signal });
      } finally {
        cancel();
        release(limit);
      }
    };
    return new Lease({ request, watch: (...call) => transport.watch(...call) }, this.namespace, this.name);
  }

  read(signal: AbortSignal): Promise<LeaseObject | undefined> {
    return this.#transport
      .request<LeaseObject>({ path: this.#path, signal })
      .catch((error) => (isObjectNotFound(error) ? undefined : Promise.reject(error)));
  }

  /**
   * Changes the Lease that was read, or creates it. Resolves with nothing if another has written first.
   * Creating it by PUT takes the right to update it too, so none is made that could not be renewed.
   */
  async write(
    read: LeaseObject | undefined,
    { spec, labels, annotations }: LeaseChange,
    signal: AbortSignal,
    createBy: "POST" | "PUT" = "POST",
  ): Promise<LeaseObject | undefined> {
    const metadata = {
      name: this.name,
      ...read?.metadata,
      ...(labels && { labels: { ...read?.metadata.labels, ...labels } }),
      ...(annotations && { annotations: { ...read?.metadata.annotations, ...annotations } }),
    };
    const body = {
      apiVersion: "coordination.k8s.io/v1",
      kind: "Lease",
      metadata,
      spec: { ...read?.spec, ...spec },
    };
    const method = read ? "PUT" : createBy;
    const path = method === "PUT" ? this.#path : this.#collection;
    try {
      return await this.#transport.request({ method, path, body, signal });
    } catch (error) {
      if (hasCode(error, 409) || (read && hasCode(error, 404))) return undefined;
      throw error;
    }
  }

  /** Deletes the Lease if it is still as it was read, and resolves with whether this call did. */
  async delete(read: LeaseObject | undefined, signal: AbortSignal): Promise<boolean> {
    const body = read && { preconditions: { resourceVersion: read.metadata.resourceVersion } };
    try {
      await this.#transport.request({ method: "DELETE", path: this.#path, body, signal });
      return true;
    } catch (error) {
      if (hasCode(error, 404, 409)) return false;
      throw error;
    }
  }

  /** A consistent list of the namespace's Leases with this label. */
  async list(labelSelector: string, signal: AbortSignal): Promise<LeaseObject[]> {
    const leases: LeaseObject[] = [];
    const request = { path: this.#collection, query: { labelSelector }, signal };
    await listPages(this.#transport, request, ({ items }) => leases.push(...(items ?? [])));
    return leases;
  }

  /**
   * Tells of each state that the Lease, or any with the label, is seen in: `undefined` if there is none.
   * It only hastens polling, so it fails silently.
   */
  watch(
    onSeen: (lease: LeaseObject | undefined) => void,
    signal: AbortSignal,
    labelSelector?: string,
  ): Promise<void> {
    const query = labelSelector ? { labelSelector } : { fieldSelector: selectName(this.name) };
    const target = { path: this.#collection, query };
    const list = (): Promise<string> =>
      listPages(this.#transport, { ...target, signal }, ({ items }) => {
        for (const lease of items?.length ? items : [undefined]) onSeen(lease);
      });
    return listAndWatch<LeaseObject>(
      this.#transport,
      {
        list,
        watch: target,
        onEvent: ({ type, object }) => {
          if (type !== "BOOKMARK") onSeen(type === "DELETED" ? undefined : object);
        },
        onFailure() {},
      },
      signal,
    );
  }
}
