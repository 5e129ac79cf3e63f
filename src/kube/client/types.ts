import type { DeepReadonly, Key, KeyLike, KubeObject, ObjectMeta, UntypedObject } from "../objects.js";
import type { ObjectOf, ResourceRef, Wire } from "../resource.js";
import type { Labels } from "../selectors.js";

/** Some of an object's fields, at any depth. */
export type DeepPartial<T> = T extends object ? { readonly [K in keyof T]?: DeepPartial<T[K]> } : T;

/** A JSON merge patch: `null` removes a field, and an array is replaced whole. */
export type MergePatch<T> = T extends readonly unknown[]
  ? DeepReadonly<T>
  : T extends object
    ? { readonly [K in keyof T]?: MergePatch<T[K]> | null }
    : T;

/** An object to create. It may have a `generateName` in place of a name. */
export type NewObject<T> = Unnamed<T> & { readonly metadata: DeepReadonly<Partial<ObjectMeta>> };

export type StatusOf<T> = "status" extends keyof T
  ? unknown extends T["status"]
    ? Record<string, unknown>
    : NonNullable<T["status"]>
  : Record<string, unknown>;

export interface ListOptions {
  readonly namespace?: string | undefined;
  readonly labels?: Labels | undefined;
}

export interface WriteOptions {
  /** The server checks the write and answers as it would, but stores nothing. Default: false. */
  readonly dryRun?: boolean;
}

export interface DeleteOptions extends WriteOptions {
  /** Fail with 409 unless the object still has the key's `resourceVersion`. Default: false. */
  readonly ifUnchanged?: boolean;
  /** Whether what it owns goes after it, goes before it, or stays. Default: `"Background"`. */
  readonly propagation?: "Background" | "Foreground" | "Orphan";
  /** How long a Pod has to stop, in place of its own setting. */
  readonly gracePeriodSeconds?: number;
}

export interface SubresourceOptions extends WriteOptions {
  /** Default: `POST` for `eviction`, `token` and `binding`. Otherwise `PATCH` with a body, and `GET` without. */
  readonly method?: "GET" | "POST" | "PUT" | "PATCH";
  /** The key's name and UID are filled in. With `PATCH`, an object is a merge patch and an array a JSON Patch. */
  readonly body?: object;
  /** Such as `{ container: "web", tailLines: 100 }` for `log`. */
  readonly query?: Readonly<Record<string, string | number | boolean | undefined>>;
}

export interface JsonPatchOperation {
  readonly op: "add" | "remove" | "replace" | "move" | "copy" | "test";
  readonly path: string;
  readonly from?: string;
  readonly value?: unknown;
}

export interface ApplyOptions extends WriteOptions {
  /** Becomes the controlling owner, and gives the default namespace. Another owner's object is refused. */
  readonly owner?: DeepReadonly<KubeObject>;
  /** With `owner`: whether to take an existing object that has no controlling owner. Default: false. */
  readonly adopt?: boolean;
  /** Take over fields that another manager owns. Default: true. */
  readonly force?: boolean;
}

/** An object whose name and namespace are filled in, so that it may lack `metadata`. */
type Unnamed<T> = DeepReadonly<{ [K in keyof T as Exclude<K, "metadata">]: T[K] }> & {
  readonly metadata?: DeepReadonly<Partial<ObjectMeta>>;
};

/**
 * The client's writes, for the one object of a `client.conditionally`. Each takes effect only if
 * that object is still as it was decided on, or as the write before it has left it.
 */
export interface ConditionalWriter<T> {
  create(object: Unnamed<T>, options?: WriteOptions): Promise<T>;
  update(object: Unnamed<T>, options?: WriteOptions): Promise<T>;
  apply(object: DeepPartial<T>, options?: ApplyOptions): Promise<T>;
  patch(patch: MergePatch<T>, options?: WriteOptions): Promise<T>;
  delete(options?: Omit<DeleteOptions, "ifUnchanged">): Promise<void>;
}

