import { type CrdDefinition, definitionOf } from "../../definitions/crd/definition.js";
import { crdsUsedBy } from "../../definitions/crd/used.js";
import { isRecord } from "../../input/validation.js";
import type { Resource } from "../../kube/resource.js";
import type { Item } from "../../manager/items.js";
import { type LoadedPath, unwrapped } from "../load.js";

/** The CRDs from `defineCRD` that modules export, or that the items which they export use. There need be no item. */
export function crdsOf(loaded: readonly LoadedPath[]): CrdDefinition[] {
  const exported = loaded
    .flatMap(({ modules }) => modules.flatMap(({ exports }) => Object.values(unwrapped(exports))))
    .flat(2)
    .filter(isRecord);
  const items = exported.filter(({ kind }) => ["controller", "group", "admission"].includes(kind as string));
  const defined = exported.flatMap((value) => definitionOf(value as unknown as Resource) ?? []);
  return crdsUsedBy(items as unknown as Item[], defined);
}
