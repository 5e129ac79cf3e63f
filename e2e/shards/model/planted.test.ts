import fc from "fast-check";
import { test } from "vitest";
import { expectCaught } from "../../support/plant.js";
import { RACES } from "./races.js";
import { THEMES } from "./scenarios.js";

const TWICE = /^keys of \w+ are open to both|^\w+ wrote for \w+ after \w+ took over/;
const TOO_LATE = /^\w+ wrote for \w+ after its renew deadline/;

const edit = (file: string, right: string, wrong = "") => [{ file: `leases/${file}`, right, wrong }];
/** With any latencies. */
const race = (name: keyof typeof RACES) => fc.nat(9999).map((seed) => ({ ...RACES[name], seed }));

const BUGS = [
  {
    bug: "a takeover before the drain",
    edits: edit("shards/decide.ts", "!note.draining.includes(", "Boolean("),
    among: THEMES.clean,
  },
  {
    bug: "a write after the deadline",
    edits: edit("terms.ts", "this.#endIfOver();\n      if (end", "if (end"),
    among: THEMES.faults,
    caughtAs: TOO_LATE,
  },
  {
    bug: "a note on an earlier table taken for an answer",
    edits: edit("shards/decide.ts", " && note.version === table.version"),
    among: THEMES.clean,
  },
  {
    bug: "another way of dividing before the old row is empty",
    edits: edit("shards/decide.ts", " && taken.size === 0"),
    among: race("an update divides in another way, and the old one is slow to drain"),
  },
  {
    bug: "no wait for a holder whose Lease has gone",
    edits: edit("shards/divider.ts", "since + this.#durationMs <= listedAt", "true"),
    among: THEMES.edits,
  },
  {
    bug: "Leases that pile up",
    edits: edit("shards/decide.ts", "note?.left && !holdersOf(table).has(id)", "false"),
    among: THEMES.clean,
    caughtAs: /a Lease of a replica that has gone is still there|is there after all have left/,
  },
  {
    bug: "an expiry by another's clock",
    edits: edit(
      "shards/roster.ts",
      "return since +",
      "return performance.now() + Date.parse(lease.spec.renewTime) - new Date() +",
    ),
    among: race("a follower's clock is 20 s behind"),
    caughtAs: /app is held as|open to both/,
  },
  {
    bug: "a Lease that is passed on through empty",
    edits: edit("shards/divider.ts", "this.tenancyOf(heir.identity)", "RELEASED"),
    among: race("the leader leaves while a follower is frozen and a release without shards waits"),
  },
  {
    bug: "a table that is not marked for the holder",
    edits: edit("shards/view.ts", "stored?.leader === holder && "),
    among: race("a release without shards takes over, and keeps the table"),
  },
  {
    bug: "a follower that works without renewing",
    edits: edit("shards/replica.ts", "this.#own.renewedAt + this.#deadlineMs", "Infinity"),
    among: race("a follower can read the leader's Lease, but not renew its own"),
    caughtAs: TOO_LATE,
  },
  {
    bug: "a read taken for a renewal",
    edits: edit("shards/view.ts", " && view.last.record !== last.record"),
    among: race("the leader is dead, and its follower cannot take over"),
  },
  {
    bug: "a late event taken for a renewal",
    edits: edit("shards/view.ts", " || !(revisionOf(lease.metadata.resourceVersion) > last.revision)"),
    among: race("the renewals of a dead leader reach its follower's watch late"),
  },
  {
    bug: "an eviction without a precondition",
    edits: edit("shards/roster.ts", ".delete(lease, signal)", ".delete(undefined, signal)"),
    among: race("an eviction arrives after the follower has come back"),
  },
  {
    bug: "a new epoch that waits for nobody",
    edits: edit("shards/decide.ts", "table.settled ||", "true ||"),
    among: race("the leader's Lease is deleted while a follower is frozen, and a new replica leads"),
  },
  {
    bug: "a note obeyed without its digest",
    edits: edit("shards/format.ts", "digest === digestOf(content)", "digest"),
    among: race("the note of a frozen follower is forged"),
  },
  {
    bug: "trust in a duration that can be edited",
    edits: edit("shards/replica.ts", "tableOn(lease)?.leaseDurationMs ?? 0", "0"),
    among: race("the Lease of a frozen leader is shortened"),
  },
  {
    bug: "an old copy taken for a renewal",
    edits: edit("shards/view.ts", "!table || !isSameEpoch", "!table"),
    among: race("the Lease of a dead leader is put back while a follower is frozen"),
  },
  {
    bug: "a copy that speaks for a replica",
    edits: edit("shards/roster.ts", "new Map(genuine.map(", "new Map(leases.map("),
    among: race("a follower's Lease is copied, and the copy expires"),
  },
  {
    bug: "an heir that shortens the lease at once",
    edits: edit("shards/divider.ts", "from.table?.leaseDurationMs ?? 0", "0"),
    among: race("an heir with a shorter lease dies while a follower is frozen"),
  },
];

test.for(BUGS)("the model of shards catches $bug", (bug) =>
  expectCaught({ caughtAs: TWICE, ...bug }, () => import("./play.js")),
);
