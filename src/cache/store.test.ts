import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { byNamespace, byOwner, Store } from "./store.js";

fc.configureGlobal({ seed: 1 });

const object = (name, owners = []) => ({
  metadata: { name, ownerReferences: owners.map((uid) => ({ uid })) },
});

test("an index costs nothing until it is looked up, or after it is dropped", () => {
  const [store, indexer] = [new Store(), vi.fn(byNamespace)];
  store.set("a", object("a"));
  expect(store.lookUp(indexer, "")).toEqual([object("a")]);
  store.dropIndex(indexer);
  store.set("b", object("b"));
  expect(indexer).toHaveBeenCalledOnce();
});

test("after any changes, a look-up finds what a search of all objects would", () => {
  const [name, owner] = [fc.constantFrom(..."abc"), fc.constantFrom(..."xyz")];
  const objects = fc.tuple(name, fc.array(owner, { maxLength: 3 })).map(([id, owners]) => object(id, owners));
  const steps = fc.oneof(
    fc.record({ set: objects }),
    fc.record({ remove: name }),
    fc.record({ replace: fc.array(objects) }),
    fc.record({ lookUp: owner }),
  );
  fc.assert(
    fc.property(fc.array(steps, { maxLength: 60, size: "max" }), (all) => {
      const store = new Store();
      let plain = new Map();
      for (const { set, remove, replace, lookUp } of all) {
        if (lookUp) {
          const owned = [...plain.values()].filter(({ metadata }) =>
            metadata.ownerReferences.some(({ uid }) => uid === lookUp),
          );
          const byName = (a, b) => a.metadata.name.localeCompare(b.metadata.name);
          expect(store.lookUp(byOwner, lookUp).sort(byName)).toEqual(owned.sort(byName));
        } else if (replace) {
          const next = new Map(replace.map((each) => [each.metadata.name, each]));
          expect(store.replace(new Map(next))).toEqual(plain);
          plain = next;
        } else {
          const id = remove ?? set.metadata.name;
          expect(store.set(id, set)).toBe(plain.get(id));
          if (set) plain.set(id, set);
          else plain.delete(id);
        }
      }
    }),
  );
});
