import { InputError } from "../../input/validation.js";
import type { KubeObject, ObjectMeta } from "../objects.js";
import type { Served } from "../served.js";
import { APPLY_PATCH, type Endpoint } from "./endpoint.js";
import type { ApplyOptions } from "./types.js";

export async function apply(
  at: Endpoint,
  object: KubeObject,
  { owner, force = true }: ApplyOptions = {},
): Promise<KubeObject> {
  const metadata = { ...object.metadata, managedFields: undefined };
  if (owner) Object.assign(metadata, ownedBy(owner, object, at.served));
  const body = at.typed({ ...object, metadata });
  return at.write({ method: "PATCH", path: at.pathOf(metadata), query: { force }, body }, APPLY_PATCH);
}

function ownedBy(
  owner: NonNullable<ApplyOptions["owner"]>,
  { metadata }: KubeObject,
  served: Served,
): Partial<ObjectMeta> {
  const { apiVersion, kind } = owner;
  const { name, uid, namespace: ownerNamespace } = owner.metadata;
  if (!apiVersion || !kind || !uid)
    throw new InputError("an owner must be an object that was read from the cluster");
  const namespace = served.namespaced ? (metadata?.namespace ?? ownerNamespace) : undefined;
  // The garbage collector would find no such owner, and delete the object.
  if (ownerNamespace && namespace !== ownerNamespace) {
    throw new InputError(
      `the ${kind} "${name}" can own only objects in its own namespace, "${ownerNamespace}"`,
    );
  }
  const others = (metadata?.ownerReferences ?? []).filter((reference) => reference.uid !== uid);
  const reference = { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true };
  return { namespace, ownerReferences: [...others, reference] };
}
