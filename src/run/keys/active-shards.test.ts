import { NEVER } from "rxjs";
import { expect, test } from "vitest";
import { childOf } from "../../async/signals.js";
import { nextTurn } from "../../async/time.js";
import { LocalShards } from "../../cache/local-shards.js";
import { ALL_SHARDS } from "../../kube/shards.js";
import { ActiveShards } from "./active-shards.js";

test("all idle shards that leave cost one pass over the keys, and a busy one waits for its call", async () => {
  const localShards = new LocalShards("name");
  const stop = childOf();
  const kinds = { primary: { stores: () => true }, owned: [], changed$: NEVER };
  let passes = 0;
  const keys = {
    active: new Map([["busy", 0]]),
    owedDeleted: [],
    enqueueAll() {},
    forgetAll: () => passes++,
  };
  const activeShards = new ActiveShards({ kinds, stopping: stop.signal, graceMs: 60_000 }, localShards, keys);
  const held = () => localShards.all.map(({ number }) => number);
  localShards.grant(ALL_SHARDS);
  activeShards.follow(stop.signal);

  localShards.grant([]);
  await nextTurn();
  expect([passes, held(), activeShards.admits("busy")]).toEqual([1, [localShards.numberOf("busy")], false]);
  keys.active.clear();
  activeShards.turnEnded("busy");
  await nextTurn();
  expect([passes, held()]).toEqual([2, []]);
});
