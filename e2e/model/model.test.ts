import fc from "fast-check";
import { test } from "vitest";
import { play } from "./play.js";
import { scenarios } from "./scenarios.js";

const { ONCRD_MODEL_RUNS = "700", ONCRD_MODEL_SEED = "1" } = process.env;
const [numRuns, seed] = [Number(ONCRD_MODEL_RUNS), Number(ONCRD_MODEL_SEED)];
if (!Number.isInteger(numRuns) || numRuns < 1 || !Number.isInteger(seed))
  throw new Error("ONCRD_MODEL_RUNS must be a whole number from 1, and ONCRD_MODEL_SEED a whole number");

test(`the guarantees hold through ${numRuns} random scenarios of seed ${seed}`, {
  timeout: 120_000 + numRuns * 500,
}, async () => {
  await fc.assert(fc.asyncProperty(scenarios, play), { numRuns, seed, unbiased: true });
});
