import fc from "fast-check";
import { FAULTS, TARGETS } from "./link.js";
import { BUILDS, TIMINGS } from "./replica.js";
import { EDITS } from "./steps.js";

const oneOf = fc.constantFrom;
const step = (name, ...args) => fc.tuple(fc.constant(name), ...args);
const weighted = (...pairs) => fc.oneof(...pairs.map(([weight, arbitrary]) => ({ weight, arbitrary })));

const YEAR_MS = 365 * 86_400_000;
const skew = oneOf(0, 20_000, -20_000, 9 * YEAR_MS, -9 * YEAR_MS);
const who = oneOf(0, 0, 1, 1, 2, 3);
const whos = fc.array(who, { minLength: 1, maxLength: 3 });
/** Around a request, a round, the renew deadline and the lease duration. */
const length = oneOf(20, 700, 3000, 6000, 9500, 12_000, 15_500, 22_000, 45_000);
const gap = oneOf(0, 3, 8, 20, 60, 400);
const requests = oneOf(0, 0, 1, 2, 3);
const wait = step("wait", fc.oneof(gap, fc.nat(2500), oneOf(5000, 9000, 14_000, 17_000)));

const podsOf = (build, timing) =>
  fc.record({
    build,
    timing,
    drainMs: oneOf(0, 50, 50, 3000, 20_000),
    skewMs: skew,
    speed: oneOf(1, 1, 0.98, 1.02),
  });

const comings = (pod) => [
  [3, step("join", pod)],
  [3, whos.map((some) => ["leave", ...some])],
  [1, step("roll", pod, oneOf(5, 100, 2000))],
];
const clean = (pod) => [
  [1, step("cleanly", fc.record({ join: pod, count: oneOf(1, 1, 2) }))],
  [2, step("cleanly", fc.record({ leave: whos, gapMs: gap }))],
];
const faults = [
  [2, step("crash", who, requests)],
  [3, step("freeze", who, length, requests)],
  [2, step("fault", who, oneOf("lost"), oneOf("all"), length)],
  [
    6,
    step("fault", fc.oneof(who, who, oneOf("all")), oneOf(...FAULTS), oneOf(...Object.keys(TARGETS)), length),
  ],
  [2, step("lag", fc.oneof(who, oneOf("all")), oneOf(300, 2000, 3000, 4900, 7000), length)],
  [1, step("skew", who, skew)],
];
const changes = [[4, step("set", who, oneOf("app", "jobs"), oneOf("name", "namespace", "whole", null))]];
const edit = step("edit", who, oneOf("delete", "restore", ...Object.keys(EDITS)));
const cutOff = fc.oneof(step("freeze", who, length), step("fault", who, oneOf("lost"), oneOf("all"), length));
const edits = [
  [4, edit],
  // An edit is put right within milliseconds, unless a replica misses it.
  [6, step("together", cutOff, edit)],
];

function scenariosOf(pod, kinds, maxLength = 7) {
  const pairs = fc.array(fc.tuple(weighted(...kinds), wait), { maxLength, size: "max" });
  return fc.record({
    seed: fc.noShrink(fc.nat(9999)),
    pods: fc.array(pod, { minLength: 2, maxLength: 4 }),
    steps: pairs.map((all) => all.flat()),
  });
}

const alike = podsOf(oneOf("byName"), oneOf("usual"));
const anyBuild = podsOf(oneOf(...Object.keys(BUILDS)), oneOf("usual"));
const oldOrNew = podsOf(oneOf("byName", "plain"), oneOf("usual"));
const anyTiming = podsOf(oneOf("byName"), oneOf(...Object.keys(TIMINGS)));
const anyPod = podsOf(oneOf("byName", ...Object.keys(BUILDS)), oneOf("usual", ...Object.keys(TIMINGS)));
const kill = [1, step("kill", who)];

export const THEMES = {
  clean: scenariosOf(alike, [...clean(alike), kill], 4),
  faults: scenariosOf(alike, [...comings(alike), ...faults]),
  upgrades: scenariosOf(oldOrNew, [...comings(oldOrNew), ...comings(oldOrNew), ...faults, kill]),
  builds: scenariosOf(anyBuild, [...comings(anyBuild), ...comings(anyBuild), ...changes, ...faults, kill]),
  settings: scenariosOf(anyTiming, [...comings(anyTiming), ...clean(anyTiming), ...faults, kill]),
  edits: scenariosOf(alike, [...comings(alike), ...faults, ...edits, ...edits]),
  everything: scenariosOf(anyPod, [
    ...comings(anyPod),
    ...clean(anyPod),
    ...changes,
    ...faults,
    ...edits,
    kill,
  ]),
};
