import fc from "fast-check";
import { startCluster } from "oncrd/testing";
import { afterAll, describe, expect, test, vi } from "vitest";
import { CONTROLLER_MANAGER } from "../../support/controller-manager.js";
import { plant } from "../../support/plant.js";
import { searchOf } from "../../support/search.js";
import { play } from "./play.js";
import { scenarios } from "./scenarios.js";

/** `skip` passes over the first scenarios, where they are known not to show the bug. */
const BUGS = [
  {
    bug: "pruning of all that has the owner's reference",
    file: "src/run/children/plan.ts",
    right:
      'labels?.[MARK_PREFIX + controller] === "owned" &&\n    appliedTo(object, controller) !== undefined',
    wrong: "true",
    caughtAs: /was deleted, although the operator had never applied it/,
  },
  {
    bug: "pruning before the new is applied",
    file: "src/run/children/plan.ts",
    right: 'state !== "waiting" && state !== "failed"',
    wrong: "true",
    caughtAs: /was deleted, although a listed child had yet to be applied/,
    skip: 4,
  },
  {
    bug: "adoption without leave",
    file: "src/kube/client/ownership.ts",
    right: ": !mayWrite)",
    wrong: ": false)",
    caughtAs: /was taken by an owner with no right to it/,
  },
  {
    bug: "drift that goes unseen",
    file: "src/run/children/plan.ts",
    right: "last.fields !== ownedFieldsOf(object, controller)",
    wrong: "false",
    caughtAs: /lacks the value/,
    skip: 1,
  },
  {
    bug: "a write for each reconcile",
    file: "src/run/children/plan.ts",
    right: "last.fields === 0",
    wrong: "true",
    caughtAs: /requests at rest/,
  },
];

const cluster = CONTROLLER_MANAGER && (await startCluster({ controllerManager: true }));
afterAll(() => cluster?.stop());

describe.skipIf(!cluster)("random edits, drift, strangers, CRDs, restarts and faults", () => {
  const search = searchOf(3);

  test("always end in silence, and nothing is deleted or taken without right", {
    timeout: search.numRuns * 120_000,
  }, async () => {
    let prunings = 0;
    const property = fc.asyncProperty(scenarios, async (rounds) => {
      prunings += await play(cluster, rounds);
    });
    // A real server does not repeat its races, so shrinking would only take time.
    await fc.assert(property, { ...search, endOnFailure: true });
    expect(prunings).toBeGreaterThan(0);
  });

  test.for(BUGS)("show $bug", async ({ caughtAs, skip = 0, ...edit }) => {
    vi.resetModules();
    await plant(edit);
    let failure = "none";
    // With so little patience a loaded machine can fail a scenario too, so only the expected failure counts.
    for (const rounds of fc.sample(scenarios, { numRuns: 20, seed: 1, unbiased: true }).slice(skip)) {
      failure = await play(cluster, rounds, { patienceMs: 1500 }).then(() => failure, String);
      if (caughtAs.test(failure)) break;
    }
    expect(failure).toMatch(caughtAs);
  });
});
