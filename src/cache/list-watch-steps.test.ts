import { expect, test } from "vitest";
import { ApiError } from "../kube/errors.js";
import { decideStep, StreamError } from "./list-watch-steps.js";

const ended = (how) => ({ type: "ended", steady: true, delivered: true, edited: false, ...how });
const failed = (error) => ({ type: "failed", error });
const status = (code) => failed(new ApiError({ code }));
const network = (code) => failed(Object.assign(new Error(code), { code }));
const WARMING = { code: 429, message: "storage is (re)initializing" };

test.for([
  ["a list", "list", { type: "listed" }, "watch"],
  ["no watch", "watch", { type: "unwatchable" }, "list after poll"],
  ["a revision that went back", "check", { type: "wentBack" }, "list"],
  ["a watch with events", "check", ended(), "watch"],
  ["a silent watch", "watch", ended({ delivered: false }), "check"],
  ["a watch that an edit has ended", "watch", ended({ edited: true }), "list"],
  ["a watch that ends at once", "watch", ended({ steady: false }), "check after hiccup"],
  ["many that end at once", "check", ended({ steady: false }), "check after shown hiccup", { hiccups: 8 }],
  ["a list that gets 500", "list", status(500), "list after shown error"],
  ["a list that gets 404", "list", status(404), "list after hiccup"],
  ["a list that is reset", "list", network("ECONNRESET"), "list after shown error"],
  ["a watch that is reset", "watch", network("ECONNRESET"), "check after hiccup"],
  ["a refused connection", "watch", network("ECONNREFUSED"), "list after shown error"],
  ["a watch that gets 410", "watch", status(410), "list after hiccup"],
  ["a watch that gets 500", "watch", status(500), "check after shown error"],
  ["a 500 in the stream", "watch", failed(new StreamError({ code: 500 })), "list after shown error"],
  ["a cache that is warming up", "watch", failed(new StreamError(WARMING)), "watch after hiccup"],
  ["a first watch that gets 403", "watch", status(403), "list after shown error", { hasWatched: false }],
  ["a later watch that gets 403", "watch", status(403), "check after hiccup"],
  ["a later list that gets 403", "list", status(403), "list after hiccup"],
  ["a 403 that lasts", "check", status(403), "list after shown error", { hiccups: 8 }],
])("after %s", ([, step, outcome, expected, facts]) => {
  const { step: next, pause } = decideStep({ step, outcome, hasWatched: true, hiccups: 0, ...facts });
  expect(pause ? `${next} after ${pause.isShown ? "shown " : ""}${pause.type}` : next).toBe(expected);
});
