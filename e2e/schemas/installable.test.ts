import fc from "fast-check";
import { defineCRD } from "oncrd";
import { startCluster } from "oncrd/testing";
import { afterAll, expect, test } from "vitest";
import { schemaChanges } from "../../src/cli/crds/schema-changes.js";
import { definitionOf } from "../../src/definitions/crd/definition.js";
import { crdManifest } from "../../src/definitions/crd/manifest.js";
import { InputError } from "../../src/input/validation.js";
import { randomSpecs } from "./random-schemas.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());

const { ONCRD_MODEL_RUNS: runs = 1500, ONCRD_MODEL_SEED: seed = 1 } = process.env;
const BATCH = 50;

const manifestOf = (spec) =>
  crdManifest(definitionOf(defineCRD({ group: "example.com", kind: "App", versions: { v1: { spec } } })));
const specOf = (manifest) => manifest.spec.versions[0].schema.openAPIV3Schema.properties.spec;

function converted(spec) {
  try {
    return [specOf(manifestOf(spec)).properties.value];
  } catch (error) {
    expect(error).toBeInstanceOf(InputError);
    expect(error.message).toContain("v1: spec.value");
    return [];
  }
}

/** The server's words for each of these schemas that it refuses. */
async function refusals(schemas) {
  const manifest = manifestOf({ type: "object" });
  specOf(manifest).properties = { ...schemas };
  const path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions?dryRun=All";
  const error = await cluster.request("POST", path, manifest).then(() => undefined, String);
  if (!error) return [];
  if (schemas.length === 1) return [`${error} ${JSON.stringify(schemas[0])}`];
  const half = schemas.length >> 1;
  return [...(await refusals(schemas.slice(0, half))), ...(await refusals(schemas.slice(half)))];
}

test("the API server takes each random schema that oncrd does not refuse by the field's name", async () => {
  const schemas = fc.sample(randomSpecs, { seed: Number(seed), numRuns: Number(runs) }).flatMap(converted);
  expect(schemas.length).toBeGreaterThan(runs / 3);
  const refused = [];
  for (let start = 0; start < schemas.length; start += BATCH)
    refused.push(...(await refusals(schemas.slice(start, start + BATCH))));
  expect(refused).toEqual([]);
  // Nor does --check take a new description for a change.
  expect(schemas.filter((each) => schemaChanges(each, { ...each, description: "New." }).length > 0)).toEqual(
    [],
  );
});
