import fc from "fast-check";
import { expect, test } from "vitest";
import { Store } from "../../cache/store.js";
import { Indexers, matches, queryOf } from "./query.js";
import { Topics } from "./topics.js";

const word = fc.constantFrom("a", "b", "a\nb", "");
const label = fc.constantFrom("x", "y");
const some = (model) => fc.record(model, { requiredKeys: [], noNullPrototype: true });
const objects = fc.record({
  metadata: fc.record({ namespace: label, labels: some({ one: label, two: label }) }),
  spec: some({ to: word, size: fc.nat(1), refs: fc.array(some({ name: word }), { maxLength: 2 }) }),
});
const queries = some({
  namespace: label,
  labels: fc.constantFrom("one=x", "one=x,two=y", "two in (x,y)", "!one", "one!=x"),
  fields: some({ "spec.to": word, "spec.size": fc.nat(1), "spec.refs.name": word }),
}).map((options) => queryOf(options, true));
const SEEDED = { seed: 1, numRuns: 300 };

test("an index finds all that a scan does", () => {
  fc.assert(
    fc.property(fc.array(objects, { size: "medium" }), queries, (all, query) => {
      const store = new Store();
      for (const [id, object] of all.entries()) store.set(`${id}`, object);
      const { indexer, value } = new Indexers().placeOf(query);
      const isMatch = (object) => matches(query, object);
      expect(store.lookUp(indexer, value).filter(isMatch)).toEqual(all.filter(isMatch));
    }),
    SEEDED,
  );
});

test("a change concerns exactly the lists that it enters, leaves or is in, and topics end with their readers", () => {
  fc.assert(
    fc.property(fc.array(queries, { size: "medium" }), objects, objects, (all, before, after) => {
      const topics = new Topics({ holdsAll: true, knowsAll: true });
      const read = all.map((query) => topics.ofList(query));
      for (const [reader, topic] of read.entries()) topic.add(`${reader}`);
      const meant = read.filter(({ query }) => matches(query, before) || matches(query, after));
      expect([...topics.concerned("id", [before, after])].map(({ name }) => name).sort()).toEqual(
        [...new Set(meant)].map(({ name }) => name).sort(),
      );
      for (const [reader, topic] of read.entries()) topic.remove(`${reader}`);
      expect(topics.isEmpty).toBe(true);
    }),
    SEEDED,
  );
});

test("label keys that are made from names do not make an index each", () => {
  const indexers = new Indexers();
  for (let n = 0; n < 1000; n++) indexers.placeOf(queryOf({ namespace: "x", labels: `name-${n}=yes` }, true));
  expect([...indexers.all].length).toBeLessThan(40);
});
