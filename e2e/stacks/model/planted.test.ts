import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { plant } from "../../support/plant.js";
import { scenarios } from "./scenarios.js";

const LOST = /was deleted, although/;
const inStacks = (file, right, wrong) => ({ file: `controllers/stacks/${file}`, right, wrong });

/** The last column, if any, is what every step has, to find a rare bug sooner. */
const BUGS = [
  [
    "a volume that is not filled yet is pruned",
    LOST,
    inStacks("verdict.ts", "empty && !pruneEmpty", "false"),
  ],
  [
    "the second of two joined Lists wins",
    LOST,
    { file: "src/input/yaml/repeats.ts", right: "return isList(mapping.kind);", wrong: "return false;" },
    { format: "lists", slip: "separator" },
  ],
  [
    "null is an empty file",
    LOST,
    inStacks("files/file.ts", "!isOnlyComments(source.text)", "!source.text.trim()"),
  ],
  [
    "a claim is pruned without the opt-in",
    /although pruneVolumes is off/,
    inStacks("verdict.ts", "!situation.pruneVolumes", "false"),
  ],
  ["a typo holds nothing", LOST, inStacks("verdict.ts", "applied.has(manifest)", "true")],
  [
    "the top level is not read",
    LOST,
    inStacks("files/snapshots.ts", "next.folders.get(TOP)?.files ?? []", "[]"),
  ],
  [
    "a file that is cut short holds only what it names",
    LOST,
    inStacks("verdict.ts", "!brokenBefore.has(file.digest)", "false"),
  ],
  [
    "the last stack is never pruned",
    /once every stack is removed/,
    inStacks("files/filling.ts", "before?.filled.has(id)", "false"),
  ],
];

test.for(BUGS)("the model catches that %s", async ([_bug, caughtAs, edit, always]) => {
  vi.resetModules();
  await plant(edit);
  const { play } = await import("./play.js");
  const narrowed = (steps) => steps.map((step) => ({ ...step, ...always }));
  const among = scenarios.map(({ files, steps, options }) => ({
    options,
    files: narrowed(files),
    steps: narrowed(steps),
  }));
  const options = { numRuns: 1000, seed: 1, unbiased: true, endOnFailure: true };
  const { errorInstance } = await fc.check(fc.asyncProperty(among, play), options);
  expect(errorInstance?.message).toMatch(caughtAs);
});
