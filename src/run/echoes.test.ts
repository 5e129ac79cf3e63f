import { expect, test, vi } from "vitest";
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
const secret = (version, data) => ({ metadata: { uid: "1", resourceVersion: version }, data });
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
  ["its apply, with what that left out", write(failed, { kind: "Widget", status: { message: "no" } }), before, failed, true],
  ["a removal that its patch did not ask for", write(failed, { status: { message: "no" } }), before, failed, false],
  ["its stringData", write(secret("2"), { stringData: { a: "2" } }), secret("1", { a: "MQ==" }), secret("2", { a: "Mg==" }), true],
  ["an edit beside the field that it patched in vain", write(resized, { spec: { colour: "red" } }), before, resized, false],
  ["a label that a relist merged with its write", write(failed, status), { ...labelled, metadata: { ...labelled.metadata, resourceVersion: "0" } }, failed, false],
];

test.for(CASES)("whether a key caused %s, in either order", ([, sent, previous, current, own]) => {
  const [answerFirst, eventFirst] = [new Echoes(), new Echoes()];
  answerFirst.sent(sent);
  answerFirst.hear({ previous, current });
  eventFirst.hear({ previous, current });
  eventFirst.sent(sent);
  expect([answerFirst.heardOthers, eventFirst.heardOthers]).toEqual([!own, !own]);
});

test("an event that comes turns later is still known, and one that has come is forgotten", () => {
  const echoes = new Echoes();
  const change = { previous: before, current: failed };
  echoes.sent(write(failed, status));
  for (const _ of [1, 2, 3]) echoes.beginTurn();
  expect(echoes.explains(change)).toBe(true);
  echoes.beginTurn();
  expect(echoes.explains(change)).toBe(false);
});

test("a change that there was no room to keep is someone else's", () => {
  const echoes = new Echoes();
  for (let n = 0; n < 100; n++) echoes.hear({ previous: before, current: failed });
  echoes.hear({ previous: failed, current: at("3") });
  echoes.sent(write(failed, status));
  expect(echoes.heardOthers).toBe(true);
});

test("a write whose event a filter has dropped is forgotten after a minute", () => {
  const clock = vi.spyOn(performance, "now").mockReturnValue(0);
  const echoes = new Echoes();
  echoes.sent(write(failed, status));
  clock.mockReturnValue(60_001);
  echoes.beginTurn();
  clock.mockRestore();
  expect(echoes.explains({ previous: before, current: failed })).toBe(false);
});
