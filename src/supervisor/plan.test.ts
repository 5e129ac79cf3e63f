import { describe, expect, test } from "vitest";
import { declarationsOf } from "../definitions/declarations.js";
import { resource } from "../kube/resource.js";
import { plan, stopCause, together } from "./plan.js";

const [A, B] = ["as.example.com", "bs.example.com"];
const UNKNOWN = { state: "unknown" };
const ABSENT = { state: "absent", noCRD: true };
const UNESTABLISHED = { state: "unestablished", uid: "1", labels: {} };
const served = ({ versions = ["v1"], uid = "1", ...fields } = {}) => ({
  state: "served",
  incarnation: uid,
  uid,
  labels: {},
  kind: "Thing",
  namespaced: true,
  terminating: false,
  versions: versions.map((name) => ({ name, hasStatusSubresource: true })),
  ...fields,
});
const V1 = served();

const FALSE = { condition: { state: "waiting", reason: "ConditionFalse" } };
const THREW = { condition: { state: "failed", reason: "StartFailed" } };
const SILENT = { condition: { state: "waiting", reason: "ClusterUnknown" } };
const GROUP = { group: { unmet: { state: "waiting", reason: "GroupNotReady" } } };

const one = { requiresCRD: A };
const both = { requiresCRD: [A, B] };
const either = { requiresCRD: { anyOf: [A, B] } };
const versioned = { requiresCRD: resource(A, { versions: ["v2", "v1"] }) };
const labelled = { requiresCRD: { each: { labels: { on: "yes" } } } };
const LABELLED = served({ labels: { on: "yes" } });
const finalizing = (definition) => ({ ...definition, finalizer: "example.com/cleanup" });

/** Facts are written as [the entry of A, the entry of B, the others]. */
const entriesOf = ([a, b = ABSENT]) => new Map(Object.entries({ [A]: a, [B]: b, configmaps: V1 }));

function planOf(definition, facts) {
  const declared = declarationsOf(definition);
  const declarations = declared.each ? { ...declared, primary: [{ name: A }] } : declared;
  return plan(declarations, Boolean(definition.finalizer), { entries: entriesOf(facts), ...facts[2] });
}

describe("plan", () => {
  test.for([
    ["an unanswered name", one, [UNKNOWN], "wait ClusterUnknown"],
    ["an absent CRD", one, [ABSENT], "wait CRDNotFound"],
    ["a CRD that is not Established", one, [UNESTABLISHED], "wait CRDNotEstablished"],
    ["a served CRD", one, [V1], `run ${A} v1`],
    ["a Terminating CRD", one, [served({ terminating: true })], `run ${A} v1`],
    ["a CRD that serves nothing", one, [served({ versions: [] })], "wait VersionNotServed"],
    ["no accepted version", versioned, [served({ versions: ["v3"] })], "wait VersionNotServed"],
    ["two accepted versions", versioned, [served({ versions: ["v1", "v2"] })], `run ${A} v2`],
    [
      "`for` by the name of a versioned requirement",
      { ...versioned, for: A },
      [served({ versions: ["v3", "v1"] })],
      `run ${A} v1`,
    ],
    ["one of two required", both, [V1], "wait CRDNotFound"],
    ["two of two required", both, [V1, V1], `run ${A} v1`],
    ["an absent optional kind", { ...one, owns: [B] }, [V1], `run ${A} v1`],
    ["an unanswered built-in kind", { ...one, owns: ["secrets"] }, [V1], "wait ClusterUnknown"],
    ["both choices", either, [V1, V1], `run ${A} v1`],
    ["the second choice", either, [UNESTABLISHED, V1], `run ${B} v1`],
    ["the second choice while the first is unanswered", either, [UNKNOWN, V1], "wait ClusterUnknown"],
    ["no choice, but one on its way", either, [ABSENT, UNESTABLISHED], "wait CRDNotEstablished"],
    ["a false condition", one, [V1, V1, FALSE], "wait ConditionFalse"],
    ["a group that is not ready", one, [V1, V1, GROUP], "wait GroupNotReady"],
    ["an instance that matches", labelled, [LABELLED], `run ${A} v1`],
    ["a finalizer with nothing missing", finalizing(both), [V1, V1], `run ${A} v1`],
    ["a finalizer without its own kind", finalizing(both), [ABSENT, V1], "wait CRDNotFound"],
    ["a finalizer without another kind", finalizing(both), [V1], "finalize CRDNotFound"],
    ["a finalizer and a false condition", finalizing(one), [V1, V1, FALSE], "finalize ConditionFalse"],
    ["a finalizer and a condition that threw", finalizing(one), [V1, V1, THREW], "finalize StartFailed"],
    ["a finalizer and a group that is not ready", finalizing(one), [V1, V1, GROUP], "finalize GroupNotReady"],
    ["a finalizer on an instance that no longer matches", finalizing(labelled), [V1], "finalize CRDChanged"],
    [
      "a finalizer and an answer that is on its way",
      finalizing(one),
      [V1, V1, SILENT],
      "wait ClusterUnknown",
    ],
    [
      "a finalizer, an unanswered name and a false condition",
      finalizing(both),
      [V1, UNKNOWN, FALSE],
      "finalize ConditionFalse",
    ],
    [
      "a finalizer, an unanswered name and a group that is not ready",
      finalizing(both),
      [V1, UNKNOWN, GROUP],
      "finalize GroupNotReady",
    ],
  ])("for %s", ([, definition, facts, expected]) => {
    const { action, why, pins } = planOf(definition, facts);
    expect(`${action} ${why?.reason ?? `${pins.primary.served.name} ${pins.primary.served.version}`}`).toBe(
      expected,
    );
  });
});

