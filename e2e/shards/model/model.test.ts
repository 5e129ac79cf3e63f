import fc from "fast-check";
import { test } from "vitest";
import { searchOf } from "../../support/search.js";
import { play } from "./play.js";
import { RACES } from "./races.js";
import { THEMES } from "./scenarios.js";

const search = searchOf(6);
const { numRuns, seed } = search;

test.for(Object.keys(THEMES))(
  `shards stay safe through ${numRuns} random scenarios of seed ${seed}: %s`,
  { timeout: 120_000 + numRuns * 1000 },
  (theme) =>
    fc.assert(
      fc.asyncProperty(THEMES[theme], (scenario) => play(scenario)),
      search,
    ),
);

test.for(Object.keys(RACES))("shards stay safe when %s", (race) => play(RACES[race]));
