import { expect, test } from "vitest";
import { nextCrdState, UNREAD } from "./crd-state.js";
import { NO_CRD } from "./fetch.js";

const due = { type: "due", wanted: true };
const dueUnwanted = { type: "due", wanted: false };
const failed = { type: "failed" };
const changed = (revision, wanted = true) => ({ type: "changed", revision, wanted });
const deleted = (revision) => ({ type: "deleted", revision });
const answered = (revision, uid = "one") => ({ type: "answered", answer: { entry: {}, revision, uid } });
const missing = { type: "answered", answer: { entry: NO_CRD, revision: Number.NaN } };
const READ = [due, answered(9n)];

test.for([
  ["a fetch begins", [due], "fetching"],
  ["nobody wants it by its turn", [dueUnwanted], "outdated"],
  ["a fetch fails", [due, failed], "outdated"],
  ["a fetch is answered", READ, "current 9"],
  ["a turn comes with nothing new", [...READ, due], "current 9"],
  ["an edit", [...READ, changed(11n)], "outdated"],
  ["an event that the fetch was ahead of", [...READ, deleted(8n)], "current 9"],
  ["an edit during a fetch that saw it", [due, changed(11n), answered(11n)], "current 11"],
  ["an edit during a fetch that did not see it", [due, changed(11n), answered(9n)], "outdated 9"],
  ["an overtaken answer that nobody wants", [due, changed(11n), answered(9n), dueUnwanted], "outdated"],
  ["an edit during a fetch while nobody wants it", [due, changed(11n, false), answered(9n)], "outdated"],
  ["a deletion during a fetch", [due, deleted(11n), answered(9n)], "outdated"],
  ["a fetch finds it missing", [due, missing], "outdated gone"],
  ["a fetch finds it replaced", [...READ, changed(11n), due, answered(13n, "two")], "outdated gone"],
  [
    "it is replaced while nobody wants it",
    [...READ, changed(11n, false), due, answered(13n, "two")],
    "outdated gone",
  ],
  ["another fetch before the deletion's event", [due, missing, due], "fetching gone"],
  ["the deletion's event comes", [due, missing, deleted(11n)], "outdated"],
  [
    "a successor after the deletion's event",
    [...READ, deleted(11n), due, answered(13n, "two")],
    "current 13",
  ],
  ["a revision that is no number", [due, answered(Number.NaN)], "outdated NaN"],
])("%s", ([, news, expected]) => {
  const { state, copy, foundGone } = news.reduce(nextCrdState, UNREAD);
  expect([state, copy && `${copy.revision}`, foundGone && "gone"].filter(Boolean).join(" ")).toBe(expected);
});
