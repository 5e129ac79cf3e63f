import fc from "fast-check";
import { FOLDERS } from "./author.js";
import { FORMATS, SLIPS } from "./texts.js";

/** Methods of `Author`, with how often each is called. */
const EDITS = {
  addFile: 2,
  removeObject: 1,
  renameObject: 1,
  moveObject: 2,
  removeFile: 1,
  moveFile: 3,
  removeFolder: 1,
  renameFolder: 3,
  slip: 6,
  truncate: 3,
  makeUnreadable: 1,
  repair: 1,
  unmount: 1,
};

const step = fc.record({
  edit: fc.oneof(
    ...Object.entries(EDITS).map(([edit, weight]) => ({ arbitrary: fc.constant(edit), weight })),
  ),
  file: fc.constantFrom(0, 0, 0, 1, 2, 3),
  folder: fc.constantFrom(...FOLDERS),
  format: fc.constantFrom(...Object.keys(FORMATS)),
  slip: fc.constantFrom(...Object.keys(SLIPS)),
  n: fc.nat(2 ** 20),
  /** `restart`: the edit is made while no operator runs. */
  noticed: fc.constantFrom("event", "event", "event", "restart", "rescan"),
  /** None; within the time to settle; within `pruneDelayMs`; beyond it. */
  thenMs: fc.constantFrom(0, 100, 1000, 7000, 7000),
});

export const scenarios = fc.record({
  options: fc.constantFrom({}, { pruneVolumes: true }),
  files: fc.array(step, { minLength: 1, maxLength: 3 }),
  steps: fc.array(step, { minLength: 1, maxLength: 12, size: "max" }),
});
