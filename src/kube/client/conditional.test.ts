import { afterEach, expect, test, vi } from "vitest";
import { ApiError } from "../errors.js";
import { writeConditionally } from "./conditional.js";

afterEach(() => vi.useRealTimers());

test("conflicts are tried again ever more slowly, and a stop ends the wait and leaves no timer", async () => {
  vi.useFakeTimers({ now: 0 });
  const stop = new AbortController();
  const times = [];
  const version = () => ({ metadata: { resourceVersion: `${times.length}` } });
  const ended = writeConditionally({
    seen: version(),
    read: async () => stop.signal.throwIfAborted() ?? version(),
    write() {
      times.push(Date.now());
      throw new ApiError({ code: 409 });
    },
    signal: stop.signal,
  }).catch((error) => error);
  await vi.advanceTimersByTimeAsync(100);
  const waits = times.slice(1).map((time, index) => time - times[index]);
  expect(waits).toEqual([0, expect.closeTo(9, -1), expect.closeTo(18, -1), expect.closeTo(36, -1)]);
  stop.abort("stopped");
  expect(await ended).toBe("stopped");
  expect(vi.getTimerCount()).toBe(0);
});
