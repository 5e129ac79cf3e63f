import fc from "fast-check";
import { beforeEach, expect, test, vi } from "vitest";
import { reportOf } from "../../manager/replica-report.js";
import { ReportExchange } from "./exchange.js";
import { annotationOf, entriesOn, REPORTS } from "./format.js";

beforeEach(() => {
  vi.useFakeTimers({ toFake: ["performance"] });
  return () => vi.useRealTimers();
});

const WELL = reportOf({ controllers: [{ name: "web", state: "running" }] });
const UNWELL = reportOf({ controllers: [{ name: "web", state: "failed" }] });
const replica = (identity, report = WELL) => new ReportExchange(identity, 15_000, () => report);
const leaseOf = (holderIdentity, annotations, spec) => ({
  metadata: { name: "web", annotations },
  spec: { holderIdentity, renewTime: "1999-01-01T00:00:00.000000Z", ...spec },
});
const holding = (...replicas) => leaseOf("a", { [REPORTS]: JSON.stringify({ holder: "a", replicas }) });

test("a follower's report reaches another by way of the leader, and its age is the sum of the waits", () => {
  const [a, b, c] = [replica("a"), replica("b", UNWELL), replica("c")];
  const follower = { identity: "b", lease: leaseOf("b", b.ownAnnotation({})), since: performance.now() };
  vi.advanceTimersByTime(1500);
  c.saw(leaseOf("a", a.leaderAnnotation("a", [follower], {})));
  vi.advanceTimersByTime(200);
  expect(c.others).toEqual([
    { identity: "a", leader: true, report: WELL, ageMs: 200 },
    { identity: "b", leader: false, report: UNWELL, ageMs: 1700 },
  ]);
});

test.for([
  [15_000, 15, undefined],
  [15_001, 15, true],
  [15_001, 1, true],
  [15_001, 60, undefined],
])("after %i ms with no renewal of a Lease of %i s, stale is %s", ([ms, leaseDurationSeconds, stale]) => {
  const b = replica("b");
  const lease = leaseOf("a", replica("a").leaderAnnotation("a", [], {}), { leaseDurationSeconds });
  b.saw(lease);
  vi.advanceTimersByTime(ms);
  b.saw(structuredClone(lease));
  expect(b.others[0].stale).toBe(stale);
});

test("a Lease that is passed on keeps the reports of those that stay, and one that is released has none", () => {
  const [a, b] = [replica("a"), replica("b")];
  const follower = { identity: "c", lease: leaseOf("c", replica("c", UNWELL).ownAnnotation({})), since: 0 };
  b.saw(leaseOf("b", a.leaderAnnotation("b", [follower], {})));
  b.saw(leaseOf("b", b.leaderAnnotation("b", "unlisted", {}), { renewTime: "later" }));
  expect(b.others).toMatchObject([{ identity: "c", report: UNWELL }]);
  expect(b.leaderAnnotation("", [follower], {})).toEqual({ [REPORTS]: undefined });
});

test("a follower cannot speak for another replica", () => {
  const lease = leaseOf("b", annotationOf("b", [{ identity: "a", ageMs: 0, report: UNWELL }], {}));
  const annotations = replica("a").leaderAnnotation("a", [{ identity: "b", lease, since: 0 }], {});
  expect(entriesOn(leaseOf("a", annotations)).map(({ report }) => report)).toEqual([WELL, undefined]);
});

test.for([
  ["text that is no JSON", leaseOf("a", { [REPORTS]: "{" })],
  ["null", leaseOf("a", { [REPORTS]: "null" })],
  ["a report without a count", holding({ identity: "a", ageMs: 0, report: { ...WELL, rows: { total: 1 } } })],
  [
    "a count that is text",
    holding({ identity: "a", ageMs: 0, report: { ...WELL, unhandledRejections: "1" } }),
  ],
  ["an age from the future", holding({ identity: "a", ageMs: -5, report: WELL })],
])("%s is no report", ([, lease]) => {
  const b = replica("b");
  b.saw(lease);
  expect(b.others).toEqual([{ identity: "a", leader: true }]);
});

test("whatever a field holds, what is read is small and has only the fields that we know", () => {
  const field = fc.constantFrom(...Object.keys(WELL), "shards", "message");
  const value = fc.oneof(fc.jsonValue(), fc.constant(Array(99).fill("x".repeat(999))));
  const property = fc.property(field, value, (name, given) => {
    const [{ report = WELL }] = entriesOn(
      holding({ identity: "a", ageMs: 0, report: { ...WELL, [name]: given } }),
    );
    expect(Object.keys({ ...report, shards: 0 }).sort()).toEqual([...Object.keys(WELL), "shards"].sort());
    expect(JSON.stringify(report).length).toBeLessThan(1000);
  });
  fc.assert(property, { seed: 1 });
});

const crowded = reportOf({
  controllers: Array.from({ length: 1000 }, (_, n) => ({
    name: `${n}`.padEnd(63, "c"),
    instance: "widgets.example.com",
    cluster: "eu",
    state: "failed",
    reason: "Private",
    message: "hunter2",
  })),
});
const fleet = Array.from({ length: 64 }, (_, n) => ({
  identity: `${n}`.padEnd(100, "p"),
  ageMs: 0,
  report: crowded,
}));

test("a report of 1,000 controllers has under 700 bytes, and no instance, cluster, reason or message", () => {
  expect(crowded).toMatchObject({ rows: { failed: 1000 }, omittedTroubled: 995 });
  expect(JSON.stringify(crowded).length).toBeLessThan(700);
  expect(JSON.stringify(crowded)).not.toMatch(/widgets|"eu"|Private|hunter2/);
});

test("64 such replicas keep their counts and lose the names", () => {
  const annotations = annotationOf("a", fleet, {});
  expect(annotations[REPORTS].length).toBeLessThanOrEqual(32 * 1024);
  expect(entriesOn(leaseOf("a", annotations)).map(({ report }) => report)).toEqual(
    Array(64).fill({ ...crowded, troubled: [], omittedTroubled: 1000 }),
  );
});

test.for([
  [1000, 2],
  [100, 0],
])("where the server's limit leaves %i bytes, %i entries are written", ([room, count]) => {
  const annotations = annotationOf("a", fleet, { other: "x".repeat(256 * 1024 - room) });
  expect(entriesOn(leaseOf("a", annotations))).toHaveLength(count);
});
