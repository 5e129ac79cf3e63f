// What sharded replicas store on Leases. It is a format that we keep, and docs/internals/shard-protocol.md describes it.
import { randomBytes } from "node:crypto";
import { digestOf } from "../../input/digest.js";
import type { LeaseObject } from "../lease.js";

/** The annotation of the leader's Lease. */
export const TABLE = "oncrd.dev/shards";
/** The annotation of a replica's own Lease. */
export const NOTE = "oncrd.dev/replica";
/** The label of a replica's own Lease. */
export const REPLICA_OF = "oncrd.dev/replica-of";

/** Who holds what. Only the leader writes it. */
export interface Table {
  /** The holder that it is valid for. */
  readonly leader: string;
  /** How long after a renewal with this table anyone may work under it. */
  readonly renewDeadlineMs: number;
  /** How long that is waited for. The Lease says so too, but there it can be edited. */
  readonly leaseDurationMs: number;
  /** Made anew by a leader that cannot go on from the last table. */
  readonly epoch: string;
  /** Grows with each change within the epoch. */
  readonly version: number;
  /** Whether all work under earlier epochs is known to have ended. */
  readonly settled: boolean;
  /** The identity of each replica that may work, under its id. */
  readonly replicas: Readonly<Record<string, string>>;
  readonly controllers: readonly Row[];
}

/** How one controller is divided. */
export interface Row {
  readonly name: string;
  readonly by: string;
  /** Under each replica's id. */
  readonly holders: Readonly<Record<string, readonly number[]>>;
  /** The shards that their holders are to give up. */
  readonly leaving: readonly number[];
}

/** What a replica says of itself. */
export interface Note {
  readonly identity: string;
  /** Of the table that it follows. */
  readonly epoch: string;
  readonly version: number;
  /** How it would divide each of its sharded controllers. */
  readonly offers: Readonly<Record<string, string>>;
  /** As `controller/shard`: what it is still at work on, although that table does not grant it. */
  readonly draining: readonly string[];
  /** It has stopped all work for good. */
  readonly left: boolean;
}

/** For a replica or an epoch. */
export function newId(): string {
  return randomBytes(5).toString("hex");
}

/** With a digest, so that an edit by hand is never obeyed. */
export function seal(content: Table | Note): string {
  return JSON.stringify({ ...content, digest: digestOf(content) });
}

export function tableOn(lease: LeaseObject | undefined): Table | undefined {
  return unseal(lease?.metadata.annotations?.[TABLE]) as Table | undefined;
}

export function noteOn(lease: LeaseObject): Note | undefined {
  return unseal(lease.metadata.annotations?.[NOTE]) as Note | undefined;
}

function unseal(text: string | undefined): object | undefined {
  try {
    const { digest, ...content } = JSON.parse(text ?? "{}");
    // Prevents: a note obeyed without its digest.
    const isIntact = digest === digestOf(content);
    return isIntact ? content : undefined;
  } catch {
    return undefined;
  }
}

/** The name of a replica's own Lease, which may have 253 characters. */
export function replicaLeaseName(leaderLease: string, id: string): string {
  return `${leaderLease.slice(0, 240).replace(/\.$/, "")}-${id}`;
}

export function replicaIdOf({ metadata: { name } }: LeaseObject): string {
  return name.slice(name.lastIndexOf("-") + 1);
}

/** The value of {@link REPLICA_OF}, which may have 63 characters. */
export function replicaLabel(leaderLease: string): string {
  if (leaderLease.length <= 63) return leaderLease;
  return Buffer.from(digestOf(leaderLease), "base64").toString("hex", 0, 20);
}
