import fc from "fast-check";
import { test } from "vitest";
import { expectCaught } from "../support/plant.js";
import { scenarios, scenariosOf } from "./scenarios.js";
import { WIDGETS } from "./state.js";
import { CHANGES_OF_KIND, EVERYTHING, LATE_LISTS, QUEUES, RESTORES } from "./themes.js";

const REQUEUES_ARE_FRESH = {
  file: "run/keys/causes.ts",
  right: 'requeue: "due",\n  retry: "due",',
  wrong: 'requeue: "fresh", retry: "fresh",',
};
const FRESH_ALWAYS_FIRST = {
  file: "async/work-queue.ts",
  right: "newcomers > 0 && this.#ahead.length < FRESH_IN_A_ROW",
  wrong: "fresh.size > 0",
};

/** Each reconcile hangs, with objects to spare, for longer than it takes to be stuck. */
const allHang = (item) =>
  fc.constant({
    items: [item],
    crds: [WIDGETS],
    crowd: [..."cde"],
    before: [["breakHook", item, "reconcile", "hang"]],
    steps: [["wait", 5000]],
  });

const BUGS = [
  {
    bug: "an informer released twice",
    edits: [
      {
        file: "cache/shared-cache.ts",
        right: "informer.users.delete(user);",
        wrong: "informer.users.delete(user); informer.users.delete([...informer.users][0]);",
      },
    ],
    caughtAs: /^guarantee [1689]/,
  },
  {
    bug: "a CRD keyed by name",
    edits: [
      { file: "catalog/crds/fetch.ts", right: "incarnation: uid,", wrong: "incarnation: metadata.name," },
    ],
    caughtAs: /^guarantee 3: \S+ still runs on/,
  },
  {
    bug: "revisions that are rounded to numbers",
    edits: [{ file: "kube/objects.ts", right: "BigInt(resourceVersion)", wrong: "Number(resourceVersion)" }],
    caughtAs: /^guarantee/,
  },
  {
    bug: "a late list applied after a stop",
    edits: [
      { file: "cache/informer.ts", right: "if (!signal.aborted) this.replace(", wrong: "this.replace(" },
    ],
    caughtAs: /^guarantee 2: a dropped informer of \S+ holds objects/,
    among: scenariosOf(LATE_LISTS),
  },
  {
    bug: "a change during a reconcile forgotten",
    edits: [{ file: "async/work-queue.ts", right: "if (again) this.add(key, again);", wrong: "" }],
    caughtAs: /last reconciled|stranded/,
  },
  {
    bug: "a write without a look at the lease",
    edits: [{ file: "run/hooks/ctx.ts", right: "guard: () => term.check()", wrong: "guard: undefined" }],
    caughtAs: /^guarantee 10: \S+ wrote without the lease/,
    among: scenariosOf(EVERYTHING),
  },
  {
    bug: "a stuck call that keeps its worker",
    edits: [{ file: "run/run.ts", right: "concurrency: 1, stuckAfterMs,", wrong: "concurrency: 1," }],
    caughtAs: /^guarantee 11: \S+ has a free worker/,
    among: allHang("every"),
  },
  {
    bug: "a stuck call that lifts a given concurrency",
    edits: [
      {
        file: "run/run.ts",
        right: "{ concurrency, rateLimit, slice }",
        wrong: "{ concurrency, stuckAfterMs, rateLimit, slice }",
      },
    ],
    caughtAs: /^guarantee 9: \S+ has more workers/,
    among: allHang("busy"),
  },
  {
    bug: "a timer that outlives its run",
    edits: [{ file: "run/lifetime.ts", right: "cancelTimer?.();", wrong: "" }],
    caughtAs: /^guarantee 2: \d+ timers are left/,
  },
  {
    bug: "requeues and retries in a fresh line that always goes first",
    edits: [REQUEUES_ARE_FRESH, FRESH_ALWAYS_FIRST],
    caughtAs: /^guarantee 11: \S+ starves/,
    among: scenariosOf(QUEUES),
  },
  {
    bug: "changes that queue behind requeues and retries",
    edits: [REQUEUES_ARE_FRESH],
    caughtAs: /^guarantee 11: \S+ puts waiting work before/,
    among: scenariosOf(QUEUES),
  },
  {
    bug: "one map of unshown writes for all kinds",
    edits: [
      {
        file: "run/writes/own-write.ts",
        right: "of({ name, incarnation }: Served): Map<string, OwnWrite> {",
        wrong: 'of(_, name = "", incarnation = "") {',
      },
      // Its UID would give the other kind's object away.
      { file: "run/keys/keys.ts", right: "object, gone, wasCached);", wrong: "object, gone);" },
    ],
    caughtAs: /^guarantee 11: mover has a free worker/,
    among: scenariosOf(CHANGES_OF_KIND),
  },
  {
    bug: "a failing key woken by its own write",
    edits: [
      {
        file: "run/keys/triggers.ts",
        right: "keys.changed(id, cause);\n    else",
        wrong: "keys.enqueue(id, cause); else",
      },
    ],
    caughtAs: /^guarantee 9: \S+ retried \S+ \d+ ms before its backoff/,
    among: scenariosOf(QUEUES),
  },
  {
    bug: "a failing key deaf to the changes of others",
    edits: [
      { file: "run/keys/keys.ts", right: "record?.madeWhileFailing(id, cause)", wrong: "record?.failure" },
    ],
    caughtAs: /^guarantee 11: .*(is changed and gets no turn|before the change of)/,
    among: scenariosOf(QUEUES),
  },
  {
    bug: "an object finalized outside the selector against finalizeOnLeave",
    edits: [
      {
        file: "run/hooks/finalizer.ts",
        right: "this.findsStrays = finalizeOnLeave && hasSelector(resource);",
        wrong: "this.findsStrays = hasSelector(resource);",
      },
    ],
    caughtAs: /^guarantee 13: sharer/,
  },
  {
    bug: "a watch from a revision that a restore has undone",
    edits: [{ file: "cache/list-watch.ts", right: "if (present < from) open.abort(WENT_BACK);", wrong: "" }],
    caughtAs: /in its cache|last reconciled/,
    among: scenariosOf(RESTORES),
  },
  {
    bug: "a watch resumed on a server that was down",
    edits: [
      {
        file: "cache/list-watch.ts",
        right: 'if (isNetworkError(error, "ECONNREFUSED")) return true;',
        wrong: "",
      },
    ],
    caughtAs: /in its cache|last reconciled/,
    among: scenariosOf(RESTORES),
  },
  {
    bug: "a wait for a write that a restore has undone",
    edits: [{ file: "run/writes/lost-writes.ts", right: "keys.lostWrite(id, stored);", wrong: ";" }],
    caughtAs: /last reconciled|has a free worker/,
    among: scenariosOf(RESTORES),
  },
];

test.for(BUGS)("the model catches $bug", (bug) =>
  expectCaught({ among: scenarios, ...bug }, () => import("./play.js")),
);
