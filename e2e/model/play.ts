import { vi } from "vitest";
import { GRACE_MS } from "./cast.js";
import { checkControllersLeftNothing, checkNothingIsLeft, checkStep } from "./invariants.js";
import { LANES } from "./lane.js";
import type { Scenario } from "./scenarios.js";
import { CONFIGMAPS } from "./state.js";
import { type Step, take } from "./steps.js";
import { World } from "./world.js";

/** The longest backoff is 1,000 s, and one can follow another. */
const RECOVERY_MS = [0, 17_000, 17_000, 27_000, 100_000, 1_100_000, 1_100_000];

/** Plays a scenario on a fake clock, and throws with its trace as soon as a guarantee is broken. */
export async function play(scenario: Scenario): Promise<void> {
  const { random } = Math;
  let state = 1;
  // The same jitter each time, so that a failure can be played again.
  Math.random = () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
  vi.useFakeTimers({ now: 0 });
  try {
    const world = new World();
    await begin(world, scenario);
    for (const step of scenario.steps) await takeAndCheck(world, step);
    if (!scenario.abrupt) await recover(world);
    await shutDown(world);
  } finally {
    vi.useRealTimers();
    Math.random = random;
  }
}

async function begin(world: World, { items, crds, crowd = [], before = [] }: Scenario): Promise<void> {
  for (const name of crds) await take(world, ["createCrd", name, ["v2", "v1"], true]);
  for (const name of [...crds, CONFIGMAPS]) await take(world, ["putObject", name, "a", true]);
  for (const kind of crds) for (const name of crowd) await take(world, ["putObject", kind, name, true]);
  for (const item of items) await take(world, ["add", item]);
  for (const step of before) await take(world, step);
  world.start();
  await takeAndCheck(world, ["winLease"]);
}

/** Resolves with the names of the actors that had an excuse for being behind. */
async function takeAndCheck(world: World, step: Step): Promise<string[]> {
  await take(world, step);
  // Workers give way for a turn of the event loop, which takes a fake millisecond inside a timer.
  await vi.advanceTimersByTimeAsync(5);
  const behind = checkStep(world);
  throwIfViolated(world);
  return behind.map(({ id }) => id);
}

/** With every fault gone, each controller must come to do just what is expected of it. */
async function recover(world: World): Promise<void> {
  await take(world, ["mendHooks"]);
  for (const lane of LANES) await take(world, ["healLane", lane]);
  for (const finish of world.script.hanging.splice(0)) finish();
  await take(world, ["winLease"]);
  let behind: string[] = [];
  for (const ms of RECOVERY_MS) {
    behind = await takeAndCheck(world, ["wait", ms]);
    if (behind.length === 0) return;
  }
  world.check(false, 1, `these never came to rest: ${behind}`);
  throwIfViolated(world);
}

async function shutDown(world: World): Promise<void> {
  world.note("shutdown");
  world.shutDown();
  await takeAndCheck(world, ["wait", 0]);
  // Waiting when nothing hangs would give a forgotten timer the time to go off.
  if (world.running.has("controllers")) await takeAndCheck(world, ["wait", GRACE_MS]);
  checkControllersLeftNothing(world);
  world.stopCatalog.abort("Shutdown");
  await vi.advanceTimersByTimeAsync(0);
  checkNothingIsLeft(world);
  // What was abandoned or late comes back, and must leave no trace.
  const traces = (): number => world.trace.length + world.server.requests.length;
  const before = traces();
  world.script.behaviours.clear();
  for (const finish of world.script.hanging.splice(0)) finish();
  for (const lane of LANES) world.server.lane(lane).heal();
  await vi.advanceTimersByTimeAsync(0);
  world.check(traces() === before, 2, "something was logged or requested after the shutdown");
  checkStep(world);
  checkNothingIsLeft(world);
  throwIfViolated(world);
}

function throwIfViolated({ violations, trace }: World): void {
  if (violations.length > 0) throw new Error(`${violations[0]}\n${trace.slice(-120).join("\n")}`);
}
