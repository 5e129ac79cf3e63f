import { DROP } from "../../support/markers.js";
import { scenarios } from "./scenarios.js";

const LOST = /was deleted, although/;

/** Scenarios in which every step has these values, to find a rare bug sooner. */
function withAlways(values) {
  const narrowed = (steps) => steps.map((step) => ({ ...step, ...values }));
  return scenarios.map(({ files, steps, options }) => ({
    options,
    files: narrowed(files),
    steps: narrowed(steps),
  }));
}

export const BUGS = [
  { bug: "pruning for a volume that is not filled yet", edit: DROP },
  {
    bug: "the second of two joined Lists winning",
    edit: DROP,
    among: withAlways({ format: "lists", slip: "separator" }),
  },
  { bug: "null taken for an empty file", edit: () => 'arguments[0].trim() !== ""' },
  { bug: "a claim pruned without the opt-in", edit: DROP, caughtAs: /although pruneVolumes is off/ },
  { bug: "a typo that holds nothing", edit: true },
  { bug: "a top level that is not read", edit: [] },
  { bug: "a file that is cut short holding only what it names", edit: undefined },
  { bug: "a last stack that is never pruned", edit: false, caughtAs: /once every stack is removed/ },
].map((bug) => ({ caughtAs: LOST, among: scenarios, ...bug }));
