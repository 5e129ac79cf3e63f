import { expect, test, vi } from "vitest";
import { REAL_CLOCK } from "../../async/clock.js";
import { WorkQueue } from "../../async/work-queue.js";
import { Keys } from "./keys.js";
import { LOOP_TURNS } from "./loops.js";

const OWN = { type: "owned", origin: { id: "a", ownInARow: LOOP_TURNS } };

test.for([
  { waits: "a person's edit", causes: [{ type: "changed" }], queued: true },
  { waits: "only the loop's own cause", causes: [OWN], queued: false },
])("once the cache shows a looping key's write and $waits has waited, queued is $queued", (row, context) => {
  vi.useFakeTimers();
  context.onTestFinished(() => void vi.useRealTimers());
  const queue = new WorkQueue(new AbortController().signal);
  const keys = new Keys(queue, {}, REAL_CLOCK);
  function turn(causes, type) {
    for (const cause of causes) keys.enqueue("a", cause);
    queue.take();
    keys.end(keys.begin("a").turn, { type });
    queue.done("a");
  }
  turn([OWN], "done");
  turn(row.causes, "awaitsWrite");
  keys.enqueue("a", OWN);
  expect([keys.records.get("a").delay.cause, queue.has("a")]).toEqual(["loop", false]);
  keys.resume("a");
  expect(queue.has("a")).toBe(row.queued);
});
