import fc from "fast-check";
import { test } from "vitest";
import { searchOf } from "../support/search.js";
import { play } from "./play.js";
import { scenarios } from "./scenarios.js";

const search = searchOf(700);
const { numRuns, seed } = search;

test(`the guarantees hold through ${numRuns} random scenarios of seed ${seed}`, {
  timeout: 120_000 + numRuns * 500,
}, async () => {
  await fc.assert(fc.asyncProperty(scenarios, play), search);
});
