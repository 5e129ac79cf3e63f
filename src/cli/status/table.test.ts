import { stripVTControlCharacters } from "node:util";
import { expect, test } from "vitest";
import { formatStatus } from "./table.js";

const now = Date.parse("2026-01-10T00:00:00Z");
const ago = (seconds) => new Date(now - seconds * 1000).toISOString();
const status = {
  leader: true,
  informers: [],
  controllers: [
    { name: "ttl", state: "running", since: ago(273_600), starts: 1, missing: ["a.example.com"] },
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
    "CONTROLLER               STATE      REASON      AGE     STARTS   MESSAGE",
    "ttl                      running    -           3d4h    1        missing: a.example.com",
    "audit/b.example.com@eu   waiting    Forbidden   5m12s   12       no\\nrights\\u001b[2J",
    "slow                     stopping   Restart     1h1m    1",
    "ahead                    disabled   -           0s      0",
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
