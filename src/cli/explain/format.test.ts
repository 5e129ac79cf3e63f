import { describe, expect, test } from "vitest";
import { formatProblems, formatStories } from "./format.js";

const display = { now: Date.parse("2026-01-10T00:00:00Z"), colors: false };
const ago = (seconds) => new Date(display.now - seconds * 1000).toISOString();

const web = { controller: "webapp", resource: "apps.example.com", namespace: "shop", name: "web" };
const idle = { ...web, state: "idle", message: "it waits for a change", reconciles: [] };
const absent = (controller) => ({ ...idle, controller, state: "notCached", message: "it is not cached" });
const reconcile = (id, seconds, fields) => ({
  id,
  at: ago(seconds),
  durationMs: 12,
  step: "reconcile",
  outcome: "success",
  causes: [{ type: "retry" }],
  writes: [],
  ...fields,
});
const WRITE = { verb: "apply", resource: "deployments.apps", namespace: "shop", name: "web", code: 200 };
const ERROR = { error: "no database", errorCauses: ["no socket", "ECONNREFUSED"] };

const stories = (objects, omitted) => formatStories("shop/web", { objects, omitted }, display);

describe("a story", () => {
  test("is told of an object that has gone", () => {
    const gone = { ...absent("webapp"), reconciles: [reconcile("a", 1, { step: "finalize" })] };
    expect(stories([gone])).toContain("1s ago, finalize succeeded");
  });

  test.for([
    [5000, "and asked to run again in 5s"],
    [0, "and asked to run again at once"],
    [undefined, "and asked for a requeue"],
  ])("keeps a delay of %s ms apart from the call's duration", ([requeueAfterMs, words]) => {
    const reconciles = [reconcile("a", 1, { outcome: "requeue", durationMs: 41, requeueAfterMs })];
    expect(stories([{ ...idle, reconciles }])).toContain(`1s ago, reconcile succeeded in 41ms, ${words}\n`);
  });

  test("says since when an object fails", () => {
    const failing = { ...idle, problem: "failing", failingSince: ago(75) };
    expect(stories([failing])).toContain("since      1m15s ago, at 2026-01-09T23:58:45.000Z");
  });

  test("says that an object has not been reconciled yet", () => {
    const queued = { ...idle, state: "queued", nextCauses: [{ type: "listed" }] };
    expect(stories([queued])).toContain("none, as it has not been reconciled yet");
  });

  test("tells the problem, what comes next, and each reconcile, with repeats folded", () => {
    const failed = { outcome: "error", ...ERROR };
    const object = {
      ...idle,
      ...ERROR,
      state: "delayed",
      message: "it waits for a retry",
      problem: "failing",
      failures: 4,
      nextAt: ago(-3.2),
      nextCauses: [{ type: "retry" }],
      reconciles: [
        reconcile("e", 1, failed),
        reconcile("d", 2, failed),
        reconcile("c", 3, failed),
        reconcile("b", 4, { outcome: "timeout", error: "too slow", errorCauses: ["no lock"], traceId: "t" }),
        reconcile("a", 65, {
          causes: [{ type: "changed", fields: ["spec.replicas"] }, { type: "resync" }],
          writes: [WRITE],
          omittedWrites: 2,
        }),
      ],
    };
    expect(stories([object]).split("\n")).toEqual([
      "shop/web (apps.example.com, controller webapp)",
      "  failing    its last 4 calls failed",
      "  error      no database",
      "  caused by  no socket",
      "  caused by  ECONNREFUSED",
      "  now        it waits for a retry",
      "  next       in 4s, because the call before failed",
      "",
      "  1s ago, reconcile failed after 12ms, like the 2 before it",
      "    because    the call before failed",
      "    wrote      nothing",
      "    error      as above",
      "    log        reconcileID=e",
      "",
      "  4s ago, reconcile timed out after 12ms",
      "    because    the call before failed",
      "    wrote      nothing",
      "    error      too slow",
      "    caused by  no lock",
      "    log        reconcileID=b trace=t",
      "",
      "  1m5s ago, reconcile succeeded in 12ms",
      "    because    it was changed: spec.replicas",
      "    because    every object is reconciled at a resync",
      "    wrote      apply deployments.apps shop/web: 200 OK",
      "    wrote      and 2 more times",
      "    log        reconcileID=a",
    ]);
  });

  test.for([
    [
      "a loop",
      { problem: "looping", loop: { write: WRITE, fields: ["spec.at"] } },
      'looping    each reconcile causes the next, as "apply deployments.apps shop/web" changes spec.at',
    ],
    [
      "a loop with another writer",
      {
        problem: "looping",
        loop: { write: WRITE, fields: ["spec.at"], changedBy: "writer", manager: "hpa" },
      },
      'looping    each reconcile causes the next, as "apply deployments.apps shop/web" changes spec.at, which the field manager "hpa" changes again',
    ],
    [
      "a call that hangs",
      { problem: "stuck", reconciles: [reconcile("a", 70, { outcome: "running", durationMs: 70_000 })] },
      "stuck      a call has not returned after 1m10s",
    ],
    [
      "a dropped change",
      { filtered: [{ at: ago(5), fields: ["metadata.labels.a"] }] },
      "ignored    5s ago, the controller's filter dropped a change of metadata.labels.a",
    ],
    [
      "a change during a call",
      { state: "working", nextCauses: [{ type: "changed" }] },
      "next       after this call, because it was changed",
    ],
    [
      "a retry that is overdue",
      { state: "delayed", nextAt: ago(9) },
      "next       as soon as it gets its turn",
    ],
    [
      "no history",
      {},
      "history    none is kept, as there is room only for the latest reconciles of all objects",
    ],
  ])("tells of %s", ([, fields, line]) => {
    expect(stories([{ ...idle, ...fields }]).split("\n")).toContain(`  ${line}`);
  });

  test("keeps every text from steering the terminal", () => {
    const text = "a\nb\x1b[2J\x9b\u202e";
    const named = { resource: text, namespace: text, name: text };
    const errors = { error: text, errorCauses: [text] };
    const causes = [{ type: "owned", ...named, fields: [text] }];
    const reconciles = [reconcile(text, 1, { causes, writes: [{ verb: text, ...named }] })];
    const object = { ...idle, ...named, ...errors, problem: "failing", message: text, reconciles };
    const objects = [object, { ...absent(text), message: text }];
    for (const output of [stories(objects), formatProblems({ objects }, display)]) {
      expect(output).toContain("a\\nb\\u001b[2J\\u009b\\u202e");
      expect(output).not.toMatch(/a\nb|(?!\n)[\p{Cc}\p{Cf}]/u);
    }
  });
});

