// Replicas of two releases run side by side in an update, so they must agree on all of this.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { SHARDS, shardOf } from "../../src/kube/shards.js";
import { decide } from "../../src/leases/shards/decide.js";
import * as format from "../../src/leases/shards/format.js";

const stored = readFileSync(new URL("format-2/shards.yaml", import.meta.url), "utf8");
const [leader, ...followers] = parseAllDocuments(stored).map((document) => document.toJS());

const range = (from: number, to: number) => Array.from({ length: to - from + 1 }, (_, n) => from + n);

const [FIRST, SECOND, THIRD] = ["28d873c6ce", "130b018a59", "4ce76ce654"];
const replicas = {
  [FIRST]: "operator-0_ce064ec1-17a4-4833-8115-38a2570de627",
  [SECOND]: "operator-1_a83e79b6-6b93-43f0-a232-92c226ea1a5a",
  [THIRD]: "operator-2_19b7fd65-ece3-49dc-8a02-4c027fc213a9",
};
const EVEN = {
  [FIRST]: range(0, 20),
  [SECOND]: range(32, 53),
  [THIRD]: [...range(21, 31), ...range(54, 63)],
};
const noteOf = (id: string, draining: string[] = []) => ({
  identity: replicas[id],
  epoch: "c5c6def40f",
  version: 9,
  offers: { backups: "name", quotas: "namespace" },
  draining,
  left: false,
});

// From `printf %s KEY | sha256sum`.
test.for([
  ["default/web", 2, 55],
  ["shop/cart", 31, 13],
  ["team-0/a", 6, 11],
  ["team-1/a", 24, 62],
  ["team-99/a", 49, 54],
  ["node-1", 53, 53],
])("%s is in shard %i by name, and in %i by namespace", ([id, byName, byNamespace]) => {
  expect([shardOf(id, "name"), shardOf(id, "namespace"), SHARDS]).toEqual([byName, byNamespace, 64]);
});

test("a stored table is read whole, and written again as it was", () => {
  const table = format.tableOn(leader);
  expect(table).toEqual({
    leader: leader.spec.holderIdentity,
    renewDeadlineMs: 10_000,
    leaseDurationMs: 15_000,
    epoch: "c5c6def40f",
    version: 9,
    settled: true,
    replicas,
    controllers: [
      {
        name: "backups",
        by: "name",
        holders: { ...EVEN, [SECOND]: [...EVEN[SECOND], 63], [THIRD]: EVEN[THIRD].slice(0, -1) },
        leaving: [63],
      },
      { name: "quotas", by: "namespace", holders: EVEN, leaving: [] },
    ],
  });
  expect({ [format.TABLE]: format.seal(table) }).toEqual(leader.metadata.annotations);
});

test("stored notes are read whole, and written again as they were", () => {
  expect(followers.map(format.noteOn)).toEqual([noteOf(SECOND, ["backups/63"]), noteOf(THIRD)]);
  for (const lease of followers)
    expect(lease.metadata).toMatchObject({
      name: format.replicaLeaseName("operator", format.replicaIdOf(lease)),
      labels: { [format.REPLICA_OF]: format.replicaLabel("operator") },
      annotations: { [format.NOTE]: format.seal(format.noteOn(lease)) },
    });
});

test("a long name of the leader's Lease is cut in a follower's, and is a digest in its label", () => {
  expect(format.replicaLeaseName(`${"a".repeat(239)}.example`, FIRST)).toBe(`${"a".repeat(239)}-${FIRST}`);
  expect(format.replicaLabel("a".repeat(63))).toBe("a".repeat(63));
  expect(format.replicaLabel("a".repeat(64))).toBe("5adb8c3d42601f14dc3c467830d23dcc75ffae17");
});

/** The rows that the stored leader decides on, given this table and these notes. */
function rowsAfter(table, notes) {
  const sightings = followers.map((lease, n) => ({
    id: format.replicaIdOf(lease),
    note: notes[n],
    expired: false,
  }));
  const own = { id: FIRST, note: noteOf(FIRST) };
  return decide({ table, own, sightings, undivided: new Set(), fenced: new Set(), gathering: false }).table
    .controllers;
}

test("a leader goes on from the stored table, and moves the last shard once it has drained", () => {
  const table = format.tableOn(leader);
  expect(rowsAfter(table, followers.map(format.noteOn))).toEqual(table.controllers);
  expect(rowsAfter(table, [noteOf(SECOND), noteOf(THIRD)]).map(({ holders }) => holders)).toEqual([
    EVEN,
    EVEN,
  ]);
});

test("replicas that start together get runs of shards in the order of their ids", () => {
  const [{ holders }] = rowsAfter(
    { ...format.tableOn(leader), controllers: [] },
    followers.map(format.noteOn),
  );
  expect(holders).toEqual({ [SECOND]: range(0, 21), [FIRST]: range(22, 42), [THIRD]: range(43, 63) });
});
