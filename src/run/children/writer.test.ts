import { expect, test } from "vitest";
import { Store } from "../../cache/store.js";
import { Ledger } from "../writes/ledger.js";
import { UnshownWrites } from "../writes/unshown-writes.js";
import { ChildWriter } from "./writer.js";

const childOf = (owner, name, resourceVersion) => ({
  apiVersion: "v1",
  metadata: { name, uid: name, resourceVersion, ownerReferences: [{ uid: owner }] },
});

/** A cache that never shows a write. */
function open() {
  const store = new Store();
  const source = {
    looks: 0,
    resource: { name: "namespaces" },
    served: { name: "namespaces", incarnation: "1", apiVersion: "v1" },
    get(id) {
      source.looks++;
      return store.objects.get(id);
    },
    lookUp: (indexer, value) => store.lookUp(indexer, value),
    lookUpStubs: () => [],
    stubOf() {},
    informerFor: () => ({ revision: 1n }),
  };
  const kinds = { owned: [source], sourcesOf: () => [source] };
  const ledger = new Ledger(kinds, { closed: new AbortController().signal }, new UnshownWrites());
  return {
    source,
    cache: (object) => store.set(object.metadata.name, object),
    write: (object, gone = false) =>
      ledger.stored("namespaces", { object, gone, origin: {}, since: 0 }, "all"),
    childrenOf: (uid) =>
      new ChildWriter({}, { metadata: { uid } }, ledger, {})
        .candidates(source)
        .map(({ metadata }) => `${metadata.name}@${metadata.resourceVersion}`)
        .sort(),
  };
}

test("an owner's children are as the unshown writes left them", () => {
  const { cache, write, childrenOf } = open();
  for (const name of ["same", "edited", "moved", "deleted"]) cache(childOf("a", name, "1"));
  write(childOf("a", "edited", "2"));
  write(childOf("b", "moved", "3"));
  write(childOf("a", "deleted", "1"), true);
  write(childOf("a", "new", "4"));
  expect([childrenOf("a"), childrenOf("b")]).toEqual([["edited@2", "new@4", "same@1"], ["moved@3"]]);
});

test("finding them takes no more work among thousands of other owners' writes", () => {
  function looksAmong(owners) {
    const { source, cache, write, childrenOf } = open();
    for (let n = 0; n < owners; n++) {
      cache(childOf(`o${n}`, `c${n}`, "1"));
      write(childOf(`o${n}`, `c${n}`, "2"));
    }
    source.looks = 0;
    expect(childrenOf("o0")).toEqual(["c0@2"]);
    return source.looks;
  }
  expect(looksAmong(3000)).toBe(looksAmong(1));
});
