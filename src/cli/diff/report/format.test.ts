import { stripVTControlCharacters } from "node:util";
import { expect, test } from "vitest";
import { formatReport } from "./format.js";

const policy = (name, from, to) => ({
  action: "update",
  resource: "networkpolicies.networking.k8s.io",
  kind: "NetworkPolicy",
  name,
  fields: [{ path: "spec.a", from, to }],
});
const LONG = "x".repeat(300);
const report = {
  result: "incomplete",
  objects: 1200,
  crds: [{ action: "create", name: "apps.example.com", notes: ["a note"] }],
  changes: [
    {
      action: "replace",
      resource: "jobs.batch",
      kind: "Job",
      name: "j",
      cluster: "eu",
      fields: [{ path: "spec.b", from: `${LONG}1`, to: `${LONG}2` }],
    },
    ...[1, 1, 2, 3, 4].map((from, index) => policy(`p${index}`, from, undefined)),
  ],
  findings: [
    ...["a", "b"].map((object) => ({
      type: "effect",
      controller: "app",
      object,
      message: "create the bucket",
    })),
    { type: "cutShort", message: "it tried to run curl" },
  ],
};

test("a summary comes first, then what is hardest to undo, and values that differ within a group are counted", () => {
  const end = "x".repeat(30);
  expect(formatReport(report, { colors: false })).toBe(`\
The preview is incomplete, with 1 problem. 1,200 objects checked. This build would replace 1 object, update 5, change 1 CRD and run 2 effects.

Replace (delete, and create again)
  ! 1 Job: j@eu
      spec.b: …${end}1" → …${end}2"

CRDs
  + apps.example.com
      a note

Update
  ~ 5 NetworkPolicies: p0, p1, p2 and 2 more
      spec.a:
        1 → (none) in 2
        2 → (none) in 1
        3 → (none) in 1
        other values in 1

Effects (not run, and each call ends at its first)
  app, for a, b
      create the bucket

Cut short (put each outside change in ctx.effect, and only then give --allow-network)
  outside any hook
      it tried to run curl
`);
});

test("the summary does not say a plain no while something is not known", () => {
  const findings = [{ type: "unknown", controller: "app", message: "a later wave" }];
  const text = formatReport({ result: "unchanged", objects: 1, crds: [], changes: [], findings }, {});
  expect(text.split("\n")[0]).toBe(
    '1 object checked. No change so far. More may change: see "Not known yet".',
  );
});

test("a terminal gets the same text in colour", () => {
  const text = formatReport(report, { colors: true });
  expect(text).toContain("\u001b[31m1\u001b[39m → \u001b[32m(none)\u001b[39m");
  expect(stripVTControlCharacters(text)).toBe(formatReport(report, { colors: false }));
});
