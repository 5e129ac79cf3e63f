import { expect, test } from "vitest";
import { nextStep } from "./step.js";

const OURS = "example.com/ours";
const object = (metadata) => ({ metadata: { name: "a", uid: "1", resourceVersion: "10", ...metadata } });
const bare = object();
const held = object({ finalizers: [OURS] });
const dying = object({ finalizers: [OURS], deletionTimestamp: "now" });
const theirs = object({ finalizers: ["example.com/theirs"], deletionTimestamp: "now" });

const plain = { mode: "running" };
const cleaning = { mode: "running", finalizer: OURS };
const finalizing = { mode: "finalizing", finalizer: OURS };
const stopping = { mode: "stopping", finalizer: OURS };

const gone = { owedDeleted: true };
const left = { owedDeleted: true, mayBeStray: true };
const failing = { failures: 1 };
const wrote = (revision, endedUid) => ({ write: { revision, endedUid } });

// biome-ignore format: one case on each line
test.for([
  ["an object is reconciled", {}, bare, plain, "reconcile"],
  ["a key with no object needs nothing", {}, undefined, plain, "nothing"],
  ["with no finalizer, reconcile sees a deletion", {}, theirs, plain, "reconcile"],
  ["a failure alone changes nothing", failing, bare, plain, "reconcile"],

  ["the finalizer goes on first", {}, bare, cleaning, "addFinalizer"],
  ["with it on, the object is reconciled", {}, held, cleaning, "reconcile"],
  ["a deletion is finalized", {}, dying, cleaning, "finalize"],
  ["a deletion that only others hold needs nothing", {}, theirs, cleaning, "nothing"],

  ["an object older than the last write waits", wrote(11), bare, plain, "awaitWrite"],
  ["the object that was written does not", wrote(10), bare, plain, "reconcile"],
  ["an object that was let go is not finalized twice", wrote(0, "1"), dying, cleaning, "awaitWrite"],
  ["its namesake does not wait", wrote(0, "0"), bare, cleaning, "addFinalizer"],
  ["a write to what has gone holds nothing", wrote(11), undefined, plain, "nothing"],

  ["a departure is reported", gone, undefined, plain, "deleted"],
  ["and before a namesake is reconciled", gone, bare, plain, "deleted"],
  ["even while that keeps failing", { ...gone, ...failing }, held, cleaning, "deleted"],
  ["and before a namesake is finalized", gone, dying, cleaning, "deleted"],
  ["but not while that keeps failing", { ...gone, ...failing }, dying, cleaning, "finalize"],
  ["and whatever was written", { ...gone, ...wrote(11) }, bare, plain, "deleted"],
  ["a stray is finalized before it is reported", left, undefined, cleaning, "finalizeStray"],
  ["and is looked for although the cache has it again", left, held, cleaning, "finalizeStray"],

  ["finalizing, a deletion is finalized", {}, dying, finalizing, "finalize"],
  ["finalizing, a stray is finalized", { mayBeStray: true }, undefined, finalizing, "finalizeStray"],
  ["finalizing, nothing is reconciled", {}, held, finalizing, "nothing"],
  ["finalizing, no finalizer is added", {}, bare, finalizing, "nothing"],

  ["stopping, a departure is still reported", left, undefined, stopping, "deleted"],
  ["stopping, nothing is reconciled", {}, held, stopping, "nothing"],
  ["stopping, nothing is finalized", { mayBeStray: true }, dying, stopping, "nothing"],
])("%s", ([, record, cached, rules, step]) => {
  expect(nextStep(record, cached, record.write, rules)).toBe(step);
});
