import { DROP } from "../support/markers.js";
import { scenarios, scenariosOf } from "./scenarios.js";
import { CONFIGMAPS, GADGETS, WIDGETS } from "./state.js";
import {
  CHANGES_OF_KIND,
  EVERYTHING,
  LATE_LISTS,
  QUEUES,
  RESTORES,
  readsOf,
  UNSHOWN_WRITES,
} from "./themes.js";

const REQUEUES_ARE_FRESH = {
  "changes that queue behind requeues": "fresh",
  "changes that queue behind retries": "fresh",
};

/** Each reconcile hangs, with objects to spare, for longer than it takes to be stuck. */
const allHang = (item) => ({
  items: [item],
  crds: [WIDGETS],
  crowd: [..."cde"],
  before: [["breakHook", item, "reconcile", "hang"]],
  steps: [["wait", 5000]],
});

/** A `get` reads first. It then subscribes if `when` holds for what it has `found`. */
const subscribingAfterwards = (when) => ({
  "a change between a read and its subscription": (code) => `void (this.afterwards = () => ${code})`,
  "a read of an absent object that is forgotten": (code) =>
    `((found) => (${when} && this.afterwards(), found))(${code})`,
});

export const BUGS = [
  {
    bug: "an informer released twice",
    edit: (code) => code.replace(/^(.*)\.delete\(.*/s, "$&, $1.delete([...$1][0])"),
    caughtAs: /^guarantee [1689]/,
    among: scenarios,
  },
  {
    bug: "a CRD keyed by name",
    edit: "always the same",
    caughtAs: /^guarantee 3: \S+ still runs on/,
    among: scenarios,
  },
  {
    bug: "revisions that are rounded to numbers",
    edit: (code) => `Number(${code})`,
    caughtAs: /^guarantee/,
    among: scenarios,
  },
  {
    bug: "a late list applied after a stop",
    edit: true,
    caughtAs: /^guarantee 2: a dropped informer of \S+ holds objects/,
    among: scenariosOf(LATE_LISTS),
  },
  {
    bug: "a change during a reconcile forgotten",
    edit: DROP,
    caughtAs: /last reconciled|stranded/,
    among: scenarios,
  },
  {
    bug: "a write without a look at the lease",
    edit: DROP,
    caughtAs: /^guarantee 10: \S+ wrote without the lease/,
    among: scenariosOf(EVERYTHING),
  },
  {
    bug: "a stuck call that keeps its worker",
    edit: false,
    caughtAs: /^guarantee 11: \S+ has a free worker/,
    scenario: allHang("every"),
  },
  {
    bug: "a stuck call that lifts a given concurrency",
    edit: true,
    caughtAs: /^guarantee 9: \S+ has more workers/,
    scenario: allHang("busy"),
  },
  {
    bug: "a timer that outlives its run",
    edit: DROP,
    caughtAs: /^guarantee 2: \d+ timers are left/,
    among: scenarios,
  },
  {
    bug: "requeues and retries in a fresh line that always goes first",
    edits: { ...REQUEUES_ARE_FRESH, "a fresh line that always goes first": DROP },
    caughtAs: /^guarantee 11: \S+ starves/,
    among: scenariosOf(QUEUES),
  },
  {
    bug: "changes that queue behind requeues and retries",
    edits: REQUEUES_ARE_FRESH,
    caughtAs: /^guarantee 11: \S+ puts waiting work before/,
    among: scenariosOf(QUEUES),
  },
  {
    bug: "one map of unshown writes for all kinds",
    edits: {
      "one map of unshown writes for all kinds": (code) => `this.theFirst ??= ${code}`,
      // Its UID would give the other kind's object away.
      "a wait for a write to an object that has been replaced": undefined,
    },
    caughtAs: /^guarantee 11: mover has a free worker/,
    among: scenariosOf(CHANGES_OF_KIND),
  },
  {
    bug: "a failing key woken by its own write",
    edit: false,
    caughtAs: /^guarantee 9: \S+ retried \S+ \d+ ms before its backoff/,
    among: scenariosOf(QUEUES),
  },
  {
    bug: "a failing key deaf to the changes of others",
    edit: true,
    caughtAs: /^guarantee 11: .*(is changed and gets no turn|before the change of)/,
    among: scenariosOf(QUEUES),
  },
  {
    bug: "an object finalized outside the selector against finalizeOnLeave",
    edit: true,
    caughtAs: /^guarantee 13: sharer/,
    among: scenarios,
  },
  {
    bug: "a watch from a revision that a restore has undone",
    edit: DROP,
    caughtAs: /in its cache|last reconciled/,
    among: scenariosOf(RESTORES),
  },
  {
    bug: "a watch resumed on a server that was down",
    edit: DROP,
    caughtAs: /in its cache|last reconciled/,
    among: scenariosOf(RESTORES),
  },
  {
    bug: "a wait for a write that a restore has undone",
    edit: DROP,
    caughtAs: /last reconciled|has a free worker/,
    among: scenariosOf(RESTORES),
  },
  {
    bug: "a change between a read and its subscription",
    edits: subscribingAfterwards("true"),
    caughtAs: /^guarantee 16: .* got \[.+\] from (get|need|await|ensure) /,
    // The event of the change overtakes the answer to the read.
    scenario: {
      items: ["reader"],
      crds: [WIDGETS],
      steps: [
        ["breakLane", CONFIGMAPS, "slow"],
        ["setPlan", "a", [["get", CONFIGMAPS, "a"]]],
        ["putObject", CONFIGMAPS, "a", true],
        ["deliver", CONFIGMAPS, 1],
      ],
    },
  },
  {
    bug: "a read of an absent object that is forgotten",
    edits: subscribingAfterwards("found"),
    caughtAs: /^guarantee 16: .* got \[\] from (get|await) /,
    among: scenariosOf(readsOf(GADGETS, ["lagging"])),
  },
  {
    bug: "a cache that is behind an own write",
    edit: undefined,
    caughtAs: /^guarantee 15: /,
    among: scenariosOf(readsOf(GADGETS, ["lagging"])),
  },
  {
    bug: "a written object that a new list lacks, with no call for that",
    edit: false,
    caughtAs: /^guarantee 16: .*(but the server has|none followed)/,
    among: scenariosOf(UNSHOWN_WRITES),
  },
  {
    bug: "a stranger held whole",
    edit: true,
    caughtAs: /^guarantee 17: /,
    among: scenariosOf(readsOf(CONFIGMAPS)),
  },
  {
    bug: "a waiting object that spins",
    edit: 1000,
    caughtAs: /^guarantee 16: \S+ \S+ spins/,
    among: scenariosOf(readsOf(GADGETS)),
  },
];
