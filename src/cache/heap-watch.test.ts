import { expect, test } from "vitest";
import { HeapWatch } from "./heap-watch.js";

const MIB = 1024 * 1024;
const objects = (mib) => new Map(Array.from({ length: mib }, (_, n) => [n, { data: "x".repeat(MIB) }]));
const informer = (name, stored, listed = 0) => ({
  spec: { served: { name } },
  views: { all: [{ store: { objects: objects(stored) } }] },
  listing: { claims: [{ objects: objects(listed) }] },
});

test.for([
  ["a heap with room names nothing", 40, [["secrets", 30]], []],
  [
    "the largest kind is named, once",
    60,
    [
      ["pods", 12],
      ["secrets", 20],
    ],
    ["secrets takes about 20 MiB"],
  ],
  [
    "a list under way counts",
    60,
    [
      ["pods", 12],
      ["secrets", 0, 15],
    ],
    ["secrets takes about 15 MiB"],
  ],
  [
    "a kind's namespaces count together",
    60,
    [
      ["pods", 6],
      ["pods", 6],
    ],
    ["pods takes about 12 MiB"],
  ],
  ["a heap that something else fills names nothing", 80, [["secrets", 5]], []],
])("%s", ([, usedMiB, caches, said]) => {
  const heap = { used_heap_size: usedMiB * MIB, heap_size_limit: 100 * MIB };
  const informers = caches.map((each) => informer(...each));
  const warnings = [];
  const watch = new HeapWatch(
    () => informers,
    { warn: (text) => warnings.push(text) },
    () => heap,
  );
  watch.check();
  heap.used_heap_size += 6 * MIB;
  watch.check();
  expect(warnings).toEqual(said.map((text) => expect.stringContaining(text)));
});
