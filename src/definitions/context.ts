import type { Observable } from "rxjs";
import type { Client, ListOptions, StatusOf } from "../kube/client/types.js";
import type { DeepReadonly, KeyLike, KubeObject, UntypedObject } from "../kube/objects.js";
import type { ObjectOf, ResolvedResource, ResourceRef } from "../kube/resource.js";
import type { Logger } from "../telemetry/logger.js";
import type { Availability } from "./availability.js";
import type { ChildList, ChildrenResult } from "./children.js";
import type { NewCondition } from "./conditions.js";
import type { Reads } from "./reads.js";
import type { Report } from "./report.js";

export interface CacheListOptions extends ListOptions {
  /** Only objects that this one owns. */
  readonly owner?: { readonly metadata: { readonly uid?: string; readonly namespace?: string } };
  /** Only objects that one of the controller's `indexes` files under this value. */
  readonly index?: readonly [name: string, value: string];
}

/**
 * Synchronous reads of declared resources. The objects are shared, and so deeply frozen. A read throws if its
 * kind cannot be read, or if it names a namespace outside `--namespace`.
 */
export interface Cache {
  get<R extends ResourceRef>(resource: R, key: KeyLike): DeepReadonly<ObjectOf<R>> | undefined;
  list<R extends ResourceRef>(resource: R, options?: CacheListOptions): DeepReadonly<ObjectOf<R>>[];
}

/** What a `map` function of `watches` is given. */
export interface MapContext {
  readonly cache: Cache;
  /**
   * Whether a declared resource is installed. Throws `ResourceUnavailableError` while the resource is `unreadable`,
   * so `false` means that it has no objects.
   */
  has(resource: ResourceRef): boolean;
  /** For going on without a kind that cannot be read. Every object is reconciled when the answer changes. */
  availability(resource: ResourceRef): Availability;
  readonly log: Logger;
}

export interface EventOptions {
  /** Default: `Normal`. */
  readonly type?: "Normal" | "Warning";
  readonly reason: string;
  readonly message: string;
}

/**
 * What `ctx.setStatus` takes: any of the status's fields, each of them whole. `null` removes one.
 * Untyped it is `object`, and no Record, so that every `Controller<T>` is a subtype of `Controller`.
 */
export type StatusFields<Status> = string extends keyof Status
  ? object
  : {
      readonly [K in keyof Status]?: K extends "conditions"
        ? readonly ConditionIn<NonNullable<Status[K]>>[]
        : DeepReadonly<Status[K]> | null;
    };

/** A kind's conditions may have fields of their own. */
type ConditionIn<List> = NewCondition &
  (List extends readonly (infer C)[] ? DeepReadonly<Omit<C, keyof NewCondition>> : unknown);

interface Lifetime {
  /** Fires when asked to stop: wrap up. Its `reason` is the status reason, such as `CRDDeleted`. */
  readonly stopping: AbortSignal;
  /** Fires when time is up. `client` refuses from then on. */
  readonly signal: AbortSignal;
}

/** What a controller's hooks are given. */
export interface Context<T = KubeObject, State = unknown> extends MapContext, Reads, Lifetime {
  readonly client: Client;
  /** The reconciled resource, as the cluster serves it. */
  readonly resource: ResolvedResource<T>;
  /** Reconciles an object, for example on an event from outside the cluster. */
  enqueue(key: KeyLike): void;
  /**
   * In `reconcile` and `finalize`: sets these fields of the object's status, and no others. `conditions`
   * are merged by `type`, and get their time and `observedGeneration`. Writes only if something would change.
   *
   * @example await ctx.setStatus({ phase: "Provisioning" });
   */
  setStatus(fields: StatusFields<StatusOf<T>>): Promise<void>;
  /**
   * In `reconcile`, at most once: makes the object's children match the list. What an earlier call made and this
   * one does not list is deleted. If a child fails, this still resolves, and the reconcile fails when it returns.
   *
   * @example const { ready } = await ctx.children([{ resource: ConfigMaps, object: { metadata: { name }, data } }]);
   */
  children<Resources>(list: ChildList<Resources>): Promise<ChildrenResult>;
  /**
   * Runs an action outside the cluster, and returns its result. The action does not start once `client` would refuse
   * a write. `oncrd explain` and the traces show it by its name, `oncrd diff` lists it and does not run it, and
   * `tryFaults` crashes the operator after it.
   *
   * @example if (!(await pg.has(name))) await ctx.effect("create the database", () => pg.create(name));
   */
  effect<Result>(name: string, action: () => Result): Promise<Awaited<Result>>;
  /**
   * The time in milliseconds, as `Date.now()` gives it. A test moves it with `operator.advance`.
   *
   * @example const leftMs = Date.parse(expiresAt) - ctx.now();
   */
  now(): number;
  /** What `onStart` returned. */
  readonly state: State;
  /**
   * Records a Kubernetes Event; repeats are counted on one. Never rejects, so it need not be awaited.
   *
   * @example void ctx.event(object, { type: "Warning", reason: "QuotaLow", message: "90% of the quota is used" });
   */
  event(object: DeepReadonly<KubeObject>, event: EventOptions): Promise<void>;
  /** The namespaces that `--namespace` confines the cache to. Empty: the whole cluster. */
  readonly namespaces: readonly string[];
  /** The member cluster's name, or `host`. */
  readonly cluster: string;
  /** The host cluster's client. */
  readonly host: Client;
}

/** What a `when` condition is given. */
export interface ConditionContext {
  /** Emits an object and each change of it; `undefined` while it, or its whole kind, is absent. */
  observe<R extends ResourceRef>(
    resource: R,
    key: KeyLike,
  ): Observable<DeepReadonly<ObjectOf<R>> | undefined>;
}

/** A kind in one version, as a manifest names it, or in whichever version its group serves. */
export type KindRef =
  { readonly apiVersion: string; readonly kind: string } | { readonly group: string; readonly kind: string };

/** What a task is given. */
export interface TaskContext extends Lifetime {
  readonly client: Client;
  readonly log: Logger;
  /** The operator's own namespace: the pod's, or the kubeconfig context's. */
  readonly namespace: string;
  /**
   * Emits the resource of a kind, or `undefined` while it is definitely not served; nothing while that
   * is unknown. Emits again when its CRD is re-created or begins to terminate.
   */
  served(kind: KindRef): Observable<ResolvedResource<UntypedObject> | undefined>;
  /** Shows a row of the task's own in the status. `undefined` removes it. Other machines get no `message`. */
  report(instance: string, report: Report | undefined): void;
}
