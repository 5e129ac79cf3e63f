import { expect, test } from "vitest";
import { ALL_SHARDS } from "../../kube/shards.js";
import { decide, grantedTo } from "./decide.js";

const [LOW, HIGH] = [ALL_SHARDS.slice(0, 32), ALL_SHARDS.slice(32)];

const row = (holders, leaving = [], by = "name") => ({ name: "app", by, holders, leaving });
const note = (id, changes = {}) => ({
  identity: id.toUpperCase(),
  epoch: "now",
  version: 5,
  offers: { app: "name" },
  draining: [],
  left: false,
  ...changes,
});
const seen = (id, changes = {}, expired = false) => ({ id, note: note(id, changes), expired });

/** Unless a case says otherwise, `a` leads, `b` follows, and each has half. */
function factsOf({ table = {}, rows = [row({ a: LOW, b: HIGH })], own = {}, ...facts }) {
  return {
    table: {
      leader: "A",
      epoch: "now",
      version: 5,
      settled: true,
      replicas: { a: "A", b: "B" },
      controllers: rows,
      ...table,
    },
    own: { id: "a", note: note("a", own) },
    sightings: [seen("b")],
    undivided: new Set(),
    fenced: new Set(),
    gathering: false,
    ...facts,
  };
}

const ALONE = { a: "A" };
const MOVING = [row({ a: ALL_SHARDS }, HIGH)];
const UNSETTLED = { table: { settled: false }, rows: [] };
const BY_NAMESPACE = { offers: { app: "namespace" } };

/** What it is given, what changes in the table, and who is evicted. */
const CASES = {
  "at rest nothing changes": [{}, {}],
  "a newcomer is named, and gets nothing that has a holder": [
    { table: { replicas: ALONE }, rows: [row({ a: ALL_SHARDS })] },
    { replicas: { a: "A", b: "B" }, controllers: MOVING },
  ],
  "a shard moves once it has drained, and no sooner": [
    { rows: MOVING, own: { draining: ["app/40", "other/41"] } },
    { controllers: [row({ a: [...LOW, 40], b: HIGH.filter((shard) => shard !== 40) }, [40])] },
  ],
  "a note on an earlier table frees nothing": [{ rows: MOVING, own: { version: 4 } }, {}],
  "a note of another epoch frees nothing": [
    { rows: [row({ a: LOW, b: HIGH }, HIGH)], sightings: [seen("b", { epoch: "past" })] },
    { replicas: ALONE },
  ],
  "shards that were leaving for a replica that has gone drain first": [
    {
      table: { replicas: ALONE },
      rows: MOVING,
      own: { draining: HIGH.map((shard) => `app/${shard}`) },
      sightings: [],
    },
    {},
  ],
  "one that no longer offers is asked for its shards": [
    { sightings: [seen("b", { offers: {} })] },
    { controllers: [row({ a: LOW, b: HIGH }, HIGH)] },
  ],
  "one that has left loses its shards, but not yet its Lease": [
    { sightings: [seen("b", { left: true })] },
    { replicas: ALONE, controllers: [row({ a: ALL_SHARDS })] },
  ],
  "one that has left and holds nothing is evicted": [
    { sightings: [seen("b"), seen("c", { left: true })] },
    {},
    ["c"],
  ],
  "one that has expired is evicted, and keeps its shards until then": [
    { sightings: [seen("b", {}, true)] },
    { replicas: ALONE, controllers: [row({ a: LOW, b: HIGH }, HIGH)] },
    ["b"],
  ],
  "one whose Lease has gone keeps its shards": [
    { sightings: [] },
    { replicas: ALONE, controllers: [row({ a: LOW, b: HIGH }, HIGH)] },
  ],
  "one that is fenced loses them": [
    { sightings: [], fenced: new Set(["b"]) },
    { replicas: ALONE, controllers: [row({ a: ALL_SHARDS })] },
  ],
  "a controller on offer gets a row": [{ rows: [] }, { controllers: [row({ a: LOW, b: HIGH })] }],
  "a new row is in the leader's way": [
    { rows: [], own: BY_NAMESPACE },
    { controllers: [row({ a: ALL_SHARDS }, [], "namespace")] },
  ],
  "what only a follower has is divided too": [
    { rows: [], own: { offers: {} } },
    { controllers: [row({ b: ALL_SHARDS })] },
  ],
  "what the leader runs whole gets no row": [
    { rows: [], own: { offers: {} }, undivided: new Set(["app"]) },
    {},
  ],
  "a young epoch gets no row": [{ rows: [], gathering: true }, {}],
  "another way waits while the old one has a holder": [
    { own: BY_NAMESPACE, sightings: [seen("b", BY_NAMESPACE)] },
    { controllers: [row({ a: LOW, b: HIGH }, ALL_SHARDS)] },
  ],
  "another way begins once the old one has drained": [
    { rows: [row({ a: LOW, b: HIGH }, ALL_SHARDS)], own: BY_NAMESPACE, sightings: [seen("b", BY_NAMESPACE)] },
    { controllers: [row({ a: LOW, b: HIGH }, [], "namespace")] },
  ],
  "a row that nobody needs goes": [
    {
      rows: [row({ a: ALL_SHARDS }, ALL_SHARDS)],
      own: { offers: {} },
      sightings: [seen("b", { offers: {} })],
    },
    { controllers: [] },
  ],
  "an epoch waits for a replica of the last": [
    { ...UNSETTLED, sightings: [seen("b"), seen("c", { epoch: "past" })] },
    {},
  ],
  "an epoch waits for a note that cannot be read": [
    { ...UNSETTLED, sightings: [seen("b"), { id: "c", note: undefined, expired: false }] },
    {},
  ],
  "an epoch settles once the others have joined it, left or expired": [
    {
      ...UNSETTLED,
      sightings: [seen("b"), seen("c", { epoch: "past", left: true }), seen("d", { epoch: "past" }, true)],
    },
    { settled: true, controllers: [row({ a: LOW, b: HIGH })] },
    ["c", "d"],
  ],
};

