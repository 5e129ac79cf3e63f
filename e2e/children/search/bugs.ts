import { DROP } from "../../support/markers.js";
import { NAMESPACES } from "./scenarios.js";

/** A round for each step, so that all has come to rest before the next, and no race decides. */
const inTurn = (...steps) => steps.map((step) => [{ global: null, local: Array(NAMESPACES).fill(step) }]);

/** Each entry has a wave of its own. */
const listing = (...entries) => ({
  type: "edit",
  owner: "a",
  list: entries.map((entry, wave) => ({
    wave,
    entries: [{ kind: "map", keep: false, adopt: false, gated: false, ...entry }],
  })),
});
const LIST_ONE = listing({ name: "one" });

export const BUGS = [
  {
    bug: "pruning of all that has the owner's reference",
    edit: true,
    caughtAs: /was deleted, although the operator had never applied it/,
    scenario: inTurn(LIST_ONE, { type: "forge", owner: "a", name: "one" }, LIST_ONE),
  },
  {
    bug: "pruning before the new is applied",
    edit: true,
    caughtAs: /was deleted, although a listed child had yet to be applied/,
    scenario: inTurn(LIST_ONE, listing({ name: "two", gated: true }, { name: "three" })),
  },
  {
    bug: "adoption without leave",
    edit: true,
    caughtAs: /was taken by an owner with no right to it/,
    scenario: inTurn({ type: "intrude", name: "one", of: "nobody" }, LIST_ONE),
  },
  {
    bug: "drift that goes unseen",
    edit: DROP,
    caughtAs: /lacks the value/,
    scenario: inTurn(LIST_ONE, { type: "drift", kind: "map", name: "one", value: "drift" }),
  },
  { bug: "a write for each reconcile", edit: true, caughtAs: /requests at rest/, scenario: inTurn(LIST_ONE) },
];
