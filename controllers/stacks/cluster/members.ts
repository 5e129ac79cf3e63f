import type { DeepReadonly, KubeObject, ResolvedResource } from "oncrd";
import { formatGroupKind, type Identity, PART_OF } from "../applyset.js";
import { messageOf } from "../messages.js";
import type { Stack } from "../stack.js";
import type { Kinds } from "./kinds.js";
import type { Parent } from "./parent.js";

/** An object in the cluster that carries a stack's label. */
export interface Member extends Identity {
  readonly resource: ResolvedResource;
  readonly object: DeepReadonly<KubeObject>;
}

/** Every member that the parent's record leads to. Throws if any part of the answer is unknown. */
export async function listMembers(
  { client, signal }: Stack,
  parent: Parent,
  kinds: Kinds,
): Promise<Member[]> {
  const members: Member[] = [];
  await kinds.follow(parent.kinds);
  for (const kind of parent.kinds) {
    const served = kinds.get(kind);
    if (served === "absent") continue;
    if (served === "unknown")
      throw new Error(`the cluster has not said if it serves ${formatGroupKind(kind)}`);
    const resource = { ...served, metadataOnly: true };
    for (const namespace of served.namespaced ? parent.namespaces : [undefined]) {
      signal.throwIfAborted();
      const objects = await client
        .list(resource, { namespace, labels: { [PART_OF]: parent.id } })
        .catch((error) => {
          throw new Error(`cannot list ${resource.name} to prune: ${messageOf(error)}`);
        });
      for (const object of objects) {
        members.push({ ...kind, namespace, name: object.metadata.name, resource, object });
      }
    }
  }
  return members;
}
