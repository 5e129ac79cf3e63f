import { describe, test } from "vitest";
import { play } from "./play.js";

const SHARDED = { build: "byName" } as const;
const THREE = [SHARDED, SHARDED, SHARDED];
const MINUTE = 60_000;
/** No term ends, and all shards are worked on before and after. */
const allServed = (ms) => [
  ["evenOut", 0],
  ["undisturbed", ms],
  ["evenOut", 0],
];

describe.for([
  { when: "before the server acts", there: 1 },
  { when: "after the server has acted", there: 0 },
  { when: "on both ways, by chance", there: undefined },
])("while each request loses 2 s $when", ({ there }) => {
  const lag = (who, forMs) => ["lag", who, 2000, forMs, there];

  test.for(["all", 0, 1])("every shard stays served (slow: %s)", (who) =>
    play({ seed: 1, pods: THREE, steps: [["rest"], lag(who, 5 * MINUTE), ...allServed(5 * MINUTE)] }),
  );

  test("replicas that start divide the shards and keep them", () =>
    play({
      seed: 2,
      pods: [],
      steps: [
        ["together", ...THREE.map((pod) => ["join", pod]), lag("all", 2 * MINUTE)],
        ["evenOut", MINUTE],
        ...allServed(MINUTE),
      ],
    }));

  test("a follower's death interrupts no other replica", () =>
    play({
      seed: 3,
      pods: THREE,
      steps: [["rest"], lag("all", MINUTE), ["crash", 1], ["undisturbed", MINUTE], ["evenOut", 0]],
    }));
});

test("a longer renew deadline allows slower requests", () =>
  play({
    seed: 4,
    pods: THREE.map((pod) => ({ ...pod, timing: "long" })),
    steps: [["rest"], ["lag", "all", 7000, 5 * MINUTE], ...allServed(5 * MINUTE)],
  }));

test("without shards, a standby takes over and stays while each request takes 4.5 s", () =>
  play({
    seed: 5,
    pods: [{ build: "plain" }, { build: "plain" }],
    steps: [["lag", "all", 4500, 2 * MINUTE, 0], ["crash", 0], ["evenOut", MINUTE], ...allServed(MINUTE)],
  }));
