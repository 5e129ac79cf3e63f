import { test } from "vitest";
import { expectCaught } from "../../support/plant.js";
import { BUGS } from "./bugs.js";

test.for(BUGS)("the model of stacks catches $bug", (bug) =>
  expectCaught(bug, new URL("bug-scenarios.json", import.meta.url), () => import("./play.js")),
);
