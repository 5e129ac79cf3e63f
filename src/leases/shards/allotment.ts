import type { Term } from "../../run/lifetime.js";
import type { Allotment, Divided } from "../../supervisor/allocator.js";
import { grantedTo } from "./decide.js";
import type { Row, Table } from "./format.js";

/** Where one replica stands. */
export interface Standing extends Pick<Allotment, "message" | "failure"> {
  readonly id: string;
  readonly term: Term | undefined;
  /** The stored table that it follows. */
  readonly table: Table | undefined;
  /** What it has decided as the leader. That binds it before it is stored, but grants nothing. */
  readonly decided: Table | undefined;
}

/** What that means for its controllers. */
export function allotmentOf({ id, term, table, decided, message, failure }: Standing): Allotment {
  const divided = ({ name, by, holders }: Row, granted: readonly number[]): [string, Divided] => {
    const idOf = (shard: number) => Object.keys(holders).find((each) => holders[each]?.includes(shard));
    return [name, { by, granted, holderOf: (shard) => table?.replicas[idOf(shard) ?? ""] }];
  };
  return {
    term,
    controllers: new Map([
      ...(decided?.controllers.map((row) => divided(row, [])) ?? []),
      ...(table?.controllers.map((row) => divided(row, grantedTo(id, row))) ?? []),
    ]),
    inDoubt: table?.settled === false,
    replicas: Object.keys(table?.replicas ?? {}).length,
    message,
    failure,
  };
}
