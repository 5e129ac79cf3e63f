// What replicas store on their Leases about how they are. It is a format that we keep, and docs/internals/stored-formats.md describes it.
import { clip } from "../../input/text.js";
import { unlessThrows } from "../../input/unless-throws.js";
import { isRecord } from "../../input/validation.js";
import { MOST_TROUBLED, type ReplicaReport } from "../../supervisor/status.js";
import type { Annotations, LeaseObject } from "../lease.js";

/** The annotation of any replica's Lease. The leader's has the followers' reports too. */
export const REPORTS = "oncrd.dev/reports";

const MOST_BYTES = 32 * 1024;
/** The server refuses a Lease with more annotations than this, and no report is worth a renewal. */
const SERVER_LIMIT_BYTES = 256 * 1024;
const MOST_ENTRIES = 256;
const NAME_BYTES = 64;
/** A host's name and a UUID. */
const IDENTITY_BYTES = 300;

const ROW_COUNTS = ["total", "running", "failed", "stalled"] as const;
const OBJECT_COUNTS = ["total", "queued", "waiting", "failing", "stuck", "looping"] as const;

export interface Entry {
  readonly identity: string;
  /** How old the report was when the Lease was written, by the writer's own monotonic clock. */
  readonly ageMs: number;
  /** Unset if the replica has given none that can be read. */
  readonly report?: ReplicaReport | undefined;
}

/**
 * The annotation for a Lease that is to have this holder, and these annotations beside it. If room is short the
 * controllers' names go first, and then the last entries.
 */
export function annotationOf(holder: string, entries: readonly Entry[], beside: Annotations): Annotations {
  const room = Math.min(MOST_BYTES, SERVER_LIMIT_BYTES - bytesOf({ ...beside, [REPORTS]: "" }));
  const textOf = (replicas: readonly Entry[]): string => JSON.stringify({ holder, replicas });
  const fits = (replicas: readonly Entry[]): boolean => Buffer.byteLength(textOf(replicas)) <= room;
  const all = entries.slice(0, MOST_ENTRIES);
  const kept = fits(all) ? all : all.map(withoutNames);
  while (kept.length > 0 && !fits(kept)) kept.pop();
  return { [REPORTS]: holder && kept.length > 0 ? textOf(kept) : undefined };
}

function withoutNames({ report, ...entry }: Entry): Entry {
  const omittedTroubled = report ? report.troubled.length + report.omittedTroubled : 0;
  return { ...entry, report: report && { ...report, troubled: [], omittedTroubled } };
}

function bytesOf(annotations: Annotations): number {
  return Object.entries(annotations).reduce(
    (sum, [key, value]) => sum + (value === undefined ? 0 : Buffer.byteLength(key + value)),
    0,
  );
}

/** Anyone who may write a Lease can put anything there, so this keeps only what it knows, within bounds. */
export function entriesOn({ metadata, spec }: LeaseObject): Entry[] {
  const stored: unknown = unlessThrows(() => JSON.parse(metadata.annotations?.[REPORTS] ?? ""));
  // A leader of an earlier release keeps the annotation of the leader before it.
  if (!isRecord(stored) || stored.holder !== spec?.holderIdentity || !Array.isArray(stored.replicas))
    return [];
  return stored.replicas.slice(0, MOST_ENTRIES).flatMap((entry: unknown) => {
    if (!isRecord(entry) || !isCount(entry.ageMs)) return [];
    const identity = identityIn(entry.identity);
    return identity ? { identity, ageMs: entry.ageMs, report: reportIn(entry.report) } : [];
  });
}

export function identityIn(value: unknown): string | undefined {
  return typeof value === "string" && value ? clip(value, IDENTITY_BYTES) : undefined;
}

/** Nothing unless all of it can be read, so that a count that is missing never passes for 0. */
export function reportIn(value: unknown): ReplicaReport | undefined {
  if (!isRecord(value)) return undefined;
  const { shards, troubled, omittedTroubled, unhandledRejections, shuttingDown } = value;
  const [rows, objects] = [countsIn(value.rows, ROW_COUNTS), countsIn(value.objects, OBJECT_COUNTS)];
  if (!rows || !objects || !isCount(omittedTroubled) || !isCount(unhandledRejections)) return undefined;
  if (!Array.isArray(troubled) || !troubled.every((name) => typeof name === "string")) return undefined;
  return {
    ...(isCount(shards) && { shards }),
    rows,
    objects,
    troubled: troubled.slice(0, MOST_TROUBLED).map((name) => clip(name, NAME_BYTES)),
    omittedTroubled,
    unhandledRejections,
    ...(shuttingDown === true && { shuttingDown }),
  };
}

function countsIn<Name extends string>(
  value: unknown,
  names: readonly Name[],
): Record<Name, number> | undefined {
  if (!isRecord(value) || !names.every((name) => isCount(value[name]))) return undefined;
  return Object.fromEntries(names.map((name) => [name, value[name]])) as Record<Name, number>;
}

function isCount(value: unknown): value is number {
  return typeof value === "number" && Number.isSafeInteger(value) && value >= 0;
}
