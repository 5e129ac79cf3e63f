import { expect, test } from "vitest";
import { nextStep, OVERLAP_MS, PATIENCE_MS, SETTLE_MS } from "./rotation.js";

const DAY_MS = 86_400_000;
const fresh = { renewInMs: DAY_MS, forMs: 0 };
const due = { renewInMs: 0, forMs: DAY_MS };
const next = { forMs: 0 };
const wait = (ms: number) => ({ action: "wait", ms });
const [issue, promote, retire] = ["issue", "promote", "retire"].map((action) => ({ action }));

// biome-ignore format: one case on each line
test.each([
  ["with no Secret, a certificate is made", { cas: 0 }, issue],
  ["a spoiled one is made again", { cas: 2, trustedForMs: DAY_MS }, issue],
  ["the first waits for the bundles", { next, cas: 1 }, wait(PATIENCE_MS)],
  ["the first is served as soon as they hold it", { next, cas: 1, trustedForMs: 0 }, promote],
  ["a good one waits for its renewal", { serving: fresh, cas: 1, trustedForMs: 0 }, wait(DAY_MS)],
  ["one that is due gets a successor", { serving: due, cas: 1, trustedForMs: 0 }, issue],
  ["it gets one while a bundle cannot be written, too", { serving: due, cas: 1 }, issue],
  ["a successor is never served while a bundle lacks its CA", { serving: due, next: { forMs: DAY_MS }, cas: 2 }, wait(Infinity)],
  ["nor before every API server has seen the bundles", { serving: due, next, cas: 2, trustedForMs: SETTLE_MS - 1 }, wait(1)],
  ["and then it is", { serving: due, next, cas: 2, trustedForMs: SETTLE_MS }, promote],
  ["replicas may still serve what a deleted Secret held", { next, cas: 2, trustedForMs: 0 }, wait(SETTLE_MS)],
  ["with nothing to serve, a bundle is not awaited for ever", { next: { forMs: PATIENCE_MS }, cas: 2 }, promote],
  ["the old CA stays for a while", { serving: fresh, cas: 2, trustedForMs: DAY_MS }, wait(OVERLAP_MS)],
  ["and then goes", { serving: { ...fresh, forMs: OVERLAP_MS }, cas: 2 }, retire],
  ["but not a successor's", { serving: { ...fresh, forMs: OVERLAP_MS }, next, cas: 2, trustedForMs: 0 }, wait(SETTLE_MS)],
])("%s", (_, facts, step) => {
  expect(nextStep(facts)).toEqual(step);
});
