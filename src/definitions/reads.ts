import type { ListOptions } from "../kube/client/types.js";
import type { DeepReadonly, KeyLike } from "../kube/objects.js";
import type { ObjectOf, ResourceRef } from "../kube/resource.js";

type Scalar = string | number | boolean | bigint;

/** A list on a path stands for each of its items. */
type Item<T> = T extends readonly (infer Each)[] ? Item<Each> : T;

/** What the field at a path such as `spec.server` can be compared with. `never` if there is no such field. */
type ValueAt<T, Path> = unknown extends T
  ? Scalar
  : T extends object
    ? Path extends `${infer Head}.${infer Rest}`
      ? Head extends keyof T
        ? ValueAt<Item<T[Head]>, Rest>
        : never
      : Path extends keyof T
        ? unknown extends T[Path]
          ? Scalar
          : Extract<Item<T[Path]>, Scalar>
        : never
    : never;

/** An error then says what is wrong, where `never` would not. */
type OrMistake<Value> = [Value] extends [never]
  ? { readonly error: "no such path to a single value" }
  : Value;

export interface ReadListOptions<T = unknown, Paths extends string = string> extends ListOptions {
  /** Only objects that have each of these values, as in `{ "spec.server": "main" }`. Not for Secrets and ConfigMaps. */
  readonly fields?: { readonly [Path in Paths]: OrMistake<ValueAt<T, Path>> };
}

export interface NeedOptions<T> {
  /** Whether it is ready, in place of the rules for children. */
  ready?(object: DeepReadonly<T>): boolean | undefined;
}

/**
 * Reads that subscribe: a change of what a `reconcile` or `finalize` has read brings another call. They take the
 * reconciled resource, and those in `reads`, `owns` and `watches`. The objects are shared, and so deeply frozen.
 */
export interface Reads {
  /**
   * The object, or `undefined`. A string is a name in the reconciled object's namespace, or of a cluster-scoped object.
   *
   * @example const defaults = await ctx.get(ConfigMaps, "defaults");
   */
  get<R extends ResourceRef>(
    resource: R,
    key: string | KeyLike,
  ): Promise<DeepReadonly<ObjectOf<R>> | undefined>;
  /**
   * The matching objects, by namespace and name. With no `namespace`, those of every namespace.
   *
   * @example const users = await ctx.list(Databases, { namespace, fields: { "spec.server": name } });
   */
  list<R extends ResourceRef, Paths extends string = never>(
    resource: R,
    options?: ReadListOptions<ObjectOf<R>, Paths>,
  ): Promise<DeepReadonly<ObjectOf<R>>[]>;
  /**
   * In `reconcile`: the object, once it exists and is ready. Until then this throws, and the call has ended as
   * waiting, even if the hook catches the error.
   *
   * @example const server = await ctx.need(Servers, database.spec.server);
   */
  need<R extends ResourceRef>(
    resource: R,
    key: string | KeyLike,
    options?: NeedOptions<ObjectOf<R>>,
  ): Promise<DeepReadonly<ObjectOf<R>>>;
  /**
   * In `reconcile` and `finalize`: the call ends as waiting, which is no failure, and a finalizer stays. The next call
   * comes with a change of the object or of what it has read, or after `requeueAfterMs`.
   *
   * @example if (users.length > 0) return ctx.wait("InUse", `${users.length} databases use it`);
   */
  wait(
    reason: string,
    message?: string,
    options?: { readonly requeueAfterMs?: number | undefined },
  ): undefined;
}