test.for(Object.entries(CASES))("%s", ([, [given, changes, evict = []]]) => {
  const facts = factsOf(given);
  const isSame = Object.keys(changes).length === 0;
  const decision = decide(facts);
  expect(decision).toEqual({ table: { ...facts.table, version: isSame ? 5 : 6, ...changes }, evict });
  expect(decision.table === facts.table).toBe(isSame);
});

/** Decides until nothing changes, for replicas that drain at once. Returns the table and each shard's holder. */
function atRest(table, ids, left = []) {
  const { version } = table;
  const sightings = [...ids.slice(1), ...left].map((id) => seen(id, { version, left: left.includes(id) }));
  const next = decide(factsOf({ table, own: { version }, sightings })).table;
  if (next.version !== version) return atRest(next, ids, left);
  const shares = ids.map((id) => grantedTo(id, next.controllers[0]));
  const sizes = shares.map(({ length }) => length);
  expect(shares.flat().sort((a, b) => a - b)).toEqual(ALL_SHARDS);
  expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThanOrEqual(1);
  expect(Object.keys(next.replicas)).toEqual(ids);
  return {
    table: next,
    holders: ALL_SHARDS.map((shard) => ids[shares.findIndex((own) => own.includes(shard))]),
  };
}

test("from one replica to more than there are shards and back, only the shards of the one that comes or goes move", () => {
  const ids = ["a", ...Array.from({ length: 69 }, (_, n) => `r${(n * 37) % 69}`)];
  const moves = (from, to) => ALL_SHARDS.filter((shard) => from.holders[shard] !== to.holders[shard]);
  const heldBy = (id, { holders }) => ALL_SHARDS.filter((shard) => holders[shard] === id);
  let last = atRest(factsOf({ rows: [] }).table, ["a"]);
  for (let count = 2; count <= ids.length; count++) {
    const next = atRest(last.table, ids.slice(0, count));
    expect(moves(last, next)).toEqual(heldBy(ids[count - 1], next));
    expect(moves(last, next)).toHaveLength(Math.floor(64 / count));
    last = next;
  }
  while (ids.length > 1) {
    const gone = ids.splice(1, 1);
    const next = atRest(last.table, ids, gone);
    expect(moves(last, next)).toEqual(heldBy(gone[0], last));
    last = next;
  }
});
