// How keys are divided. It is a format that we keep, and docs/internals/shard-protocol.md describes it.
import { hash } from "node:crypto";

export const SHARDS = 64;
export const ALL_SHARDS: readonly number[] = Array.from({ length: SHARDS }, (_, shard) => shard);

export type ShardBy = "name" | "namespace";

/** The part of a key's id that decides its shard. Keys that agree in it are always with the same replica. */
export function unitOf(id: string, by: ShardBy): string {
  const slash = by === "namespace" ? id.indexOf("/") : -1;
  return slash < 0 ? id : id.slice(0, slash);
}

export function shardOf(id: string, by: ShardBy): number {
  return Number.parseInt(hash("sha256", unitOf(id, by)).slice(0, 2), 16) % SHARDS;
}
