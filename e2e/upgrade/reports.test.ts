// Replicas of two releases run side by side in an update, so each must make sense of the other's Leases.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { ReportExchange } from "../../src/leases/reports/exchange.js";
import { annotationOf, entriesOn } from "../../src/leases/reports/format.js";

const shards = readFileSync(new URL("format-2/shards.yaml", import.meta.url), "utf8");
const [leader, ...followers] = parseAllDocuments(shards).map((document) => document.toJS());
const identities = [leader, ...followers].map(({ spec }) => spec.holderIdentity);

const report = {
  shards: 21,
  rows: { total: 5, running: 4, failed: 0, stalled: 0 },
  objects: { total: 40, queued: 0, waiting: 2, failing: 1, stuck: 0, looping: 0 },
  troubled: ["webapp"],
  omittedTroubled: 0,
  unhandledRejections: 0,
};
const replicas = [{ identity: "new_1", ageMs: 1200, report }];
const STORED = { "oncrd.dev/reports": JSON.stringify({ holder: "new_1", replicas }) };

test("stored reports are read whole, and written again as they were", () => {
  expect(entriesOn({ metadata: { annotations: STORED }, spec: { holderIdentity: "new_1" } })).toEqual(
    replicas,
  );
  expect(annotationOf("new_1", replicas, {})).toEqual(STORED);
});

test("under a leader that writes no reports, all replicas are named, and what it inherited is ignored", () => {
  const exchange = new ReportExchange("new_2", 15_000, () => report);
  exchange.saw({ ...leader, metadata: { annotations: { ...leader.metadata.annotations, ...STORED } } });
  expect(new Set(exchange.others)).toEqual(
    new Set(identities.map((identity, index) => ({ identity, leader: index === 0 }))),
  );
});

test("a leader names the followers that write no reports", () => {
  const exchange = new ReportExchange("new_1", 15_000, () => report);
  const listed = followers.map((lease) => ({ identity: lease.spec.holderIdentity, lease, since: 0 }));
  const annotations = exchange.leaderAnnotation("new_1", listed, {});
  exchange.saw({ metadata: { annotations }, spec: { holderIdentity: "new_1" } });
  expect(exchange.others).toEqual(identities.slice(1).map((identity) => ({ identity, leader: false })));
});
