import { expect, test } from "vitest";
import { Draft, patchBetween } from "./draft.js";
import { inVersion, Managers } from "./managers.js";

/** A set of fields from paths, in which `NAME=x` is the item with that name. */
function setOf(...paths) {
  const set = {};
  for (const path of paths) {
    let inner = set;
    for (const part of path.split(".")) {
      const name = /^NAME=(.*)/.exec(part)?.[1];
      const step = name ? `k:{"name":"${name}"}` : `f:${part}`;
      inner[step] ??= name ? { ".": {}, "f:name": {} } : {};
      inner = inner[step];
    }
  }
  return set;
}
const entry =
  (manager, operation) =>
  (...paths) => ({ manager, operation, apiVersion: "v1", fieldsV1: setOf(...paths) });
const [ours, updated, applied] = [entry("app", "Apply"), entry("person", "Update"), entry("tool", "Apply")];
const childOf = (content, managedFields) => ({
  apiVersion: "v1",
  metadata: { name: "a", managedFields },
  ...content,
});
const items = (...names) => ({ list: names.map((name) => ({ name })) });

// biome-ignore format: one case on each line
test.for([
  ["what has left the entry goes", { a: 1, b: 2 }, [ours("a", "b")], { a: 3 }, { a: 3 }],
  ["even if another wrote it first", { a: 1 }, [ours("a"), updated("a")], {}, {}],
  ["but not if another applies it", { a: 1 }, [ours("a"), applied("a")], {}, { a: 1 }],
  ["others' fields stay in a record that has left", { r: { a: 1, b: 2 } }, [ours("r.a"), updated("r.b")], {}, { r: { b: 2 } }],
  ["and in one that we applied empty", { r: { b: 2 } }, [ours("r"), updated("r.b")], {}, { r: { b: 2 } }],
  ["a record that is left empty goes", { r: { a: 1 } }, [ours("r.a")], {}, {}],
  ["our item goes with what others have put in it", { list: [{ name: "a", x: 1 }] }, [ours("list.NAME=a"), { ...updated(), fieldsV1: { "f:list": { 'k:{"name":"a"}': { "f:x": {} } } } }], items(), items()],
  ["an atomic record is replaced", { r: { a: 1, b: 2 } }, [updated("r")], { r: { a: 1 } }, { r: { a: 1 } }],
  ["an atomic list is replaced", items("a", "b"), [updated("list")], items("a"), items("a")],
  ["others' items keep their places", items("x", "a", "y", "b"), [ours("list.NAME=a", "list.NAME=b"), updated("list.NAME=x", "list.NAME=y")], items("a", "b", "c"), items("x", "a", "y", "b", "c")],
  ["a default that a new child lacks goes", { a: 1 }, [], {}, {}],
  ["a default keeps its value", { a: 1 }, [], {}, { a: 1 }, { a: 2 }],
  ["a webhook's item stays", items("a", "sidecar"), [ours("list.NAME=a")], items("a"), items("a", "sidecar")],
  ["also in a list that the entry has empty", items("sidecar"), [], items(), items("sidecar")],
  ["or has just gained", items("sidecar"), [], items("a"), items("sidecar", "a"), childOf({}, [updated("list.NAME=a")])],
  ["a template's annotations stay", { t: { metadata: { a: 1 } } }, [ours("t.x")], { t: {} }, { t: { metadata: { a: 1 } } }],
  ["a Secret's applied stringData stays", { data: { a: 1, b: 2 } }, [ours("data.a"), applied("stringData.b")], { data: { a: 1 } }, { data: { a: 1, b: 2 } }],
  ["what may be another's in another version stays", { renamed: 1 }, [{ ...updated("old"), apiVersion: "v0" }], {}, { renamed: 1 }],
])("%s", ([, content, managedFields, listed, expected, fresh = {}]) => {
  const child = childOf(content, managedFields);
  const managers = new Managers(child, "app");
  const facts = { holders: managers.holders("shape"), knowsHolders: managers.areInOneVersion, served: { name: "things" } };
  const draft = new Draft({ ...facts, child, wanted: childOf(listed), fresh: { metadata: {}, ...fresh } });
  expect(draft.contentWithout(draft.withFate("leftover"))).toEqual(expected);
});

test("tidying leaves one entry of ours, which shares no field with an update", () => {
  const repairer = entry("oncrd-repair", "Update");
  const entries = [ours("a", "gone"), repairer("b"), updated("a", "c", "gone", "theirs"), applied("a")];
  const tidied = new Managers(childOf({}, entries), "app").tidied({ a: 1, b: 2, c: 3 });
  const mark = { "f:metadata": { "f:annotations": { "f:child.oncrd.dev/app": {} } } };
  expect(tidied).toEqual([
    { ...ours(), fieldsType: "FieldsV1", fieldsV1: { ...setOf("a", "b", "c"), ...mark } },
    updated("theirs"),
    applied("a"),
  ]);
});

test("a manager's entries of two versions become one", () => {
  const entries = [{ ...updated("a"), apiVersion: "v0" }, updated("b"), applied("c")];
  expect(inVersion(entries, "v1")).toEqual([updated("a", "b"), applied("c")]);
});

test("a patch removes what has gone, but no stored null", () => {
  expect(patchBetween({ r: { a: 1, b: 2, c: null } }, { r: { a: 1, c: null } })).toEqual({
    r: { a: 1, b: null },
  });
});
