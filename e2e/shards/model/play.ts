import type { Pod } from "./replica.js";
import { comeToRest, longestDrain, stayAtRest, within } from "./rest.js";
import { type Step, take } from "./steps.js";
import { World } from "./world.js";

export interface Scenario {
  /** Of latencies, jitter and ids. */
  readonly seed: number;
  readonly pods: readonly Pod[];
  readonly steps: readonly Step[];
}

/** Plays a scenario, and throws with its trace as soon as a guarantee is broken. */
export async function play({ seed, pods, steps }: Scenario): Promise<void> {
  const world = new World();
  const uninstall = world.clock.install(seed);
  try {
    for (const pod of pods) await take(world, ["join", pod]);
    await world.advance(1000);
    for (const step of steps) await take(world, step);
    await comeToRest(world);
    await stayAtRest(world);
    await leaveTogether(world);
  } finally {
    uninstall();
  }
}

async function leaveTogether(world: World): Promise<void> {
  const { staying, server } = world;
  if (staying.length === 0) return;
  const own = new Set(staying.map(({ identity }) => identity));
  world.note("all leave");
  for (const replica of staying) replica.leave();
  await within(world, longestDrain(world) + 1000, ({ live }) => live[0] && `${live[0].name} has not exited`);
  await world.advance(100);
  if (server.holder) await world.fail("the leader's Lease is held after all have left");
  for (const { metadata, spec } of server.leases.values())
    if (own.has(spec.holderIdentity)) await world.fail(`${metadata.name} is there after all have left`);
}
