import { expect, test } from "vitest";
import { judgeReadiness, whyNotReady } from "./readiness.js";

const source = (name, options) => ({ resource: { name, ...options }, served: { hasStatusConditions: true } });
const METADATA = { metadataOnly: true };
const object = { metadata: { name: "a", generation: 1 } };

test.for([
  ["configmaps", {}, "confirmed"],
  ["deployments.apps", {}, "notReady"],
  ["widgets.example.com", {}, "notReady"],
  ["configmaps", METADATA, "confirmed"],
  ["deployments.apps", METADATA, "assumed"],
  ["widgets.example.com", METADATA, "assumed"],
])("one of %s with %j and no status is %s", ([name, options, state]) => {
  expect(judgeReadiness(source(name, options), object).state).toBe(state);
});

test("a ready function takes the place of the rules, and confirms", () => {
  expect(judgeReadiness(source("widgets.example.com"), object, () => true).state).toBe("confirmed");
  expect(whyNotReady(source("configmaps"), object, () => undefined)).toBe('its "ready" function says no');
});

test("what is being deleted is not ready, whatever a ready function says", () => {
  const going = { metadata: { name: "a", deletionTimestamp: "2026-01-01T00:00:00Z" } };
  expect(whyNotReady(source("configmaps"), going)).toBe("it is being deleted");
  expect(whyNotReady(source("configmaps"), going, () => true)).toBe("it is being deleted");
});