describe("the message of a plan", () => {
  const [NO_A, NO_B] = [`${A} is not installed`, `${B} is not installed`];
  const gated = { ...both, for: "configmaps" };
  test.for([
    ["one missing kind", one, [ABSENT], NO_A],
    ["two missing kinds", both, [ABSENT], `${NO_A}; ${NO_B}`],
    ["the second of two", both, [V1], NO_B],
    ["two that are not the reconciled kind", gated, [ABSENT], `${NO_A}; ${NO_B}`],
    ["two causes", both, [ABSENT, UNESTABLISHED], `${NO_A}; ${B} is not yet Established`],
    ["a missing kind and an answer that is on its way", both, [ABSENT, UNKNOWN], NO_A],
    ["a choice", either, [ABSENT], `any one of these is enough (${NO_A}; ${NO_B})`],
  ])("for %s", ([, definition, facts, expected]) => {
    expect(planOf(definition, facts).why.message).toBe(expected);
  });

  test("names every kind that is missing", () => {
    const kinds = [..."abcdefghijkl"].map((letter) => `${letter}s.example.com`);
    const entries = new Map(kinds.map((name) => [name, ABSENT]));
    const { why } = plan(declarationsOf({ requiresCRD: kinds }), false, { entries });
    expect(why.message).toBe(kinds.map((name) => `${name} is not installed`).join("; "));
  });

  test("names as many obstacles as a group asks for, and counts the rest", () => {
    const obstacles = [..."abcdefghijkl"].map((message) => ({ state: "waiting", message }));
    expect(together(obstacles, 10).message).toBe("a; b; c; d; e; f; g; h; i; j; and 2 more");
  });
});

describe("stopCause", () => {
  test.for([
    ["nothing changes", both, [V1, V1], [V1, V1], undefined],
    [
      "the CRD is edited or begins to terminate",
      one,
      [V1],
      [served({ labels: { a: "b" }, terminating: true })],
      undefined,
    ],
    [
      "a worse version is added",
      versioned,
      [served({ versions: ["v2"] })],
      [served({ versions: ["v1", "v2"] })],
      undefined,
    ],
    ["a later choice comes", either, [V1], [V1, V1], undefined],
    ["it finalizes for another reason", finalizing(both), [V1], [V1, V1, FALSE], undefined],
    ["the CRD goes", one, [V1], [ABSENT], "CRDDeleted"],
    ["the CRD is made again unseen", one, [V1], [served({ uid: "2" })], "CRDDeleted"],
    ["the CRD is made again and not yet Established", one, [V1], [UNESTABLISHED], "CRDDeleted"],
    ["another required CRD goes", both, [V1, V1], [V1], "CRDDeleted"],
    ["another required CRD is made again", both, [V1, V1], [V1, served({ uid: "2" })], "CRDDeleted"],
    ["another required CRD goes and it must finalize", finalizing(both), [V1, V1], [V1], "CRDDeleted"],
    ["its choice goes and another is left", either, [V1, V1], [ABSENT, V1], "CRDDeleted"],
    ["an earlier choice comes", either, [ABSENT, V1], [V1, V1], "CRDChanged"],
    ["a better version comes", versioned, [V1], [served({ versions: ["v1", "v2"] })], "CRDChanged"],
    ["its version goes", versioned, [V1], [served({ versions: ["v3"] })], "CRDChanged"],
    [
      "the version changes while it finalizes",
      finalizing(both),
      [V1],
      [served({ versions: ["v2"] })],
      "CRDChanged",
    ],
    ["the CRD loses its label", labelled, [LABELLED], [V1], "CRDChanged"],
    ["the condition turns false", one, [V1], [V1, V1, FALSE], "ConditionFalse"],
    ["the condition throws", one, [V1], [V1, V1, THREW], "ConditionFalse"],
    ["the group is no longer ready", one, [V1], [V1, V1, GROUP], "GroupNotReady"],
    ["it need no longer only finalize", finalizing(both), [V1], [V1, V1], "Restart"],
  ])("when %s", ([, definition, before, after, expected]) => {
    const entries = entriesOf(after);
    const cause = stopCause(planOf(definition, before), planOf(definition, after), (name) =>
      entries.get(name),
    );
    expect(cause?.reason).toBe(expected);
  });
});
