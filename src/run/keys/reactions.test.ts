import { beforeEach, expect, test, vi } from "vitest";
import { Echoes } from "../writes/echoes.js";
import { changeOf } from "./changes.js";
import { writerOf } from "./loop-writers.js";

beforeEach(() => {
  vi.useFakeTimers();
  return () => vi.useRealTimers();
});

const [CHILD, KEY] = ["parts", undefined];
const FIRST = { spec: { size: 1, colour: "red" }, status: { phase: "a", observedGeneration: 1 } };
const set = (part, fields) => (object) => ({ ...object, [part]: { ...object[part], ...fields } });
const size = (size) => set("spec", { size });
const phase = (phase) => set("status", { phase });
const entry = (manager, fieldsV1, time = "") => ({ manager, fieldsV1, time });

/** The versions of an object, each made from the last by one of the edits. */
function versionsOf(edits) {
  const versions = [{ ...FIRST, metadata: { uid: "1", resourceVersion: "0" } }];
  for (const edit of edits)
    versions.push(set("metadata", { resourceVersion: `${versions.length}` })(edit(versions.at(-1))));
  return versions;
}

/** The first edit is an own write. Returns what each event is taken for. */
function judge(
  resource,
  edits,
  { answerFirst, body = { metadata: { resourceVersion: "0" } }, managedFields, lateMs = 0 },
) {
  const echoes = new Echoes();
  const versions = versionsOf(edits);
  const since = echoes.begin();
  function answer() {
    echoes.end();
    const origin = { id: "a", ownInARow: 20, at: performance.now() };
    const object = set("metadata", { managedFields })(versions[1]);
    echoes.sent({ object, gone: false, body, origin, since, isCached: !answerFirst });
  }
  if (answerFirst) answer();
  vi.advanceTimersByTime(lateMs);
  const causes = edits.map((_, index) => {
    const cause = { resource };
    echoes.hear(changeOf(versions[index], versions[index + 1]), cause);
    return cause;
  });
  if (!answerFirst) answer();
  return causes.map(({ origin, reaction }) => (origin ? "own" : (reaction?.type ?? "other")));
}

// biome-ignore format: one case on each line
test.for([
  ["a child's field that is set back", CHILD, [size(2), size(1)], ["own", "overwrite"]],
  ["a person's edit of that field afterwards", CHILD, [size(2), size(1), size(5)], ["own", "overwrite", "other"]],
  ["another field of a child", CHILD, [size(2), set("spec", { colour: "blue" })], ["own", "other"]],
  ["a child's status", CHILD, [size(2), phase("b")], ["own", "other"]],
  ["a child's observedGeneration", CHILD, [size(2), set("status", { observedGeneration: 2 })], ["own", "status"]],
  ["the status of a child that is fought over", CHILD, [size(2), size(1), phase("b")], ["own", "overwrite", "status"]],
  ["the spec of a reconciled object", KEY, [size(2), size(1)], ["own", "other"]],
  ["its status that is set back", KEY, [phase("b"), phase("a")], ["own", "overwrite"]],
  ["that with an edit of its spec", KEY, [phase("b"), (object) => size(2)(phase("a")(object))], ["own", "other"]],
  ["another field of its status", KEY, [phase("b"), set("status", { observedGeneration: 2 })], ["own", "other"]],
])("what %s is taken for, whether or not it overtakes the write's answer", ([, resource, edits, kinds]) => {
  for (const answerFirst of [true, false]) expect(judge(resource, edits, { answerFirst })).toEqual(kinds);
});

test("a change that comes more than 5 s after a write is no reaction", () => {
  expect(judge(CHILD, [size(2), size(1)], { answerFirst: true, lateMs: 5001 })).toEqual(["own", "other"]);
});

const COLOUR = { "f:spec": { "f:colour": {} } };
const SIZE = { "f:spec": { "f:size": {} } };

test.for([
  ["nobody manages", [entry("c", SIZE)], "stamp"],
  ["someone else manages", [entry("c", SIZE), entry("person", COLOUR)], "other"],
  ["is on a server that keeps no managedFields", undefined, "other"],
])("what a field is taken for that came with a write's answer, and %s", ([, managedFields, kind]) => {
  for (const answerFirst of [true, false]) {
    const options = { answerFirst, body: { spec: { size: 1 } }, managedFields };
    expect(judge(CHILD, [set("spec", { colour: "blue" })], options)).toEqual([kind]);
  }
});

// biome-ignore format: one case on each line
test.for([
  ["an own write", undefined, ["spec", "size"], [entry("c", SIZE)], { type: "controller" }],
  ["a Secret's stringData", undefined, ["data", "a"], [entry("c", { "f:stringData": { "f:a": {} } })], { type: "controller" }],
  ["a field that nobody manages", undefined, ["spec", "colour"], [entry("c", SIZE)], { type: "admission" }],
  ["an overwrite", "overwrite", ["spec", "size"], [entry("x", COLOUR), entry("y", SIZE)], { type: "other", manager: "y" }],
  ["a part of an atomic value", "overwrite", ["spec", "size", "x"], [entry("y", SIZE)], { type: "other", manager: "y" }],
  ["a shared list", "overwrite", ["spec", "size", 0, "x"], [entry("x", SIZE, "1"), entry("y", SIZE, "2"), entry("c", SIZE, "3")], { type: "other", manager: "y" }],
  ["a removal", "overwrite", ["spec", "size"], [entry("x", COLOUR)], undefined],
])("who is named for %s", ([, type, path, entries, writer]) => {
  const cause = { reaction: type && { type }, differences: [{ path, removed: false }] };
  expect(writerOf(cause, entries, "c")).toEqual(writer);
});
