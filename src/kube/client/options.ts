import type { KubeObject } from "../objects.js";
import type { Resource } from "../resource.js";
import type { Served } from "../served.js";
import { type ApiRequest, abortError, type Transport } from "../transport.js";
import type { WarningLog } from "../warnings.js";
import type { ConditionTracker } from "./condition-tracker.js";

/** Why a resource cannot be used. `absent` means that it certainly has no objects. */
export interface Unavailable {
  readonly message: string;
  readonly absent: boolean;
}

export type Found = Served | Unavailable;

/** A resource that the client's user has in its cache, whole or in part. */
export interface CachedKind {
  readonly resource: Resource;
  readonly served: Served | undefined;
  get(id: string): KubeObject | undefined;
  /** Whether an object exists that `get` does not give. */
  leavesOut?(id: string): boolean;
  /** Told of the whole object with which the server has answered a write. */
  offer?(object: KubeObject): void;
}

/** A client's method that returns its options. It is registered, as a program may load two copies of oncrd. */
export const GET_OPTIONS: unique symbol = Symbol.for("oncrd.client.getOptions");

export interface ClientOptions {
  readonly transport: Transport;
  /** Told of the server's warnings, with `fieldManager` as the controller. */
  readonly warnings: WarningLog;
  /** `live` asks the server, whatever is known already. */
  resolve(resource: Resource, signal: AbortSignal, live?: boolean): Found | Promise<Found>;
  /** The resource whose objects are of this kind, if that is known with no request. */
  nameOfKind(group: string, kind: string): string | undefined;
  readonly fieldManager: string;
  /** What a list that names no namespace covers. Empty: the whole cluster. */
  readonly namespaces: readonly string[];
  /** Once it fires, requests are aborted and refused. */
  readonly signal: AbortSignal;
  /** Throws if a request must not be sent now. */
  guard?(method: string): void;
  /** Whether its user is handed objects of this resource that lack all but their metadata. */
  cachesMetadataOf?(name: string): boolean;
  /** They may lag, so they give no more than a first guess. */
  readonly sources?: readonly CachedKind[];
  /** The object that the client's user was handed a copy of. */
  readonly subject?: KubeObject | undefined;
  /** Whether its user is `finalize`. */
  readonly finalizing?: boolean | undefined;
  /** Several clients may share one. */
  readonly conditionTracker: ConditionTracker;
  /** Awaited after each answer, so that callers whose answers come together do not all compute at once. */
  readonly untilResume?: (() => Promise<void>) | undefined;
  /** Told of each request just before it is sent. */
  observe?: ((served: Served, request: ClientRequest) => RequestObserver | undefined) | undefined;
}

/** Throws if the client would refuse a write now. */
export function checkMayWrite({ signal, guard }: ClientOptions): void {
  if (signal.aborted) throw abortError(signal);
  guard?.("POST");
}

export type ClientRequest = Pick<
  ApiRequest,
  "method" | "path" | "query" | "headers" | "body" | "isList" | "isText" | "limitBytes" | "onBody"
>;

export interface RequestObserver {
  /** Called in the place of `send`, by a test that injects faults. `code` gives the server's answer, once there is one. */
  intercept?: (<T>(send: () => Promise<T>, code: () => number | undefined) => Promise<T>) | undefined;
  /** `code` is unset if the server gave no answer. */
  ended(code: number | undefined, failed: boolean): void;
  /** Then, what a write that is no dry run has returned. `gone` says that the object no longer exists. */
  wrote(object: KubeObject, gone: boolean): void;
}
