import { ApiError, type KubeObject, type ResolvedResource } from "oncrd";
import type { Stack } from "../stack.js";

const ATTEMPTS = 5;

/** Calls `write`, and after a conflict again with the object as it is by then, unless it has gone. */
export async function withLatest(
  { client, signal }: Stack,
  resource: ResolvedResource,
  known: KubeObject,
  write: (object: KubeObject) => Promise<void>,
): Promise<void> {
  const { namespace, name } = known.metadata;
  let object: KubeObject | undefined = known;
  for (let attempt = 1; object; attempt++) {
    try {
      return await write(object);
    } catch (error) {
      if (!(error instanceof ApiError && error.code === 409) || attempt === ATTEMPTS) throw error;
      signal.throwIfAborted();
      object = await client.get(resource, { namespace, name });
    }
  }
}
