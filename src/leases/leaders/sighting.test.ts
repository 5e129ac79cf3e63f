import { expect, test } from "vitest";
import { marksOf } from "./listing.js";
import { ageMsOf, sightingOf } from "./sighting.js";

const metadata = marksOf([], { leaseDurationMs: 15_000, namespaces: [] });
const held = (renewTime) => ({
  metadata,
  spec: { holderIdentity: "a", leaseDurationSeconds: 15, renewTime },
});
const released = { metadata, spec: { holderIdentity: "", leaseDurationSeconds: 1 } };

test.for([
  { change: "a renewal", lease: held("later"), goneAt: 35_000 },
  { change: "the same state again", lease: held("first"), goneAt: 30_000 },
  { change: "a release", lease: released, goneAt: 21_000 },
])("after $change at 5 s, a leader counts until $goneAt ms", ({ lease, goneAt }) => {
  const known = sightingOf(held("first"), 0, undefined);
  expect(sightingOf(lease, 5000, known)).toMatchObject({ holder: "a", goneAt });
});

const at = (minute) => `2030-01-01T12:${minute}:00Z`;
const DATE = new Date(at("30")).toUTCString();

test.for([
  { when: "both times are old", renewed: "20", written: "20", date: DATE, ageMs: 599_000 },
  { when: "the leader's clock is behind", renewed: "10", written: "30", date: DATE, ageMs: 0 },
  { when: "the leader's clock is ahead", renewed: "50", written: "20", date: DATE, ageMs: 0 },
  { when: "the answer has no date", renewed: "20", written: "20", date: undefined, ageMs: 0 },
])("a Lease is $ageMs ms old when $when", ({ renewed, written, date, ageMs }) => {
  const lease = { metadata: { managedFields: [{ time: at(written) }] }, spec: { renewTime: at(renewed) } };
  expect(ageMsOf(lease, date)).toBe(ageMs);
});