test.for([
  [
    "none has it",
    [...[..."abc"].map(absent), { ...absent("d"), message: "it waits" }],
    "reconciling shop/web.\n  a and 2 more   it is not cached\n  d              it waits",
  ],
  ["one more lacks it", [idle, absent("a")], "Other controllers do not have it:\n  a   it is not cached"],
  [
    "many lack it",
    [idle, ...[..."abcd"].map(absent)],
    "4 other controllers do not have it. Add --controller",
  ],
])("the other controllers, when %s", ([, objects, expected]) => {
  expect(stories(objects)).toContain(expected);
});

test("a list that is cut says so", () => {
  const objects = [{ ...idle, problem: "failing", ...ERROR }];
  expect(formatProblems({ objects, omitted: 9999 }, display).split("\n").slice(0, 4)).toEqual([
    "CONTROLLER   OBJECT     PROBLEM   DETAIL",
    "webapp       shop/web   failing   no database",
    "",
    "The list is cut: these are 1 of 10,000 objects that have a problem or wait.",
  ]);
  expect(stories(objects, 1200)).toContain("1,200 more are left out");
});

test("a standby does not say that all is well", () => {
  expect(formatProblems({ objects: [], standby: true }, display)).toContain("not the leader");
});

describe("among several replicas", () => {
  const held = { ...idle, shard: 7, replica: "web-0_1f" };
  const away = (replica) => ({
    ...held,
    state: "notRunning",
    message: "it is away",
    replica,
    elsewhere: true,
  });
  const told = (name, ...objects) => formatStories(name, { objects, partial: true }, display);

  test("another replica's object comes with the command that asks it", () => {
    expect(told("shop/web", away("web-1_2e")).split("\n")).toEqual([
      "This replica is not reconciling shop/web.",
      "  webapp   it is away",
      "",
      "Ask the replica that holds it, in the operator's namespace:",
      "  kubectl -n NAMESPACE exec web-1 -- oncrd explain shop/web",
    ]);
  });

  test("its holder is named first, however many controllers lack it", () => {
    const text = told(
      "shop/web",
      { ...idle, controller: "audit" },
      ...[..."abcd"].map(absent),
      away("web-1_2e"),
    );
    expect(text).toMatch(
      /^Another replica .*\n {2}webapp {3}it is away\n.*\n4 other controllers.*exec web-1 /s,
    );
  });

  test("a list of problems ends with the replicas that have more", () => {
    const replicasToAsk = ["web-1_2e", "$(ls)_2e"];
    expect(formatProblems({ objects: [], partial: true, replicasToAsk }, display)).toMatch(
      /Ask them, in the operator's namespace:\n {2}kubectl -n NAMESPACE exec web-1 -- oncrd explain$/,
    );
  });

  test("neither a name nor an identity adds to that command", () => {
    expect(told("-it's; ls", away("web-1_2e"))).toMatch(/oncrd explain -- '-it'\\''s; ls'$/m);
    expect(told("shop/web", away("$(ls)_2e"))).not.toContain("kubectl");
  });

  test("a story names the shard, and one for a name alone may not be the only one", () => {
    expect(told("shop/web", held)).toContain("shard      7, held by the replica web-0_1f");
    expect(told("shop/web", held)).not.toMatch(/kubectl|Other replicas/);
    expect(told("web", held)).toContain("Other replicas may have more of that name");
  });

  test("a list of problems says that it is this replica's alone", () => {
    for (const objects of [[], [{ ...held, problem: "stuck" }]])
      expect(formatProblems({ objects, partial: true }, display)).toContain("only its own objects");
  });
});
