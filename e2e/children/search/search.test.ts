import fc from "fast-check";
import { startCluster } from "oncrd/testing";
import { afterAll, describe, expect, test } from "vitest";
import { CONTROLLER_MANAGER } from "../../support/controller-manager.js";
import { plant } from "../../support/plant.js";
import { searchOf } from "../../support/search.js";
import { BUGS } from "./bugs.js";
import { play } from "./play.js";
import { scenarios } from "./scenarios.js";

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

  test.for(BUGS)("show $bug", async (bug) => {
    await plant(bug);
    let failure = "none";
    // With so little patience a loaded machine can fail a scenario too, so only the expected failure counts.
    for (let tries = 0; tries < 5 && !bug.caughtAs.test(failure); tries++)
      failure = await play(cluster, bug.scenario, { patienceMs: 1500 }).then(() => "none", String);
    expect(failure).toMatch(bug.caughtAs);
  });

  test.for(BUGS)("pass the scenario of $bug without that bug", async ({ scenario }) => {
    await play(cluster, scenario);
  });
});
