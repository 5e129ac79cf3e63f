import { expect, test } from "vitest";
import { Store } from "../../cache/store.js";
import { createCacheReader } from "./cache-reader.js";

const OBJECTS = 100;

test.for([[{ namespace: "n7" }], [{ owner: { metadata: { uid: "u7" } } }], [{ index: ["name", "o7"] }]])(
  "a look-up by %j reads no other object, even after a change",
  ([options]) => {
    const read = new Set();
    const store = new Store();
    function put(n) {
      const metadata = { namespace: `n${n}`, name: `o${n}`, ownerReferences: [{ uid: `u${n}` }] };
      store.set(`n${n}/o${n}`, {
        get metadata() {
          read.add(n);
          return metadata;
        },
      });
    }
    for (let n = 0; n < OBJECTS; n++) put(n);
    const primary = {
      resource: { name: "configmaps" },
      available: true,
      served: { namespaced: true },
      informerFor: () => ({ store }),
      all: () => [...store.objects.values()],
      lookUp: (indexer, value) => store.lookUp(indexer, value),
    };
    const indexes = { name: ({ metadata }) => [metadata.name] };
    const cache = createCacheReader(
      { primary, owned: [], sources: [primary], find: () => primary },
      { unshownWrites: () => [] },
      { indexes },
      console,
      new AbortController().signal,
    )();

    // The first look-up builds the index.
    cache.list("configmaps", options);
    put(OBJECTS);
    read.clear();
    expect(cache.list("configmaps", options)).toMatchObject([{ metadata: { name: "o7" } }]);
    expect([...read]).toEqual([7]);
  },
);
