// `client.conditionally`: the conditional write, with the client's own methods as its writes.
import { hasCode, isObjectNotFound } from "../errors.js";
import type { Key, KeyLike, UntypedObject } from "../objects.js";
import { hasSelector, type ObjectOf, type Resource, type ResourceRef } from "../resource.js";
import { allOf, selectName } from "../selectors.js";
import { preconditionsOn, writeConditionally } from "./conditional.js";
import { identityOf, resourceOf } from "./endpoint.js";
import type { Client, ConditionalWriter, WriteOptions } from "./types.js";

type Seen = UntypedObject | undefined;
export type Decide<Result> = (
  current: Seen,
  write: ConditionalWriter<UntypedObject>,
) => Result | Promise<Result>;

export async function conditionally<Result>(
  client: Client,
  signal: AbortSignal,
  ref: ResourceRef,
  like: KeyLike,
  decide: Decide<Result>,
): Promise<Result> {
  const resource = resourceOf(ref) as Resource<UntypedObject>;
  const { namespace, name, uid, resourceVersion } = identityOf(like);
  const key = { namespace, name };
  async function read(): Promise<Seen> {
    const object = await getWithinSelector(client, resource, key);
    return !uid || object?.metadata.uid === uid ? object : undefined;
  }
  return writeConditionally({
    seen: resourceVersion ? (like as UntypedObject) : await read(),
    read,
    write: async (seen) => decide(seen, writerOf(client, resource, key, seen)),
    isConflict: (error) => hasCode(error, 409) || isObjectNotFound(error),
    signal,
  });
}

/** As `client.get`, but an object outside the resource's selector is absent. */
export function getWithinSelector<R extends Resource>(
  client: Client,
  resource: R,
  key: Key,
): Promise<ObjectOf<R> | undefined> {
  return hasSelector(resource) ? getSelected(client, resource, key) : client.get<R>(resource, key);
}

/** Reads one object by a list, as the server applies a selector only to that. */
export async function getSelected<R extends Resource>(
  client: Client,
  resource: R,
  { namespace, name }: Key,
): Promise<ObjectOf<R> | undefined> {
  const fieldSelector = allOf(resource.fieldSelector, selectName(name));
  const [object] = await client.list<R>({ ...resource, fieldSelector }, { namespace });
  return object;
}

/** The first write is on condition of `seen`, and each later one of what the write before it has left. */
function writerOf(
  client: Client,
  resource: Resource<UntypedObject>,
  key: Key,
  seen: Seen,
): ConditionalWriter<UntypedObject> {
  let current = seen;
  const withMetadata = <T extends { readonly metadata?: object | null }, M>(body: T, metadata: M) => ({
    ...body,
    metadata: { ...body.metadata, ...metadata },
  });
  const pinned = () => ({ ...key, ...preconditionsOn(current) });
  async function noting(write: Promise<UntypedObject>, how?: WriteOptions): Promise<UntypedObject> {
    const written = await write;
    if (!how?.dryRun) current = written;
    return written;
  }
  return {
    create: (object, how) => noting(client.create(resource, withMetadata(object, key), how), how),
    update: (object, how) => noting(client.update(resource, withMetadata(object, pinned()), how), how),
    apply: (object, how) => noting(client.apply(resource, withMetadata(object, pinned()), how), how),
    patch: (patch, how) =>
      noting(client.patch(resource, current ?? key, withMetadata(patch, preconditionsOn(current)), how), how),
    async delete(how) {
      if (current) await client.delete(resource, current, { ...how, ifUnchanged: true });
      if (!how?.dryRun) current = undefined;
    },
  };
}
