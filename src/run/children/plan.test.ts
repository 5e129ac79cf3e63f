import { expect, test } from "vitest";
import { choose, isPrunable } from "./plan.js";

test.for([
  [["available", "available", "absent"], 0, [1]],
  [["absent", "terminating", "available"], 2, []],
  [["absent", "unreadable", "available"], 1, [2]],
  [["available", "unreadable"], 0, []],
  [["terminating", "absent"], 0, []],
])("of alternatives that are %j, number %i is chosen", ([kinds, chosen, replaced]) => {
  const choice = choose(kinds.map((availability, index) => ({ availability, index })));
  expect([choice.chosen.index, choice.replaced.map(({ index }) => index)]).toEqual([chosen, replaced]);
});

const owner = { apiVersion: "example.com/v1", kind: "App", metadata: { name: "a", uid: "1" } };
const made = {
  name: "child",
  labels: { "child.oncrd.dev/app": "owned" },
  annotations: { "child.oncrd.dev/app": "child/shape/content/3" },
  ownerReferences: [{ uid: "1", controller: true }],
};

test.for([
  ["was made by this controller for this owner", {}, true],
  ["is being deleted", { deletionTimestamp: "now" }, false],
  ["is a copy under another name", { name: "copy" }, false],
  ["has lost the label", { labels: {} }, false],
  ["has lost the annotation", { annotations: {} }, false],
  ["is to be kept, but still has the reference", { labels: { "child.oncrd.dev/app": "kept" } }, false],
  ["is another controller's", { labels: { "child.oncrd.dev/other": "owned" } }, false],
  ["is another owner's", { ownerReferences: [{ uid: "2", controller: true }, { uid: "1" }] }, false],
  ["has been orphaned", { ownerReferences: undefined }, false],
])("whether an object that %s may be pruned", ([, changes, expected]) => {
  expect(isPrunable({ metadata: { ...made, ...changes } }, owner, "app")).toBe(expected);
});
