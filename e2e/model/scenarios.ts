import fc from "fast-check";
import { HOOKS, itemOf, ROLES } from "./cast.js";
import { FAULTS, type Fault } from "./lane.js";
import { plansOver } from "./plans.js";
import { RESTARTS } from "./server.js";
import { CRDS, DEFINITIONS } from "./state.js";
import type { Step } from "./steps.js";
import { READ_THEMES, type Sort, THEMES, type Theme } from "./themes.js";

export interface Scenario {
  /** Registered from the beginning. */
  readonly items: readonly string[];
  /** Established from the beginning, in v2 and v1, with the object `a`. */
  readonly crds: readonly string[];
  /** More objects that each of those has. */
  readonly crowd?: readonly string[];
  /** Taken before the catalog has asked anything. */
  readonly before?: readonly Step[];
  readonly steps: readonly Step[];
  /** Without it, every fault is mended and all must come to rest before the shutdown. */
  readonly abrupt?: boolean;
}

const ANY_FAULT: readonly Fault[] = ["slow", "lagging", ...FAULTS];

const one = <T>(choices: readonly T[]): fc.Arbitrary<T> => fc.constantFrom(...choices);

function step(weight: number, action: Step[0], ...rest: fc.Arbitrary<unknown>[]): fc.WeightedArbitrary<Step> {
  return { weight, arbitrary: fc.tuple(fc.constant(action), ...rest) as fc.Arbitrary<Step> };
}

export function scenariosOf(theme: Theme): fc.Arbitrary<Scenario> {
  const { items, kinds, lanes, faults = ANY_FAULT, crowd = [], planned, mix } = theme;
  const crds = CRDS.filter((each) => kinds.includes(each));
  const controllers = ROLES.filter((role) => items.includes(itemOf(role))).map((role) => role.name);
  // Only a reconcile that takes time can be repeated without end, and still let the clock move.
  const slow = ROLES.filter((role) => items.includes(itemOf(role)) && role.takesMs).map((role) => role.name);
  const names = ["a", "b", ...crowd];
  const [crd, kind, lane, item, name] = [one(crds), one(kinds), one(lanes), one(items), one(names)];
  const versions = one([["v2", "v1"], ["v1", "v2"], ["v1"], ["v2"]]);
  const flag = fc.boolean();
  const breakLane = step(4, "breakLane", lane, one(faults));
  const sorts: Record<Sort, fc.WeightedArbitrary<Step>[]> = {
    crds: [
      step(5, "createCrd", crd, versions, flag),
      step(3, "establish", crd),
      step(2, "setVersions", crd, versions),
      step(2, "labelCrd", crd, flag),
      step(1, "terminateCrd", crd),
      step(2, "deleteCrd", crd),
      step(2, "recreateCrd", crd, flag),
    ],
    versions: [step(1, "setVersions", crd, one([["v1"], ["v2"]]))],
    objects: [
      step(5, "putObject", kind, name, one([true, true, false])),
      step(2, "deleteObject", kind, name),
    ],
    lanes: [
      breakLane,
      step(4, "healLane", lane),
      step(3, "deliver", lane, fc.nat(3)),
      step(2, "cut", one(lanes.filter((each) => each === DEFINITIONS || kinds.includes(each))), flag),
    ],
    manager: [
      step(2, "setSwitch", flag),
      step(5, "add", item),
      step(3, "remove", item),
      step(2, "restart"),
      step(2, "restart", one([...controllers, ...items])),
      step(4, "winLease"),
      step(1, "loseLease"),
      step(1, "outliveLease"),
    ],
    hooks: [
      step(4, "breakHook", one(controllers), one(["reconcile", ...HOOKS]), one(["hang", "throw"])),
      step(1, "mendHooks"),
      step(3, "finishCall", fc.nat(3)),
    ],
    keys: mix.keys
      ? [
          step(3, "setReconcile", one(slow), one(["poll", "poll", "throw", "complain"])),
          step(4, "setReconcile", one(slow), one(["poll", "throw", "complain"]), name),
          step(1, "mendHooks"),
        ]
      : [],
    plans: planned
      ? [
          step(4, "setPlan", name, plansOver(planned, names)),
          step(1, "setOwner", one(planned), name, name),
          step(1, "setOwner", one(planned), name),
          step(2, "vanish", one(planned), name),
          { ...breakLane, weight: 2 },
        ]
      : [],
    restores: [step(1, "snapshot"), step(1, "restore", one(RESTARTS))],
  };
  const changes = fc.oneof(
    ...Object.entries(mix).map(([sort, weight]) => ({
      weight,
      arbitrary: fc.oneof(...sorts[sort as Sort]),
    })),
  );
  const steps = fc.oneof(
    { weight: 7, arbitrary: changes },
    step(1, "race", changes, fc.nat(24), changes),
    step(2, "wait", one([20, 300, 1100, 5000, 17_000, ...(mix.restores ? [61_000] : [])])),
    ...(mix.keys
      ? [
          step(
            1,
            "churn",
            kind,
            fc.subarray(names, { maxLength: Math.min(6, names.length) }),
            one([300, 1100, 9000]),
          ),
        ]
      : []),
  );
  const most = (all: readonly string[]) =>
    fc.oneof({ weight: 1, arbitrary: fc.subarray([...all]) }, { weight: 2, arbitrary: fc.constant(all) });
  const firstFault = fc.array(breakLane.arbitrary, { maxLength: 1 });
  const firstPlans = planned
    ? names.map((each) => step(1, "setPlan", one([each]), plansOver(planned, names)))
    : [];
  return fc.record({
    items: most(items),
    crds: most(crds),
    crowd: fc.constant(crowd),
    before: fc
      .tuple(firstFault, ...firstPlans.map(({ arbitrary }) => arbitrary))
      .map(([faults, ...plans]) => [...faults, ...plans]),
    steps: fc.array(steps, { maxLength: 80, size: "max" }),
    abrupt: one([false, false, false, true]),
  });
}

export const scenarios: fc.Arbitrary<Scenario> = fc.oneof(...THEMES.map(scenariosOf));
export const readScenarios: fc.Arbitrary<Scenario> = fc.oneof(...READ_THEMES.map(scenariosOf));
