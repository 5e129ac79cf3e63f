import fc from "fast-check";
import { test } from "vitest";
import { searchOf } from "../../support/search.js";
import { play } from "./play.js";
import { scenarios } from "./scenarios.js";

const search = searchOf(80);

test(`only what no file means is pruned, in ${search.numRuns} random scenarios of seed ${search.seed}`, {
  timeout: 120_000 + search.numRuns * 1000,
}, async () => {
  await fc.assert(fc.asyncProperty(scenarios, play), search);
});
