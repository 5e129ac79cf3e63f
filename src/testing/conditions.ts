import type { StatusCondition } from "../definitions/conditions.js";
import type { Manifest, StoredObject } from "./manifests.js";
import type { Objects } from "./objects.js";
import { waitFor } from "./wait-for.js";

export interface ExpectedCondition {
  /** Default: `True`. */
  readonly status?: StatusCondition["status"] | undefined;
  readonly reason?: string | undefined;
  readonly timeoutMs?: number | undefined;
}

export function waitForCondition(
  objects: Objects,
  target: Manifest,
  type: string,
  { status = "True", reason, timeoutMs }: ExpectedCondition = {},
): Promise<StoredObject> {
  const check = async (): Promise<StoredObject> => {
    const object = await objects.get(target);
    if (!object) throw new Error("It does not exist.");
    const { generation = 0 } = object.metadata;
    const conditions = (object.status as { conditions?: StatusCondition[] } | undefined)?.conditions ?? [];
    const found = conditions.find((each) => each.type === type);
    const current = (found?.observedGeneration ?? generation) >= generation;
    if (current && found?.status === status && (!reason || found.reason === reason)) return object;
    throw new Error(`At generation ${generation} its conditions are ${JSON.stringify(conditions)}`);
  };
  const expected = `${type}=${status}${reason ? ` (${reason})` : ""}`;
  return waitFor(check, { timeoutMs, description: `${expected} on ${target.kind} ${target.metadata.name}` });
}
