import fc from "fast-check";
import type { Resource } from "../../src/kube/resource.js";
import { type Role, readKindsOf } from "./cast.js";
import { CONFIGMAPS, isSelected, type Stored } from "./state.js";

/** The options of each list that a plan can make. */
export const LISTS = { all: {}, labels: { labels: { chosen: "yes" } }, fields: { fields: { parity: 1 } } };

/** `await` is a `get` that is followed by `wait` if there is no such object. `ensure` is one followed by a create. */
export type Read =
  | readonly ["get" | "need" | "await" | "ensure" | "cache.get", kind: string, name: string]
  | readonly ["list" | "cache.list", kind: string, by: keyof typeof LISTS];

/** Each role makes such a write once, so that plans cannot fight for ever. */
export type Write =
  | readonly ["create" | "patch" | "patchMetadata", kind: string, name: string, chosen: boolean]
  | readonly ["delete", kind: string, name: string];

/** What each reconcile of one key does. A `pause` lets steps land during the call. */
export type Plan = readonly (Read | Write | readonly ["pause"])[];

export function plansOver(kinds: readonly string[], names: readonly string[]): fc.Arbitrary<Plan> {
  const [kind, name] = [fc.constantFrom(...kinds), fc.constantFrom(...names)];
  const list = fc
    .tuple(fc.constant("list"), kind, fc.constantFrom("all", "labels", "fields"))
    .filter(([, kind, by]) => kind !== CONFIGMAPS || by !== "fields");
  const write = fc.constantFrom("create", "patch", "patchMetadata");
  const actions = fc.oneof(
    {
      weight: 6,
      arbitrary: fc.tuple(fc.constantFrom("get", "need", "await", "ensure", "cache.get"), kind, name),
    },
    { weight: 3, arbitrary: list },
    { weight: 1, arbitrary: fc.tuple(fc.constant("cache.list"), kind, fc.constantFrom("all", "labels")) },
    { weight: 3, arbitrary: fc.tuple(write, kind, name, fc.boolean()) },
    { weight: 2, arbitrary: fc.tuple(fc.constant("delete"), kind, name) },
    { weight: 1, arbitrary: fc.tuple(fc.constant("pause")) },
  );
  return fc.array(actions, { maxLength: 5 }) as fc.Arbitrary<Plan>;
}

/** A kind as a role declares it. */
export function resourceOf(role: Role, kind: string): Resource {
  return { name: kind, labelSelector: readKindsOf(role).includes(kind) ? role.within : undefined };
}

/** Whether a read is to find an object. It shares no code with the product's matching. */
export function finds(role: Role, [verb, kind, which]: Read, object: Stored | undefined): boolean {
  if (!object || !isSelected(object, resourceOf(role, kind).labelSelector)) return false;
  if (!isList(verb)) return object.metadata.name === which;
  return which === "all" || (which === "labels" ? isSelected(object, "chosen=yes") : object.parity === 1);
}

export const isList = (verb: Read[0]): boolean => verb.endsWith("list");
