import { ROLES, type Role } from "./cast.js";
import { CONFIGMAPS, type Stored } from "./state.js";
import type { World } from "./world.js";

const STUB_FIELDS = ["name", "namespace", "uid", "resourceVersion", "labels", "ownerReferences"];

/** Whatever a cache has of an object beyond its stub, one of that cache's users must have a right to. */
export function checkHeld({ check, cluster }: World): void {
  for (const { spec, users, views } of cluster.cache.informers) {
    const kind = spec.served.name;
    const roles = users.map(({ name }) => ROLES.find((role) => role.name === name));
    if (roles.some((role) => !role || cachesWhole(role, kind))) continue;
    const isOwned = roles.some((role) => role?.owns?.includes(kind));
    for (const { store } of views.all) {
      for (const [name, object] of store.objects) {
        const isChild = isOwned && object.metadata.ownerReferences?.length;
        check(isChild || isStub(object), 17, `the stranger ${name} of ${kind} is held whole`);
      }
    }
  }
}

export function cachesWhole({ reads, owns }: Role, kind: string): boolean {
  return reads?.includes(kind) ? kind !== CONFIGMAPS : !owns?.includes(kind);
}

function isStub({ metadata, ...rest }: Stored): boolean {
  return Object.keys(rest).length === 0 && Object.keys(metadata).every((key) => STUB_FIELDS.includes(key));
}
