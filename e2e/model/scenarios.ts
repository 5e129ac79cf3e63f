import fc from "fast-check";
import { HOOKS, ITEMS, itemOf, ROLES } from "./cast.js";
import { FAULTS, type Fault, LANES } from "./lane.js";
import { CRDS, DEFINITIONS, GADGETS, RESOURCES, WIDGETS } from "./state.js";
import type { Step } from "./steps.js";

export interface Scenario {
  /** Registered from the beginning. */
  readonly items: readonly string[];
  /** Established from the beginning, in v2 and v1, with the object `a`. */
  readonly crds: readonly string[];
  /** Taken before the catalog has asked anything. */
  readonly before?: readonly Step[];
  readonly steps: readonly Step[];
  /** Without it, every fault is mended and all must come to rest before the shutdown. */
  readonly abrupt?: boolean;
}

/** What a scenario dwells on. Steps race only when they meet, which is rare if each can be about anything. */
interface Theme {
  readonly items: readonly string[];
  readonly kinds: readonly string[];
  readonly lanes: readonly string[];
  readonly faults?: readonly Fault[];
  /** How often each sort of step comes. */
  readonly mix: Readonly<Record<"crds" | "objects" | "lanes" | "manager" | "hooks", number>>;
}

const CATALOG = [DEFINITIONS, "one CRD"];
const EVEN = { crds: 3, objects: 3, lanes: 3, manager: 3, hooks: 3 };
const CATALOG_RACES = { crds: 5, objects: 1, lanes: 6, manager: 3, hooks: 0 };
const CACHE_RACES = { crds: 2, objects: 5, lanes: 6, manager: 3, hooks: 1 };
const HOOK_RACES = { crds: 2, objects: 4, lanes: 1, manager: 3, hooks: 5 };
const BOTH = [WIDGETS, GADGETS];
const ANY_FAULT: readonly Fault[] = ["slow", "lagging", ...FAULTS];

export const LATE_LISTS: Theme = {
  items: ["plain"],
  kinds: [WIDGETS],
  lanes: [WIDGETS],
  faults: ["late"],
  mix: CACHE_RACES,
};

const THEMES: readonly Theme[] = [
  LATE_LISTS,
  { items: ITEMS, kinds: RESOURCES, lanes: LANES, mix: EVEN },
  { items: ["plain"], kinds: [WIDGETS], lanes: CATALOG, mix: CATALOG_RACES },
  { items: ["every", "labelled"], kinds: [WIDGETS], lanes: CATALOG, mix: CATALOG_RACES },
  { items: ["plain", "cleaner", "every"], kinds: BOTH, lanes: [...CATALOG, "discovery"], mix: CATALOG_RACES },
  {
    items: ["plain", "always", "labelled"],
    kinds: [WIDGETS],
    lanes: [WIDGETS, DEFINITIONS],
    mix: CACHE_RACES,
  },
  { items: ["plain", "cleaner", "switched"], kinds: BOTH, lanes: BOTH, mix: CACHE_RACES },
  { items: ["plain", "cleaner"], kinds: BOTH, lanes: [WIDGETS], mix: HOOK_RACES },
  { items: ["switched", "labelled"], kinds: [GADGETS], lanes: [GADGETS], mix: HOOK_RACES },
  { items: ["pair", "either"], kinds: RESOURCES, lanes: RESOURCES, mix: EVEN },
];

const one = <T>(choices: readonly T[]): fc.Arbitrary<T> => fc.constantFrom(...choices);

function step(weight: number, action: Step[0], ...rest: fc.Arbitrary<unknown>[]): fc.WeightedArbitrary<Step> {
  return { weight, arbitrary: fc.tuple(fc.constant(action), ...rest) as fc.Arbitrary<Step> };
}

export function scenariosOf({ items, kinds, lanes, faults = ANY_FAULT, mix }: Theme): fc.Arbitrary<Scenario> {
  const crds = CRDS.filter((each) => kinds.includes(each));
  const controllers = ROLES.filter((role) => items.includes(itemOf(role))).map((role) => role.name);
  const [crd, kind, lane, item, name] = [one(crds), one(kinds), one(lanes), one(items), one(["a", "b"])];
  const versions = one([["v2", "v1"], ["v1", "v2"], ["v1"], ["v2"]]);
  const flag = fc.boolean();
  const breakLane = step(4, "breakLane", lane, one(faults));
  const sorts = {
    crds: [
      step(5, "createCrd", crd, versions, flag),
      step(3, "establish", crd),
      step(2, "setVersions", crd, versions),
      step(2, "labelCrd", crd, flag),
      step(1, "terminateCrd", crd),
      step(2, "deleteCrd", crd),
      step(2, "recreateCrd", crd, flag),
    ],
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
  };
  const changes = fc.oneof(
    ...Object.entries(mix).map(([sort, weight]) => ({
      weight,
      arbitrary: fc.oneof(...sorts[sort as keyof typeof mix]),
    })),
  );
  const steps = fc.oneof(
    { weight: 7, arbitrary: changes },
    step(1, "race", changes, fc.nat(24), changes),
    step(2, "wait", one([20, 300, 1100, 5000, 17_000])),
  );
  const most = (all: readonly string[]) =>
    fc.oneof({ weight: 1, arbitrary: fc.subarray([...all]) }, { weight: 2, arbitrary: fc.constant(all) });
  return fc.record({
    items: most(items),
    crds: most(crds),
    before: fc.array(breakLane.arbitrary, { maxLength: 1 }),
    steps: fc.array(steps, { maxLength: 80, size: "max" }),
    abrupt: one([false, false, false, true]),
  });
}

export const scenarios: fc.Arbitrary<Scenario> = fc.oneof(...THEMES.map(scenariosOf));
