import { expect, test } from "vitest";
import { changeOf } from "../keys/changes.js";
import { Echoes } from "./echoes.js";

const at = (resourceVersion, { metadata, ...fields } = {}) => ({
  metadata: { name: "a", uid: "1", resourceVersion, ...metadata },
  spec: { size: 1, colour: "red" },
  status: { old: true },
  ...fields,
});
const before = at("1");
const failed = at("2", { status: { message: "no" } });
const resized = at("2", { metadata: { generation: 2 }, spec: { size: 2, colour: "red" } });
const labelled = at("2", { metadata: { labels: { a: "b" } } });
const status = { metadata: { resourceVersion: "1" }, status: { message: "no" } };
const idle = { ...status, metadata: { resourceVersion: "2" } };
const approved = at("2", { status: { old: true, approved: true } });
const regenerated = at("2", { metadata: { generation: 2 } });
const annotation = { metadata: { annotations: { a: "b" } } };
const annotated = (version, generation) => at(version, { metadata: { ...annotation.metadata, generation } });
const secret = (version, data) => ({ metadata: { uid: "1", resourceVersion: version }, data });
const manyKeys = Object.fromEntries(Array.from({ length: 200 }, (_, n) => [`k${n}`, ""]));
const write = (object, body) => ({ object, body, gone: false });
const deletion = { object: at(undefined), gone: true };

// biome-ignore format: one case on each line
const CASES = [
  ["its write of the status, with what that took out", write(failed, status), before, failed, true],
  ["its patch of the spec", write(resized, { spec: { size: 2 } }), before, resized, true],
  ["its new label", write(labelled, { metadata: { labels: { a: "b" } } }), before, labelled, true],
  ["what it created", write(failed, {}), undefined, failed, true],
  ["what it deleted", deletion, before, undefined, true],
  ["a later change of the same field", write(failed, status), failed, at("3"), false],
  ["the deletion of what it wrote", write(failed, status), failed, undefined, false],
  ["another object's change", write(at("2", { metadata: { uid: "2" } }), status), before, failed, false],
  ["an edit that its idle write of the status was answered with", write(resized, idle), before, resized, false],
  ["another's status that it was answered with", write(approved, idle), before, approved, false],
  ["another's status beside the field that it patched in vain", write(approved, { status: { old: true } }), before, approved, false],
  ["an edit of a spec that it does not cache", write(regenerated, { metadata: { labels: {} } }), before, regenerated, false],
  ["its annotation of a Deployment, which is a new generation", write(annotated("2", 2), annotation), before, annotated("2", 2), true],
  ["a new generation beside the annotation that it patched in vain", write(annotated("2", 2), annotation), annotated("1", 1), annotated("2", 2), false],
  ["its apply, with what that left out", write(failed, { kind: "Widget", status: { message: "no" } }), before, failed, true],
  ["a removal that its patch did not ask for", write(failed, { status: { message: "no" } }), before, failed, false],
  ["a key among more than it keeps the names of", write(secret("2"), { data: { ...manyKeys, a: "Mg==" } }), secret("1", {}), secret("2", { b: "" }), true],
  ["a label beside those", write(labelled, { data: manyKeys }), before, labelled, false],
  ["its stringData", write(secret("2"), { stringData: { a: "2" } }), secret("1", { a: "MQ==" }), secret("2", { a: "Mg==" }), true],
  ["an edit beside the field that it patched in vain", write(resized, { spec: { colour: "red" } }), before, resized, false],
  ["a label that a relist merged with its write", write(failed, status), { ...labelled, metadata: { ...labelled.metadata, resourceVersion: "0" } }, failed, false],
];

const origin = { id: "a" };

/** Begins a write, and returns what answers it. */
function begin(echoes, sent) {
  const since = echoes.begin();
  return (isCached = false) => {
    echoes.end();
    echoes.sent({ ...sent, origin, since, isCached });
  };
}

function hear(echoes, previous, current) {
  const cause = {};
  echoes.hear(changeOf(previous, current), cause);
  return cause;
}

test.for(CASES)("whether a run caused %s, in either order", ([, sent, previous, current, own]) => {
  const [answerFirst, eventFirst] = [new Echoes(), new Echoes()];
  begin(answerFirst, sent)();
  const late = hear(answerFirst, previous, current);
  const answer = begin(eventFirst, sent);
  const early = hear(eventFirst, previous, current);
  answer(true);
  expect([late.origin, early.origin]).toEqual(own ? [origin, origin] : [undefined, undefined]);
});

test("each listener that hears of an own write is told", () => {
  const echoes = new Echoes();
  const answer = begin(echoes, write(failed, status));
  const causes = [hear(echoes, before, failed), hear(echoes, before, failed)];
  answer();
  causes.push(hear(echoes, before, failed));
  expect(causes).toEqual([{ origin }, { origin }, { origin }]);
});

test("an event that came before a write began is not that write's, although it is answered with its version", () => {
  const echoes = new Echoes();
  begin(echoes, deletion);
  const created = hear(echoes, undefined, failed);
  begin(echoes, write(failed, {}))(true);
  expect(created.origin).toBeUndefined();
});

test("a change that there was no room to keep is someone else's", () => {
  const echoes = new Echoes();
  const answer = begin(echoes, write(failed, status));
  const cause = hear(echoes, before, failed);
  for (let n = 0; n < 1000; n++) hear(echoes, before, at(`${10 + n}`));
  answer(true);
  expect(cause.origin).toBeUndefined();
});
