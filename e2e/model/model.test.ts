import fc from "fast-check";
import { test } from "vitest";
import { searchOf } from "../support/search.js";
import { play } from "./play.js";
import { readScenarios, scenarios } from "./scenarios.js";

const SEARCHES = [
  { subject: "the guarantees", among: scenarios, search: searchOf(700) },
  { subject: "the guarantees of reads", among: readScenarios, search: searchOf(300) },
];

for (const { subject, among, search } of SEARCHES) {
  const { numRuns, seed } = search;
  test(`${subject} hold through ${numRuns} random scenarios of seed ${seed}`, {
    timeout: 120_000 + numRuns * 500,
  }, async () => {
    await fc.assert(fc.asyncProperty(among, play), search);
  });
}
