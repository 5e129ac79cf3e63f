import { SHARDS } from "../../kube/shards.js";
import type { LeaseFailure } from "../../supervisor/allocator.js";
import { failureOf } from "../lease.js";
import type { Table } from "./format.js";

/** What a replica knows that could be amiss. */
export interface Symptoms {
  /** The table that it follows. */
  readonly table: Table | undefined;
  /** The holder of the leader's Lease, if that is another replica. */
  readonly otherLeader: string | undefined;
  /** Of its last requests on the replicas' Leases. */
  readonly error: unknown;
  /** What someone has lately done to a Lease. */
  readonly tampering: string | undefined;
}

export function stepFailureOf(error: Symptoms["error"]): LeaseFailure | undefined {
  if (error === undefined) return undefined;
  return failureOf(error, "the replicas' Leases", "get, list, watch, create, update and delete");
}

/** The line that the status has for them, if any. */
export function troubleOf({ table, otherLeader, error, tampering }: Symptoms): string | undefined {
  const replicas = Object.keys(table?.replicas ?? {}).length;
  const orphans = new Set(
    table?.controllers.flatMap(({ holders }) =>
      Object.entries(holders).flatMap(([id, shards]) => (id in table.replicas ? [] : shards)),
    ),
  );
  const lines = [
    stepFailureOf(error)?.message,
    !table && otherLeader && `the leader, ${otherLeader}, divides no work`,
    table?.settled === false &&
      table.version > 0 &&
      "replicas that worked under the last leader have yet to stop",
    orphans.size > 0 && `${orphans.size} shards wait until a replica whose Lease has gone must have stopped`,
    replicas > SHARDS && `there are ${replicas} replicas for ${SHARDS} shards, so some hold none`,
    tampering,
  ];
  return lines.filter(Boolean).join("; ") || undefined;
}
