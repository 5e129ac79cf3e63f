import { expect, test } from "vitest";
import { withUsersFramesFirst } from "./frames.js";

const stackOf = (...frames) => ["Error: no", ...frames.map((frame) => `    at ${frame}`)].join("\n");

test("the user's frames come first, and no frame is lost", () => {
  const theirs = ["load (file:///app/plan.js:3:9)", "async /app/web.js:8:1"];
  const others = [
    "Endpoint.send (file:///oncrd/dist/kube/endpoint.js:1:2)",
    "query (/app/node_modules/pg/index.js:4:4)",
    "Array.map (<anonymous>)",
    "async Promise.all (index 0)",
    "process.processTicksAndRejections (node:internal/process/task_queues:95:5)",
  ];
  const stack = stackOf(...others.slice(0, 3), theirs[0], ...others.slice(3), theirs[1]);
  expect(withUsersFramesFirst(stack, "/oncrd/dist/")).toBe(stackOf(...theirs, ...others));
});

test("it knows where oncrd's own files are", () => {
  const [own, theirs] = [`f (${new URL("../kube/a.ts", import.meta.url).pathname}:1:1)`, "g (/app/b.js:1:1)"];
  expect(withUsersFramesFirst(stackOf(own, theirs))).toBe(stackOf(theirs, own));
});
