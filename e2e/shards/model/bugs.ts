import fc from "fast-check";
import { RELEASED } from "../../../src/leases/lease.js";
import { DROP } from "../../support/markers.js";
import { RACES } from "./races.js";
import { THEMES } from "./scenarios.js";

const TWICE = /^keys of \w+ are open to both|^\w+ wrote for \w+ after \w+ took over/;
const TOO_LATE = /^\w+ wrote for \w+ after its renew deadline/;

/** With any latencies. */
const race = (name: keyof typeof RACES) =>
  fc.noShrink(fc.nat(9999)).map((seed) => ({ ...RACES[name], seed }));

export const BUGS = [
  { bug: "a takeover before the drain", edit: true, among: THEMES.clean },
  { bug: "a write after the deadline", edit: DROP, among: THEMES.faults, caughtAs: TOO_LATE },
  { bug: "a note on an earlier table taken for an answer", edit: DROP, among: THEMES.clean },
  {
    bug: "another way of dividing before the old row is empty",
    edit: true,
    among: race("an update divides in another way, and the old one is slow to drain"),
  },
  { bug: "a takeover with no wait for a holder whose Lease has gone", edit: true, among: THEMES.edits },
  {
    bug: "Leases that pile up",
    edit: false,
    among: THEMES.clean,
    caughtAs: /a Lease of a replica that has gone is still there|is there after all have left/,
  },
  {
    bug: "an expiry by another's clock",
    edit: () => "performance.now() + Date.parse(arguments[0].spec.renewTime) - new Date()",
    among: race("a follower's clock is 20 s behind"),
    caughtAs: /app is held as|open to both/,
  },
  {
    bug: "a Lease that is passed on through empty",
    edit: RELEASED,
    among: race("the leader leaves while a follower is frozen and a release without shards waits"),
  },
  {
    bug: "a table that is not marked for the holder",
    edit: true,
    among: race("a release without shards takes over, and keeps the table"),
  },
  {
    bug: "a follower that works without renewing",
    edit: Number.MAX_VALUE,
    among: race("a follower can read the leader's Lease, but not renew its own"),
    caughtAs: TOO_LATE,
  },
  {
    bug: "a read taken for a renewal",
    edit: true,
    among: race("the leader is dead, and its follower cannot take over"),
  },
  {
    bug: "a late event taken for a renewal",
    edit: true,
    among: race("the renewals of a dead leader reach its follower's watch late"),
  },
  {
    bug: "an eviction without a precondition",
    edit: (code) => code.replace(/\(\w+(, \w+\))$/, "(undefined$1"),
    among: race("an eviction arrives after the follower has come back"),
  },
  {
    bug: "a new epoch that waits for nobody",
    edit: true,
    among: race("the leader's Lease is deleted while a follower is frozen, and a new replica leads"),
  },
  {
    bug: "a note obeyed without its digest",
    edit: true,
    among: race("the note of a frozen follower is forged"),
  },
  {
    bug: "trust in a duration that can be edited",
    edit: 0,
    among: race("the Lease of a frozen leader is shortened"),
  },
  {
    bug: "an old copy taken for a renewal",
    edit: false,
    among: race("the Lease of a dead leader is put back while a follower is frozen"),
  },
  {
    bug: "a copy that speaks for a replica",
    edit: true,
    among: race("a follower's Lease is copied, and the copy expires"),
  },
  {
    bug: "an heir that shortens the lease at once",
    edit: 0,
    among: race("an heir with a shorter lease dies while a follower is frozen"),
  },
].map((bug) => ({ caughtAs: TWICE, ...bug }));
