import type { ExplainedObject, Explanation } from "../../definitions/explanation.js";
import type { ShardStatus } from "../../supervisor/status.js";
import { counted, joined } from "./text.js";

/** As in `21 of 64 shards, 3 replicas`. */
export function describeShards({ held, total, replicas }: ShardStatus): string {
  return joined(", ", `${held} of ${total} shards`, replicas > 0 && counted(replicas, "replica"));
}

/** The first line about a name that has no story here. */
export function describeUnknown(name: string, { objects, partial }: Explanation): string {
  const isOneOfSeveral = partial || objects.some(({ elsewhere }) => elsewhere);
  return `${isOneOfSeveral ? "This replica is not" : "No controller is"} reconciling ${name}.`;
}

/** The pods of the other replicas that hold these objects. An identity is a host's name and a UUID. */
export function podsHolding(objects: readonly ExplainedObject[]): string[] {
  const pods = objects.flatMap(
    ({ elsewhere, replica = "" }) => (elsewhere && /^([a-z0-9][-.a-z0-9]*)_/i.exec(replica)?.[1]) || [],
  );
  return [...new Set(pods)];
}

/** Set if a name was asked for with no namespace, and what was found may not be all. */
export function describeNamesakes(name: string, { objects, partial }: Explanation): string | undefined {
  if (!partial || name.includes("/")) return undefined;
  if (!objects.some(({ namespace, shard }) => namespace && shard !== undefined)) return undefined;
  return "Other replicas may have more of that name, in other namespaces.";
}
