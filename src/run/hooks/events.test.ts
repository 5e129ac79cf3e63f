import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { Recorder } from "./events.js";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const MINUTE = 60_000;
const SEEN = { reason: "Seen", message: "it" };
const objectCalled = (name) => ({ apiVersion: "v1", kind: "Pod", metadata: { namespace: "a", name } });
const pod = objectCalled("pod");

/** A recorder, and the bodies of its writes. Each write ends when `answer` does. */
function recording(answer = async () => {}) {
  const writes = [];
  const write = (...args) => {
    writes.push(args.at(-1));
    return answer();
  };
  const [stop, warn] = [new AbortController(), vi.fn()];
  onTestFinished(() => stop.abort());
  const recorder = new Recorder({ create: write, patch: write }, "c", { warn, debug() {} }, stop.signal);
  return { recorder, writes, stop, warn };
}

test("repeats over the budget are counted on the server five minutes later", async () => {
  const { recorder, writes } = recording();
  for (let n = 0; n < 200; n++) await recorder.record(pod, SEEN);
  expect(writes).toHaveLength(25);
  await vi.advanceTimersByTimeAsync(5 * MINUTE);
  expect(writes.slice(25)).toMatchObject([{ count: 200 }]);
  expect(vi.getTimerCount()).toBe(0);
});

test("repeats that come at once share one write", async () => {
  const { recorder, writes } = recording();
  await Promise.all(Array.from({ length: 200 }, () => recorder.record(pod, SEEN)));
  expect(writes).toMatchObject([{ count: 200 }]);
});

test("a new Event over the budget is dropped, and one of another object is not", async () => {
  const { recorder, writes } = recording();
  for (let n = 0; n < 30; n++) await recorder.record(pod, { ...SEEN, reason: `R${n}` });
  await recorder.record(objectCalled("other"), SEEN);
  await vi.advanceTimersByTimeAsync(60 * MINUTE);
  await recorder.flush(MINUTE);
  expect(writes.slice(24)).toMatchObject([{ reason: "R24" }, SEEN]);
});

test("no timer outlives the signal", async () => {
  const { recorder, stop } = recording();
  for (let n = 0; n < 26; n++) await recorder.record(pod, SEEN);
  stop.abort();
  await recorder.record(pod, SEEN);
  expect(vi.getTimerCount()).toBe(0);
});

test("it forgets the oldest of more than 4,096 Events", async () => {
  const { recorder, writes } = recording();
  for (let n = 0; n <= 4096; n++) await recorder.record(objectCalled(`p${n}`), SEEN);
  for (const name of ["p1", "p0"]) await recorder.record(objectCalled(name), SEEN);
  expect(writes.slice(-2)).toMatchObject([{ count: 2 }, { count: 1 }]);
});

test("while the server does not answer, the requests and what waits for them are bounded", async () => {
  const { recorder, writes, warn } = recording(() => new Promise(() => {}));
  for (let n = 0; n < 16_384; n++) recorder.record(objectCalled(`p${n}`), SEEN);
  await recorder.record(pod, SEEN);
  await vi.advanceTimersByTimeAsync(0);
  expect(writes).toHaveLength(64);
  expect(warn.mock.calls).toMatchObject([
    ["cannot record an Event", { error: "16384 others wait for the server" }],
  ]);
});

test.each([
  [30_000, 2000],
  [1000, 250],
])("with %d ms left and no answer, a flush gives up after %d ms", async (leftMs, waitMs) => {
  const { recorder } = recording(() => new Promise(() => {}));
  recorder.record(pod, SEEN);
  const ended = vi.fn();
  recorder.flush(leftMs).then(ended);
  await vi.advanceTimersByTimeAsync(waitMs - 1);
  expect(ended).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1);
  expect(ended).toHaveBeenCalled();
});

test("a call without an object throws, as a rejection that nobody awaits would end the process", () => {
  expect(() => recording().recorder.record(undefined, SEEN)).toThrow(TypeError);
});
