import type { Explanation } from "../../definitions/explanation.js";
import type { ShardStatus } from "../../supervisor/status.js";
import { podOf } from "./replicas.js";
import { counted, joined } from "./text.js";

export const ALSO_ELSEWHERE = "Another replica has a part in it, which is not shown here:";

/** As in `21 of 64 shards, 3 replicas`. */
export function describeShards({ held, total, replicas }: ShardStatus): string {
  return joined(", ", `${held} of ${total} shards`, replicas > 0 && counted(replicas, "replica"));
}

/** The first line about a name that has no story here. */
export function describeUnknown(name: string, { objects, partial, replicasToAsk }: Explanation): string {
  const isOneOfSeveral = partial || replicasToAsk || objects.some(({ elsewhere }) => elsewhere);
  return `${isOneOfSeveral ? "This replica is not" : "No controller is"} reconciling ${name}.`;
}

/** Where to ask next, with the commands. `name` is what was asked for here, if anything. */
export function describeWhomToAsk({ objects, replicasToAsk = [] }: Explanation, name?: string): string[] {
  const holders = objects.flatMap(({ elsewhere, replica }) => (elsewhere && replica) || []);
  const pods = new Set([...holders, ...replicasToAsk].flatMap((identity) => podOf(identity) ?? []));
  if (pods.size === 0) return [];
  const whom = holders.length > 0 ? "the replica that holds it" : "the leader";
  return [
    `${name ? `Ask ${whom}` : "Other replicas have objects with a problem. Ask them"}, in the operator's namespace:`,
    ...[...pods].map((pod) =>
      joined(" ", `  kubectl -n NAMESPACE exec ${pod} -- oncrd explain`, name && forShell(name)),
    ),
  ];
}

/** The name of a role, for one, may hold almost anything. */
function forShell(name: string): string {
  return /^\w[-\w./:]*$/.test(name) ? name : `-- '${name.replaceAll("'", "'\\''")}'`;
}

/** Set if a name was asked for with no namespace, and what was found may not be all. */
export function describeNamesakes(name: string, { objects, partial }: Explanation): string | undefined {
  if (!partial || name.includes("/")) return undefined;
  if (!objects.some(({ namespace, shard }) => namespace && shard !== undefined)) return undefined;
  return "Other replicas may have more of that name, in other namespaces.";
}
