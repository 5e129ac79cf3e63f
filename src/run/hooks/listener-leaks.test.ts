import { beforeEach, expect, test, vi } from "vitest";
import { childOf, onAbort } from "../../async/signals.js";
import { warnOfListenerLeaks } from "./listener-leaks.js";

beforeEach(() => {
  vi.useFakeTimers();
  return () => vi.useRealTimers();
});

function start({ shards = 1, calls = 0 } = {}) {
  const all = Array.from({ length: shards }, () => ({
    signal: childOf().signal,
    stopping: childOf().signal,
  }));
  const [warn, stop] = [vi.fn(), new AbortController()];
  warnOfListenerLeaks({ signals: () => all, calls: () => calls }, { warn }, stop.signal);
  const listen = (name, count) =>
    Array.from({ length: count }, (_, index) => onAbort(all[index % shards][name], () => {}));
  return { warn, stop, listen };
}

test.for([
  ["many on the signal", {}, "signal", 1001, 1],
  ["many on stopping", {}, "stopping", 1001, 1],
  ["many over all shards together", { shards: 10 }, "signal", 1001, 1],
  ["few", {}, "signal", 1000, 0],
  ["two for each of many calls", { calls: 1000 }, "signal", 2000, 0],
])("listeners that stay: %s", ([, setUp, name, count, warnings]) => {
  const { warn, listen } = start(setUp);
  listen(name, count);
  vi.advanceTimersByTime(60_000);
  expect(warn.mock.calls).toEqual(
    Array(warnings).fill([expect.stringContaining(`ctx.${name},`), { listeners: count }]),
  );
});

test("a burst that passes is no leak, and a later leak is still found", () => {
  const { warn, listen } = start();
  const cancels = listen("signal", 2000);
  vi.advanceTimersToNextTimer();
  for (const cancel of cancels) cancel();
  vi.advanceTimersByTime(60_000);
  expect(warn).not.toHaveBeenCalled();
  listen("signal", 2000);
  vi.advanceTimersByTime(60_000);
  expect(warn).toHaveBeenCalledOnce();
});

test("it leaves no timer", () => {
  start().stop.abort();
  expect(vi.getTimerCount()).toBe(0);
});
