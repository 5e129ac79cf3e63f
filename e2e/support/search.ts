/** fast-check's options for a model check: a fixed seed, unless the environment asks for a longer search. */
export function searchOf(defaultRuns: number): { numRuns: number; seed: number; unbiased: true } {
  const { ONCRD_MODEL_RUNS = defaultRuns, ONCRD_MODEL_SEED = 1 } = process.env;
  const [numRuns, seed] = [Number(ONCRD_MODEL_RUNS), Number(ONCRD_MODEL_SEED)];
  if (!Number.isInteger(numRuns) || numRuns < 1 || !Number.isInteger(seed))
    throw new Error("ONCRD_MODEL_RUNS must be a whole number from 1, and ONCRD_MODEL_SEED a whole number");
  return { numRuns, seed, unbiased: true };
}
