import { expect, test } from "vitest";
import { fieldChanges } from "./fields.js";

const [EARLY, LATE] = ["2030-01-01T00:00:00Z", "2030-01-02T00:00:00.5Z"];
const ready = (fields) => ({ status: { conditions: [{ type: "Ready", status: "True", ...fields }] } });
const env = (...names) => ({ spec: { env: names.map((name) => ({ name })) } });

// biome-ignore format: a table
test.for([
  ["the server's bookkeeping", { metadata: { resourceVersion: "1", generation: 1 } }, { metadata: { resourceVersion: "2", generation: 2, managedFields: [{}] } }, []],
  ["our marks", {}, { metadata: { labels: { "child.oncrd.dev/app": "owned" }, annotations: { "child.oncrd.dev/app": "a/b/c/1" } } }, []],
  ["times and generations", ready({ lastTransitionTime: EARLY, observedGeneration: 1 }), ready({ lastTransitionTime: LATE, observedGeneration: 2 }), []],
  ["a first status with nothing else", {}, { status: { observedGeneration: 1, syncedAt: LATE } }, []],
  ["a time in a spec", { spec: { at: EARLY } }, { spec: { at: LATE } }, [{ path: "spec.at", from: EARLY, to: LATE }]],
  ["a time in a ConfigMap", { data: { until: EARLY } }, { data: { until: LATE } }, [{ path: "data.until", from: EARLY, to: LATE }]],
  ["a condition", ready(), ready({ status: "False" }), [{ path: "status.conditions[Ready].status", from: "True", to: "False" }]],
  ["a key with dots", {}, { metadata: { labels: { "a.io/b": "" } } }, [{ path: 'metadata.labels["a.io/b"]', to: "" }]],
  ["a falsy value", { spec: { n: 0 } }, { spec: { n: false } }, [{ path: "spec.n", from: 0, to: false }]],
  ["an empty record in a spec", { spec: {} }, { spec: { emptyDir: {} } }, [{ path: "spec.emptyDir", to: {} }]],
  ["an item before the others", env("b"), env("a", "b"), [{ path: "spec.env[a]", to: { name: "a" } }]],
  ["a new order", env("a", "b"), env("b", "a"), [{ path: "spec.env[*].name", from: ["a", "b"], to: ["b", "a"] }]],
  ["items with no names", { spec: { rules: [{ host: "a" }] } }, { spec: { rules: [{ host: "b" }] } }, [{ path: "spec.rules[0].host", from: "a", to: "b" }]],
  ["a list of words", { spec: { args: ["a"] } }, { spec: { args: ["a", "b"] } }, [{ path: "spec.args", from: ["a"], to: ["a", "b"] }]],
  ["a large integer", { spec: { n: 2n ** 60n } }, { spec: { n: 2n ** 60n + 1n } }, [{ path: "spec.n", from: 2n ** 60n, to: 2n ** 60n + 1n }]],
])("%s", ([, before, after, expected]) => {
  expect(fieldChanges({ metadata: {}, ...before }, { metadata: {}, ...after })).toEqual(expected);
});
