import { NEVER } from "rxjs";
import { expect, test } from "vitest";
import { childOf } from "../../async/signals.js";
import { nextTurn } from "../../async/time.js";
import { Share } from "../../cache/share.js";
import { ALL_SHARDS } from "../../kube/shards.js";
import { Holding } from "./holding.js";

test("all idle shards that leave cost one pass over the keys, and a busy one waits for its call", async () => {
  const share = new Share("name");
  const stop = childOf();
  const kinds = { primary: { stores: () => true }, owned: [], changed$: NEVER };
  let passes = 0;
  const keys = {
    active: new Map([["busy", 0]]),
    owedDeleted: [],
    enqueueAll() {},
    forgetAll: () => passes++,
  };
  const holding = new Holding({ kinds, stopping: stop.signal, graceMs: 60_000 }, share, keys);
  const held = () => share.shards.map(({ number }) => number);
  share.grant(ALL_SHARDS);
  holding.follow(stop.signal);

  share.grant([]);
  await nextTurn();
  expect([passes, held(), holding.admits("busy")]).toEqual([1, [share.numberOf("busy")], false]);
  keys.active.clear();
  holding.turnEnded("busy");
  await nextTurn();
  expect([passes, held()]).toEqual([2, []]);
});
