import type { KubeObject } from "../objects.js";
import type { Resource } from "../resource.js";
import type { Served } from "../served.js";
import type { Transport } from "../transport.js";

/** Why a resource cannot be used. `absent` means that it certainly has no objects. */
export interface Unavailable {
  readonly message: string;
  readonly absent: boolean;
}

export interface ClientOptions {
  readonly transport: Transport;
  /** `live` asks the server, whatever is known already. */
  resolve(resource: Resource, signal: AbortSignal, live?: boolean): Promise<Served | Unavailable>;
  readonly fieldManager: string;
  /** What a list that names no namespace covers. Empty: the whole cluster. */
  readonly namespaces: readonly string[];
  /** Once it fires, requests are aborted and refused. */
  readonly signal: AbortSignal;
  /** Throws if a request must not be sent now. */
  guard?(method: string): void;
  /** Whether its user is handed objects of this resource that lack all but their metadata. */
  cachesMetadataOf?(name: string): boolean;
  /**
   * Told what each write returned, but for a dry run. `gone` says that the object no longer exists.
   * `sent` is the request's body, or `undefined` for a delete.
   */
  onWrite?(served: Served, object: KubeObject, gone: boolean, sent: unknown): void;
}
