// What is to become of each thing that a child has and its entry lacks.
import { isDeepStrictEqual } from "node:util";
import type { KubeObject } from "../../../kube/objects.js";
import type { Served } from "../../../kube/served.js";
import { isAllocated, isNeverAssigned, isRunningCount } from "./assigned.js";
import { nameOf, valueAt } from "./field-sets.js";
import type { Extra } from "./merge.js";

/**
 * - `goes`: it has left the entry. The child fails if that cannot be done.
 * - `leftover`: nobody has asked for it, and a new child would lack it. It goes unless the server insists on it.
 * - `stays`: unless it is in the way of the entry.
 * - `fixed`: whatever happens.
 */
export type Fate = "goes" | "leftover" | "stays" | "fixed";

export interface FateFacts {
  readonly served: Pick<Served, "name" | "replicasPath">;
  /** What a new child would be, if the server has told. */
  readonly fresh: KubeObject | undefined;
  /** Whether a field that no manager holds is certainly nobody's. */
  readonly knowsHolders: boolean;
}

export function fateOf({ path, value, holder }: Extra, { served, fresh, knowsHolders }: FateFacts): Fate {
  const field = nameOf(path);
  const anew = valueAt(fresh, path);
  if (isRunningCount(served, field, value) || isDeepStrictEqual(anew, value)) return "fixed";
  if (holder === "mixed") return served.replicasPath?.startsWith(`${field}.`) ? "fixed" : "stays";
  if (holder === "others" || isAllocated(served, field, value)) return "stays";
  if (holder === "us" || isNeverAssigned(served, field, value)) return "goes";
  if (holder === "restore") return "stays";
  // A default keeps its value, and a template its labels and annotations, as a change would restart pods.
  if (!fresh || !knowsHolders || anew !== undefined || path.includes("f:metadata")) return "stays";
  // What a webhook adds has no manager either. An item of a list, such as a sidecar, is not taken for a default.
  if (Array.isArray(value) || field.endsWith("[]")) return "stays";
  // Data has no defaults. A key that was applied as `stringData` is nobody's after its writer's next apply.
  return path[0] === "f:data" || path[0] === "f:binaryData" ? "stays" : "leftover";
}
