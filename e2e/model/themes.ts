import { ITEMS, READERS } from "./cast.js";
import { FAULTS, type Fault, LANES } from "./lane.js";
import { CONFIGMAPS, DEFINITIONS, GADGETS, GIZMOS, RESOURCES, WIDGETS } from "./state.js";

export type Sort =
  "crds" | "versions" | "objects" | "lanes" | "manager" | "hooks" | "keys" | "restores" | "plans";

/** What a scenario dwells on. Steps race only when they meet, which is rare if each can be about anything. */
export interface Theme {
  readonly items: readonly string[];
  readonly kinds: readonly string[];
  readonly lanes: readonly string[];
  readonly faults?: readonly Fault[];
  /** More objects than `a` and `b`, so that there is a queue. */
  readonly crowd?: readonly string[];
  /** The kinds that the keys' plans read and write. */
  readonly planned?: readonly string[];
  /** How often each sort of step comes. */
  readonly mix: Readonly<Partial<Record<Sort, number>>>;
}

const CATALOG = [DEFINITIONS, "one CRD"];
const EVEN = { crds: 3, objects: 3, lanes: 3, manager: 3, hooks: 3 };
const CATALOG_RACES = { crds: 5, objects: 1, lanes: 6, manager: 3, hooks: 0 };
const CACHE_RACES = { crds: 2, objects: 5, lanes: 6, manager: 3, hooks: 1 };
const HOOK_RACES = { crds: 2, objects: 4, lanes: 1, manager: 3, hooks: 5 };
const BOTH = [WIDGETS, GADGETS];

export const LATE_LISTS: Theme = {
  items: ["plain"],
  kinds: [WIDGETS],
  lanes: [WIDGETS],
  faults: ["late"],
  mix: CACHE_RACES,
};

export const QUEUES: Theme = {
  items: ["busy"],
  kinds: [WIDGETS],
  lanes: [WIDGETS],
  crowd: [..."cdefghijkl"],
  mix: { objects: 4, lanes: 1, manager: 2, hooks: 1, keys: 4 },
};

export const CHANGES_OF_KIND: Theme = {
  items: ["mover"],
  kinds: [GIZMOS, GADGETS],
  lanes: [GIZMOS, GADGETS],
  faults: ["lagging"],
  mix: { versions: 12, crds: 1, objects: 6, lanes: 4, manager: 1, hooks: 1, keys: 1 },
};

export const RESTORES: Theme = {
  items: ["plain", "always", "busy"],
  kinds: [WIDGETS, CONFIGMAPS],
  lanes: [WIDGETS, CONFIGMAPS],
  faults: ["slow", "lagging"],
  mix: { objects: 5, lanes: 3, manager: 1, restores: 2 },
};

export const EVERYTHING: Theme = {
  items: ITEMS,
  kinds: RESOURCES,
  lanes: LANES,
  mix: { ...EVEN, restores: 2 },
};

export const THEMES: readonly Theme[] = [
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
  QUEUES,
  {
    items: ["busy", "plain", "sharer"],
    kinds: [WIDGETS],
    lanes: [WIDGETS],
    mix: { ...CACHE_RACES, keys: 4 },
  },
  CHANGES_OF_KIND,
  RESTORES,
  {
    items: ["plain", "every", "labelled"],
    kinds: [WIDGETS],
    lanes: [...CATALOG, WIDGETS],
    mix: { ...CATALOG_RACES, objects: 4, restores: 2 },
  },
  {
    items: ["cleaner", "sharer", "busy"],
    kinds: BOTH,
    lanes: [WIDGETS],
    mix: { ...CACHE_RACES, keys: 2, restores: 2 },
  },
  EVERYTHING,
];

const READ_RACES = { objects: 5, lanes: 6, plans: 4, manager: 1 };

/** Every read and write is of one kind, whose watch is late. */
export const readsOf = (kind: string, faults: readonly Fault[] = ["slow", "lagging"]): Theme => ({
  items: READERS,
  kinds: [...new Set([WIDGETS, kind])],
  lanes: [kind],
  faults,
  planned: [kind],
  mix: READ_RACES,
});

/** Little else happens, so that a write's event is still on its way when a new list takes its place. */
export const UNSHOWN_WRITES: Theme = {
  ...readsOf(GADGETS, ["lagging"]),
  mix: { plans: 1 },
};

const ALL_READS = { items: READERS, kinds: [...BOTH, CONFIGMAPS], planned: [...BOTH, CONFIGMAPS] };

export const READ_THEMES: readonly Theme[] = [
  readsOf(GADGETS),
  readsOf(CONFIGMAPS),
  readsOf(WIDGETS),
  UNSHOWN_WRITES,
  readsOf(CONFIGMAPS, FAULTS),
  { ...readsOf(GADGETS), mix: { ...READ_RACES, restores: 2 } },
  { ...readsOf(CONFIGMAPS), mix: { ...READ_RACES, restores: 2 } },
  { ...readsOf(GADGETS, FAULTS), lanes: [GADGETS, ...CATALOG], mix: { ...READ_RACES, crds: 3, versions: 1 } },
  { ...readsOf(GADGETS), items: [...READERS, "plain", "labelled"], mix: { ...READ_RACES, manager: 4 } },
  { ...ALL_READS, lanes: [...ALL_READS.kinds, ...CATALOG], mix: { ...EVEN, plans: 3, restores: 1 } },
];
