import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { childOf } from "../async/signals.js";
import { MOST_IN_ALL, MOST_OF_A_KIND, Pacer } from "./pacer.js";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function setUp() {
  const sent = [];
  const send = (request) =>
    new Promise((resolve, reject) => {
      sent.push({ ...request, resolve, reject });
      request.signal.addEventListener("abort", () => reject(new Error("aborted")));
    });
  const pacer = new Pacer({ request: send, watch: send });
  const stop = childOf();
  const ask = (verb, kind, count) =>
    Array.from({ length: count }, (_, index) =>
      pacer
        .transportFor(kind)
        [verb]({ path: `${kind}/${index}`, signal: stop.signal })
        .catch((error) => error),
    );
  const count = async (ms = 0) => {
    await vi.advanceTimersByTimeAsync(ms);
    return sent.length;
  };
  return { sent, stop, ask, count };
}

test("a kind's lists go in order, each when an earlier one has ended in any way", async () => {
  const { sent, ask, count } = setUp();
  ask("request", "a", 100);
  expect(await count(60_000)).toBe(MOST_OF_A_KIND);
  sent[0].resolve();
  sent[1].reject(new Error("refused"));
  expect(await count()).toBe(MOST_OF_A_KIND + 2);
  expect(sent.map(({ path }) => path)).toEqual(sent.map((_, index) => `a/${index}`));
});

test("a watch waits for no list, and counts only until it is answered", async () => {
  const { sent, ask, count } = setUp();
  ask("request", "a", 100);
  ask("watch", "a", 100);
  expect(await count()).toBe(2 * MOST_OF_A_KIND);
  sent.at(-1).onResponse({});
  expect(await count()).toBe(2 * MOST_OF_A_KIND + 1);
});

test("all kinds share a limit, and those that hang hold it for a second", async () => {
  const { ask, count } = setUp();
  for (let kind = 0; kind < 3 * MOST_IN_ALL; kind++) ask("request", String(kind), 1);
  expect([await count(999), await count(1)]).toEqual([MOST_IN_ALL, 2 * MOST_IN_ALL]);
});

test("a stop ends every wait, sends nothing more and leaves no timer", async () => {
  const { stop, ask, count } = setUp();
  const answers = ask("request", "a", 100);
  await count();
  stop.abort("Shutdown");
  expect((await Promise.all(answers)).at(-1)).toMatchObject({ name: "AbortError" });
  expect([await count(), vi.getTimerCount()]).toEqual([MOST_OF_A_KIND, 0]);
});