/**
 * Live calls to the API server, on undeclared resources too. A refusal is an `ApiError`. A resource
 * that is not available throws `ResourceUnavailableError`: it never reads as empty or missing.
 */
export interface Client {
  /** `undefined` only if the object is absent. */
  get<R extends ResourceRef>(resource: R, key: KeyLike): Promise<ObjectOf<R> | undefined>;
  /** Every page. */
  list<R extends ResourceRef>(resource: R, options?: ListOptions): Promise<ObjectOf<R>[]>;
  create<R extends ResourceRef>(
    resource: R,
    object: NewObject<ObjectOf<R>>,
    options?: WriteOptions,
  ): Promise<ObjectOf<R>>;
  update<R extends ResourceRef>(
    resource: R,
    object: DeepReadonly<ObjectOf<R>>,
    options?: WriteOptions,
  ): Promise<ObjectOf<R>>;
  /** Server-side apply, with the controller's name as field manager. */
  apply<R extends ResourceRef>(
    resource: R,
    object: DeepPartial<ObjectOf<R>> & { readonly metadata: { readonly name: string } },
    options?: ApplyOptions,
  ): Promise<ObjectOf<R>>;
  /** A JSON merge patch. */
  patch<R extends ResourceRef>(
    resource: R,
    key: KeyLike,
    patch: MergePatch<ObjectOf<R>>,
    options?: WriteOptions,
  ): Promise<ObjectOf<R>>;
  /** A JSON Patch, which can edit one item of a list. All of its operations take effect, or none. */
  jsonPatch<R extends ResourceRef>(
    resource: R,
    key: KeyLike,
    operations: readonly JsonPatchOperation[],
    options?: WriteOptions,
  ): Promise<ObjectOf<R>>;
  /** A JSON merge patch of `status`. Works without a status subresource. */
  patchStatus<R extends ResourceRef>(
    resource: R,
    key: KeyLike,
    status: MergePatch<StatusOf<ObjectOf<R>>>,
    options?: WriteOptions,
  ): Promise<ObjectOf<R>>;
  /** Server-side apply of `status`, as the field manager `NAME-status`. Works without a status subresource. */
  applyStatus<R extends ResourceRef>(
    resource: R,
    key: KeyLike,
    status: DeepPartial<StatusOf<ObjectOf<R>>>,
    options?: WriteOptions,
  ): Promise<ObjectOf<R>>;
  /** Succeeds if the object or its whole kind is gone. */
  delete(resource: ResourceRef, key: KeyLike, options?: DeleteOptions): Promise<void>;
  /**
   * For a write that depends on what an object holds, or on its absence. If another writer comes first,
   * the object is read again and `decide` is called again, up to 10 times in all. Resolves with its result.
   *
   * If `key` is an object, the first call gets that object and nothing is read. `current` is `undefined` if
   * the object is absent, is outside the resource's selector, or has another UID than `key`.
   *
   * @example
   * await client.conditionally(ConfigMaps, configMap, async (current, write) => {
   *   if (current?.data?.state === "done") await write.delete();
   * });
   */
  conditionally<R extends ResourceRef, Result>(
    resource: R,
    key: DeepReadonly<ObjectOf<R>> | (Key & { readonly metadata?: never }),
    decide: (
      current: DeepReadonly<ObjectOf<R>> | undefined,
      write: ConditionalWriter<ObjectOf<R>>,
    ) => Result | Promise<Result>,
  ): Promise<Result>;
  /** A Pod's log so far. */
  subresource(
    resource: ResourceRef,
    key: KeyLike,
    name: "log",
    options?: SubresourceOptions,
  ): Promise<string>;
  /** A call on `scale`, `eviction`, `token` or another subresource. `T` is the type of its answer. */
  subresource<T extends object = UntypedObject>(
    resource: ResourceRef,
    key: KeyLike,
    name: string,
    options?: SubresourceOptions,
  ): Promise<Wire<T>>;
}
