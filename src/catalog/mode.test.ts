import { expect, test } from "vitest";
import { FIRST_MODE, nextMode, outageOf } from "./mode.js";

const allowed = { type: "watcherAllowed", error: undefined };
const watchFailed = { type: "watcherAllowed", error: new Error("no watch") };
const refused = { type: "watcherRefused" };
const answered = (askedWhile) => ({ type: "discoveryAnswered", askedWhile });
const pollFailed = { type: "discoveryFailed", error: new Error("no poll") };
const toPolling = [refused, answered("refused")];

test.for([
  ["an answer of discovery", [answered("watching")], "watching", undefined],
  ["a refusal", [refused], "refused", undefined],
  [
    "a refusal and an answer that was asked for before it",
    [refused, answered("watching")],
    "refused",
    undefined,
  ],
  ["a refusal and an answer that was asked for after it", toPolling, "polling", undefined],
  ["a refusal that ends during the poll", [refused, allowed, answered("refused")], "watching", undefined],
  ["a refusal and a failed poll", [refused, pollFailed], "refused", "no poll"],
  ["a second refusal", [...toPolling, refused], "polling", undefined],
  ["a failure while polling", [...toPolling, pollFailed], "polling", "no poll"],
  ["a failed poll and a good one", [...toPolling, pollFailed, answered("polling")], "polling", undefined],
  ["the rights are granted", [...toPolling, allowed], "watching", undefined],
  ["a failed watch and a good poll", [watchFailed, answered("watching")], "watching", "no watch"],
  ["a failed poll and a good watch", [pollFailed, allowed], "watching", "no poll"],
  ["both have failed", [pollFailed, watchFailed], "watching", "no poll"],
  ["a failed watch that is then refused", [watchFailed, refused], "refused", undefined],
])("the mode after %s", ([, events, state, outage]) => {
  const mode = events.reduce(nextMode, FIRST_MODE);
  expect([mode.state, outageOf(mode)]).toEqual([state, outage]);
});

test("that it has polled is remembered, so that the log says so once", () => {
  const hasPolled = (...events) => events.reduce(nextMode, FIRST_MODE).hasPolled;
  expect([hasPolled(refused), hasPolled(...toPolling, allowed, refused)]).toEqual([false, true]);
});
