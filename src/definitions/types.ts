import type { ObservableInput } from "rxjs";
import type { DeepReadonly, Key, KeyLike, KubeObject, UntypedObject } from "../kube/objects.js";
import type { ObjectOf, ResourceOptions, ResourceRef } from "../kube/resource.js";
import type { Labels } from "../kube/selectors.js";
import type { ConditionContext, Context, MapContext, TaskContext } from "./context.js";

/** The first of these resources that is served. */
export interface AnyOf {
  readonly anyOf: readonly ResourceRef[];
}

/** An instance of the controller, with its own workers, for every matching CRD. */
export interface Each {
  readonly each: ResourceOptions & {
    /** A group, or `*.example.com` for every group below that one. */
    readonly group?: string;
    /** Labels of the CRD itself. */
    readonly labels?: Labels;
  };
}

/** One requirement or, as an array, all of several. */
export type Requirements = ResourceRef | AnyOf | readonly (ResourceRef | AnyOf)[];

export type Condition = (context: ConditionContext) => ObservableInput<boolean>;

export interface PolicyRule {
  readonly apiGroups?: readonly string[];
  readonly resources?: readonly string[];
  readonly resourceNames?: readonly string[];
  readonly nonResourceURLs?: readonly string[];
  readonly verbs: readonly string[];
}

/** Nothing, or when to be called again. */
export type Result = void | undefined | { readonly requeueAfterMs?: number | undefined };

export type Awaitable<T> = T | PromiseLike<T>;

/** Declared as a method so that a controller of any object type is a `Controller`. */
type IndexFunction<T> = { index(object: DeepReadonly<T>): readonly string[] }["index"];

export interface Watch<R = ResourceRef> {
  readonly resource: R;
  /** The keys to reconcile; called for the old and the new object. Without it the resource is only cached. */
  map?(object: DeepReadonly<ObjectOf<R>>, context: MapContext): readonly KeyLike[];
}

/** The part of a controller's definition that depends on the type of its objects. */
export interface ControllerBehaviour<T, State> {
  /** A unique DNS label. It is also the field manager of the controller's writes. */
  readonly name: string;
  /** Resources whose changes reconcile their controlling owner. */
  readonly owns?: readonly ResourceRef[];
  /** Further resources that its hooks read with `ctx.get`, `ctx.list` and `ctx.need`. A CRD among them may be absent. */
  readonly reads?: readonly ResourceRef[];
  /** The type of a condition that oncrd keeps on each object, usually `Ready`. It says how the last call ended. */
  readonly condition?: string;
  /** Look-ups for `cache.list(resource, { index })` on the reconciled resource. */
  readonly indexes?: Readonly<Record<string, IndexFunction<T>>>;
  /** Any further condition for running. */
  readonly when?: Condition;
  /** Whether an update is reconciled. A deletion is never filtered. */
  filter?(previous: DeepReadonly<T>, current: DeepReadonly<T>): boolean;
  /**
   * The most calls at once, stuck ones included. Without it there is one worker, and up to 10 stuck calls give it up
   * and run on beside it.
   */
  readonly concurrency?: number;
  /** A limit on one reconcile, after which its `ctx.signal` fires and it is retried. */
  readonly timeoutMs?: number;
  readonly rateLimit?: { readonly perSecond: number; readonly burst?: number };
  /** Given its own copy of the object. A throw retries with backoff; a `TerminalError` does not. */
  reconcile(object: T, context: Context<T, NoInfer<State>>): Awaitable<Result>;
  /** Added before the first reconcile, and removed when `finalize` returns nothing. */
  readonly finalizer?: string;
  /** The object is being deleted or, with `finalizeOnLeave`, has left the selector. */
  finalize?(object: T, context: Context<T, NoInfer<State>>): Awaitable<Result>;
  /**
   * Whether a living object that leaves the selector is finalized. Default: false, and no object outside the selector
   * is touched. With `true`, a mistyped label, or a second operator with another selector, runs `finalize`.
   */
  readonly finalizeOnLeave?: boolean;
  /** The object has gone or left the selector. A crash loses these calls; finalizers survive one. */
  deleted?(key: Key, context: Context<T, NoInfer<State>>): Awaitable<unknown>;
  /** A `reconcile` or `finalize` has thrown or timed out. It has a working client, and does not change the retry. */
  onError?(object: T, error: unknown, context: Context<T, NoInfer<State>>): Awaitable<unknown>;
  /** Called before the first reconcile. Write it above the other hooks, and `ctx.state` is inferred. */
  onStart?(context: Context<T, unknown>): Awaitable<State>;
  /** Called after the last reconcile, once for each `onStart` that resolved. */
  onStop?(context: Context<T, NoInfer<State>>): Awaitable<unknown>;
  /** Rights for what it touches beyond its declared resources. */
  readonly rbac?: readonly PolicyRule[];
  /** `members`: one instance in every member cluster. Default: `host`. */
  readonly clusters?: "host" | "members";
  /** With leader election, its objects are divided among all replicas: each by itself, or by namespace. */
  readonly sharded?: boolean | { readonly by: "namespace" };
}

/** Made by `defineController`. */
export interface Controller<T = KubeObject, State = unknown> extends ControllerBehaviour<T, State> {
  readonly kind: "controller";
  readonly requiresCRD?: Requirements | Each;
  readonly for?: ResourceRef;
  readonly watches?: readonly Watch[];
}

type RequiredObject<R> = R extends readonly [infer First, ...unknown[]]
  ? RequiredObject<First>
  : R extends readonly (infer Any)[]
    ? RequiredObject<Any>
    : R extends AnyOf
      ? ObjectOf<R["anyOf"][number]>
      : R extends Each
        ? R["each"] extends { metadataOnly: true }
          ? KubeObject
          : UntypedObject
        : ObjectOf<R>;

/** The type of the objects that a controller reconciles. */
export type Reconciled<Requires, For> = [For] extends [never] ? RequiredObject<Requires> : ObjectOf<For>;

/** What `defineController` takes. */
export type ControllerDefinition<Requires, For, Watched extends readonly ResourceRef[], State> = {
  /** What it cannot run without. Absent: always on. */
  readonly requiresCRD?: Requires;
  /** The resource that it reconciles. Default: the first of `requiresCRD`, or the match of `each`. */
  readonly for?: For;
  /** Further resources to cache and, with `map`, to react to. */
  readonly watches?: { readonly [I in keyof Watched]: Watch<Watched[I]> };
} & ControllerBehaviour<Reconciled<Requires, For>, State> &
  ({ readonly requiresCRD: string | object } | { readonly for: string | object });

export interface GroupDefinition {
  readonly name: string;
  readonly requiresCRD?: Requirements;
  readonly when?: Condition;
  /** They run only while all of them can. */
  readonly controllers: readonly Controller[];
}

/** Made by `defineGroup`. */
export interface Group extends GroupDefinition {
  readonly kind: "group";
}

export interface TaskDefinition {
  readonly name: string;
  /** `always`: in every replica. Default: `leader`. */
  readonly stage?: "always" | "leader";
  readonly rbac?: readonly PolicyRule[];
  /** Should return once `ctx.stopping` fires. If it throws, it is run again after a backoff. */
  run(context: TaskContext): Awaitable<unknown>;
}

/** Made by `defineTask`. */
export interface Task extends TaskDefinition {
  readonly kind: "task";
}
