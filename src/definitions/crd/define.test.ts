import * as v from "valibot";
import { expect, test } from "vitest";
import { z } from "zod/mini";
import { defineWebhook } from "../../index.js";
import { defineController, defineGroup, defineTask } from "../define.js";
import { defineCRD } from "./define.js";
import { definitionOf } from "./definition.js";
import { crdsUsedBy } from "./used.js";

const spec = { type: "object" };
const define = (definition) =>
  defineCRD({ group: "example.com", kind: "App", versions: { v1: { spec } }, ...definition });
const controller = (definition) =>
  defineController({ name: "c", for: "pods", reconcile() {}, ...definition });
const same = (object) => object;

test.for([
  ["WebApp", "webapps"],
  ["Policy", "policies"],
  ["Gateway", "gateways"],
  ["Ingress", "ingresses"],
  ["Mesh", "meshes"],
  ["Sandbox", "sandboxes"],
])("the plural of %s is %s", ([kind, plural]) => {
  expect(define({ kind }).name).toBe(`${plural}.example.com`);
});

test("the resource pins the stored version, declares its scope, and keeps its definition in a copy", () => {
  const Apps = define({
    plural: "people",
    scope: "Cluster",
    storage: "v2",
    versions: { v1: { spec }, v2: { spec } },
  });
  expect(Object.entries(Apps)).toEqual(
    Object.entries({ name: "people.example.com", scope: "Cluster", versions: ["v2"] }),
  );
  expect(definitionOf(controller({ for: { ...Apps, versions: ["v1"] } }).for)).toMatchObject({
    storage: "v2",
  });
  expect(definitionOf(Apps.name)).toBeUndefined();
});

// biome-ignore format: one definition on each line
test.for([
  [{ group: "example" }, 'CRD "App": group must be a domain with a dot'],
  [{ kind: "web-app" }, 'kind must be a name such as "WebApp"'],
  [{ plural: "Apps" }, "plural must be up to 63 lower-case letters"],
  [{ shortname: ["a"] }, 'Did you mean "shortNames"?'],
  [{ versions: {} }, '"versions" needs at least one'],
  [{ versions: { V1: { spec } } }, '"V1" cannot name a version'],
  [{ versions: { v1: {} } }, 'versions.v1: "spec" is required'],
  [{ versions: { v1: { spec: v.object({}) } } }, "versions.v1.spec cannot describe itself as JSON Schema. Wrap it in toStandardJsonSchema()"],
  [{ versions: { v1: { spec: z.object({}) } } }, 'but not "zod/mini"'],
  [{ versions: { v1: { spec, rules: ["true"] } } }, "versions.v1.rules[0] must be an object"],
  [{ versions: { v1: { spec, columns: [{ name: "A", jsonPath: "spec.a" }] } } }, 'jsonPath must be a path that begins with "."'],
  [{ versions: { v1: { spec, deprecated: "a\nb" } } }, "a warning of one line"],
  [{ versions: { v1: { spec, served: false } } }, "v1 is what controllers read, so it must be served"],
  [{ versions: { v1: { spec, up: same } } }, 'v1 is stored and no "hub" is given, so "up" and "down" belong on the other versions'],
  [{ hub: "v2" }, '"hub" must be one of v1, not "v2"'],
  [{ storage: "v1", hub: "v2", versions: { v1: { spec }, v2: { spec, up: same, down: same } } }, 'v2 is the hub, so "up" and "down" belong'],
  [{ storage: "v1", hub: "v2", versions: { v1: { spec }, v2: { spec, served: false } } }, "v2 is what controllers read"],
  [{ storage: "v1", hub: "v2", versions: { v1: { spec, served: false }, v2: { spec } } }, "v1 is stored, so it must be served"],
  [{ versions: { v1: { spec }, v2: { spec } } }, '"storage" must say which of v1, v2 is stored'],
  [{ storage: "v2" }, '"storage" must be one of v1, not "v2"'],
  [{ storage: "v2", versions: { v1: { spec, up: same }, v2: { spec } } }, 'versions.v1 needs both "up" and "down"'],
  [{ storage: "v3", versions: { v1: { spec, up: same, down: same }, v2: { spec }, v3: { spec } } }, 'versions.v2 needs both'],
].map(([definition, message]) => ({ definition, message })))("a definition is refused: $message", ({ definition, message }) => {
  expect(() => define(definition)).toThrow(message);
});

test("the CRDs that items use are found wherever they are named, each once", () => {
  const [A, B, C, D, E, F] = [..."ABCDEF"].map((kind) => define({ kind }));
  const member = controller({
    for: E,
    requiresCRD: [{ anyOf: ["pods", B] }],
    owns: [C, E],
    watches: [{ resource: D }],
  });
  const items = [
    defineWebhook({ name: "w", for: F, validate() {} }),
    defineGroup({ name: "g", requiresCRD: A, controllers: [member] }),
    controller({ for: undefined, requiresCRD: { each: {} } }),
    defineTask({ name: "t", run() {} }),
  ];
  expect(crdsUsedBy(items)).toEqual([A, B, C, D, E, F].map(definitionOf));
  expect(() => crdsUsedBy(items, [definitionOf(define({ kind: "A" }))])).toThrow(
    "as.example.com is defined twice",
  );
});
