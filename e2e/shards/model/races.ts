// Races that chance takes long to bring about. Some once broke a guarantee, and most show a planted bug.
import type { Scenario } from "./play.js";

const SHARDED = { build: "byName" } as const;
const PLAIN = { build: "plain" } as const;
const SHORT = { ...SHARDED, timing: "short" } as const;
const LONG = { ...SHARDED, timing: "long" } as const;

/** r0 leads, and the others have joined it. */
function race([leader, ...others], ...steps): Scenario {
  const joins = others.map((pod) => ["join", pod]);
  return { seed: 1, pods: [leader], steps: [...joins, ["wait", 1000], ...steps] };
}

export const RACES = {
  "an update divides in another way, and the old one is slow to drain": race(
    [{ ...SHARDED, drainMs: 3000 }, { build: "byNamespace" }],
    ["leave", "r0"],
  ),
  "a follower's clock is 20 s behind": race([SHARDED, { ...SHARDED, skewMs: -20_000 }]),
  "the leader leaves while a follower is frozen and a release without shards waits": race(
    [SHARDED, SHARDED, PLAIN],
    ["freeze", "r1", 3000],
    ["leave", "r0"],
  ),
  "a release without shards takes over, and keeps the table": race(
    [SHARDED, SHARDED, PLAIN],
    ["crash", "r0"],
    ["freeze", "r1", 17_000],
  ),
  "a follower can read the leader's Lease, but not renew its own": race(
    [SHARDED, SHARDED],
    ["fault", "r1", "failed", "others", 14_000],
    ["wait", 12_000],
  ),
  "the leader is dead, and its follower cannot take over": race(
    [SHARDED, SHARDED, PLAIN],
    ["crash", "r0"],
    ["wait", 13_000],
    ["freeze", "r1", 5000],
  ),
  "the renewals of a dead leader reach its follower's watch late": race(
    [SHARDED, SHARDED, PLAIN],
    ["fault", "r1", "late", "watches", 20_000],
    ["wait", 4000],
    ["crash", "r0"],
    ["wait", 13_000],
    ["freeze", "r1", 5000],
  ),
  "an eviction arrives after the follower has come back": race(
    [SHARDED, SHARDED],
    ["fault", "r1", "failed", "others", 14_500],
    ["fault", "r0", "late", "deletes", 19_500],
    ["wait", 16_500],
    ["freeze", "r1", 9000],
  ),
  "the leader's Lease is deleted while a follower is frozen, and a new replica leads": race(
    [SHARDED, SHARDED],
    ["freeze", "r1", 6000],
    ["crash", "r0"],
    ["edit", 0, "delete"],
    ["join", SHARDED],
  ),
  "the note of a frozen follower is forged": race(
    [SHARDED, SHARDED],
    ["freeze", "r1", 6000],
    ["edit", "r1", "forge"],
  ),
  "the Lease of a frozen leader is shortened": race(
    [SHARDED, SHARDED],
    ["freeze", "r0", 9500],
    ["edit", 0, "shorten"],
  ),
  "the leader's Lease is put back and emptied": race(
    [SHARDED, SHARDED],
    ["freeze", "r1", 12_000],
    ["freeze", "r0", 6000],
    ["edit", 0, "restore"],
    ["edit", 0, "empty"],
  ),
  "the Lease of a dead leader is put back while a follower is frozen": race(
    [SHARDED, SHARDED, SHARDED],
    ["crash", "r0"],
    ["rest"],
    ["join", SHARDED],
    ["wait", 1000],
    ["freeze", "r3", 6000],
    ["edit", 0, "restore"],
  ),
  "a follower's Lease is copied, and the copy expires": race(
    [SHARDED, SHARDED],
    ["copy", "r1"],
    ["wait", 12_000],
    ["freeze", "r1", 6000],
  ),
  "an heir with a shorter lease dies while a follower is frozen": race(
    [LONG, LONG, SHORT, SHORT],
    ["freeze", "r1", 22_000],
    ["leave", "r0"],
    ["wait", 500],
    ["crash", 0],
  ),
};
