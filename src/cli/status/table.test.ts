import { stripVTControlCharacters } from "node:util";
import { expect, test } from "vitest";
import { reportOf } from "../../manager/replica-report.js";
import { formatStatus } from "./table.js";

const now = Date.parse("2026-01-10T00:00:00Z");
const ago = (seconds) => new Date(now - seconds * 1000).toISOString();
const HEALTHY = { total: 120, queued: 2, failing: 0, stuck: 0, looping: 0 };
const status = {
  leader: true,
  informers: [],
  controllers: [
    {
      name: "ttl",
      state: "running",
      since: ago(273_600),
      starts: 1,
      missing: ["a.example.com"],
      objects: HEALTHY,
    },
    {
      name: "audit",
      instance: "b.example.com",
      cluster: "eu",
      state: "waiting",
      reason: "Forbidden",
      message: "no\nrights\x1b[2J",
      since: ago(312),
      starts: 12,
    },
    { name: "slow", state: "stopping", reason: "Restart", since: ago(3660), starts: 1 },
    { name: "ahead", state: "disabled", since: ago(-5), starts: 0 },
  ],
};

test("columns line up, and a message cannot start a line or steer the terminal", () => {
  expect(formatStatus(status, { now, colors: false }).split("\n")).toEqual([
    "CONTROLLER               STATE      REASON      AGE     STARTS   OBJECTS   QUEUED   MESSAGE",
    "ttl                      running    -           3d4h    1        120       2        missing: a.example.com",
    "audit/b.example.com@eu   waiting    Forbidden   5m12s   12       -         -        no\\nrights\\u001b[2J",
    "slow                     stopping   Restart     1h1m    1        -         -",
    "ahead                    disabled   -           0s      0        -         -",
  ]);
});

test("colour changes nothing of the layout", () => {
  const colored = formatStatus(status, { now, colors: true });
  expect(colored).toContain("\x1b[32mrunning\x1b[39m");
  expect(stripVTControlCharacters(colored)).toBe(formatStatus(status, { now, colors: false }));
});

test("a replica that does not lead says so", () => {
  expect(formatStatus({ ...status, leader: false }, { now, colors: false })).toMatch(/not the leader\.$/);
});

const OWN = "It counts only its own objects, and knows only their problems.";
test.for([
  [true, 64, 1, ["This replica holds 64 of 64 shards."]],
  [true, 22, 3, ["This replica, the leader among 3, holds 22 of 64 shards.", OWN]],
  [false, 21, 3, ["This replica, a follower among 3, holds 21 of 64 shards.", OWN]],
  [false, 0, 0, ["This replica is not the leader, and holds 0 of 64 shards."]],
])("leading: %s, with %i shards among %i replicas", ([leader, held, replicas, lines]) => {
  const shards = { held, total: 64, replicas, message: "a Lease\nwas edited" };
  const [, notes] = formatStatus({ ...status, leader, shards }, { now, colors: false }).split("\n\n");
  expect(notes.split("\n")).toEqual(["Shards: a Lease\\nwas edited", ...lines]);
});

test("every replica has a line, in which text from a Lease cannot steer the terminal", () => {
  const report = (name, objects) =>
    reportOf({
      shards: { held: 21 },
      controllers: [{ name, state: "running", objects: { ...HEALTHY, ...objects } }],
    });
  const replicas = [
    {
      identity: "web-0_11111111-2222",
      self: true,
      leader: false,
      report: report("ttl", { waiting: 2 }),
      ageMs: 0,
    },
    { identity: "web-1_33333333-4444", leader: true, report: report("\x1b[2J", { failing: 1 }), ageMs: 2400 },
    { identity: "web-1_55555555-6666", leader: false, report: report("ttl"), ageMs: 61_000, stale: true },
    { identity: "a\nb", leader: false },
  ];
  const [, lines, notes] = formatStatus({ ...status, replicas }, { now, colors: false }).split("\n\n");
  expect(lines.split("\n")).toEqual([
    "REPLICA            ROLE       SHARDS   RUNNING   OBJECTS   REPORTED   HEALTH",
    "web-0 (this one)   follower   21       1 of 1    120       now        well; 2 objects waiting",
    "web-1_33333333     leader     21       1 of 1    120       2s ago     1 object failing (\\u001b[2J)",
    "web-1_55555555     follower   21       1 of 1    120       1m1s ago   only a stale report",
    "a\\nb               follower   -        -         -         never      no report, so it may run an earlier release",
  ]);
  expect(notes).toContain('"oncrd explain" lists');
});

test("a controller whose objects have problems is red, counts them, and points to explain", () => {
  const row = { ...status.controllers[0], objects: { ...HEALTHY, failing: 10_000, looping: 1 } };
  const text = formatStatus({ ...status, controllers: [row] }, { now, colors: true });
  expect(text).toContain("\x1b[31mrunning");
  expect(text).toContain("10,000 failing, 1 looping; missing: a.example.com");
  expect(text).toContain("oncrd explain");
});

test("a missing kind that the message names is not named again", () => {
  const row = {
    ...status.controllers[0],
    message: "a.example.com is not installed",
    missing: ["a.example.com", "example.com"],
  };
  const text = formatStatus({ ...status, controllers: [row] }, { now, colors: false });
  expect(text).toContain("a.example.com is not installed; missing: example.com");
});

test("each outage has a line", () => {
  const outages = [
    { message: "connect ECONNREFUSED", since: ago(65) },
    { cluster: "eu", message: "502\n<html>", since: ago(3) },
  ];
  expect(
    formatStatus({ ...status, outages }, { now, colors: false })
      .split("\n")
      .slice(-2),
  ).toEqual([
    "The API server has not answered for 1m5s: connect ECONNREFUSED",
    "The API server of eu has not answered for 3s: 502\\n<html>",
  ]);
});

test("a very long text is cut, and widens no other row", () => {
  const long = { ...status.controllers[2], instance: "i".repeat(200), message: "m".repeat(100_000) };
  const lines = formatStatus({ ...status, controllers: [long] }, { now, colors: false }).split("\n");
  expect(lines[0]).toMatch(/^CONTROLLER {3}STATE/);
  expect(lines[1]).toMatch(/ m{2000}… \(98,000 more characters\)$/);
});

test("a status without its messages says how to see them", () => {
  const withheld = { ...status, outages: [{ since: ago(5) }], messagesWithheld: true };
  expect(formatStatus(withheld, { now })).toMatch(
    /has not answered for 5s\n(.*\n)*Messages are shown only .*port-forward/,
  );
});
