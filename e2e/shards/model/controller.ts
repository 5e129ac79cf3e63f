import { map, merge, startWith } from "rxjs";
import { aborted, childOf, first, subscribe } from "../../../src/async/signals.js";
import { sleep } from "../../../src/async/time.js";
import { ALL_SHARDS } from "../../../src/kube/shards.js";

/** Stands in for a controller: it has a run in each term, as the real loop has, and tells the witness of its work. */
export async function standIn(replica, permit, witness): Promise<void> {
  const { withdrawn } = permit;
  const mayRun$ = permit.changed$.pipe(
    startWith(undefined),
    map(() => typeof permit.leadership() !== "string"),
  );
  while ((await first(mayRun$, withdrawn)) && !withdrawn.aborted) {
    const term = permit.leadership();
    if (typeof term !== "string") await run(replica, permit, term, witness);
  }
}

async function run(replica, { name, localShards, withdrawn, changed$ }, term, witness): Promise<void> {
  const stop = childOf(withdrawn, term.ended);
  const draining = [];
  /** Work ends with a last write, or at once with the term. */
  const workOn = (numbers, letGo) => {
    const work = witness.begin({
      replica,
      name,
      by: localShards?.by ?? "whole",
      shards: new Set(numbers),
      term,
    });
    return async (some) => {
      await sleep(replica.drainMs, term.ended);
      witness.write(work);
      witness.end(work, some);
      for (const number of some) letGo?.get(number)();
    };
  };
  if (!localShards) {
    const drain = workOn(ALL_SHARDS, undefined);
    await aborted(stop.signal);
    return drain(ALL_SHARDS);
  }
  const staying = new Map();
  const drainEach = (shards) => {
    for (const drain of new Set(shards.map((shard) => staying.get(shard))))
      draining.push(drain(shards.flatMap((shard) => (staying.get(shard) === drain ? shard.number : []))));
    for (const shard of shards) staying.delete(shard);
  };
  subscribe(merge(localShards.changed$, changed$).pipe(startWith(undefined)), stop.signal, () => {
    const moved = [...staying.keys()].filter(({ leave }) => leave.signal.aborted);
    replica.shardsTakenAway += moved.length;
    drainEach(moved);
    const come = localShards.all.filter((shard) => !shard.leave.signal.aborted && !staying.has(shard));
    if (come.length === 0) return;
    const letGo = new Map(come.map((shard) => [shard.number, localShards.use(shard)]));
    const drain = workOn([...letGo.keys()], letGo);
    for (const shard of come) staying.set(shard, drain);
  });
  await aborted(stop.signal);
  drainEach([...staying.keys()]);
  await Promise.all(draining);
}
