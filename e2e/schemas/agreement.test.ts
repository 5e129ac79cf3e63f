import { defineCRD } from "oncrd";
import { startCluster } from "oncrd/testing";
import { afterAll, test } from "vitest";
import { definitionOf } from "../../src/definitions/crd/definition.js";
import { crdManifest } from "../../src/definitions/crd/manifest.js";
import { ABSENT, CASES, SPECS } from "./cases.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());

const manifestOf = (kind, spec) =>
  crdManifest(
    definitionOf(defineCRD({ group: "example.com", kind, scope: "Cluster", versions: { v1: { spec } } })),
  );
const fieldsOf = (manifest) => manifest.spec.versions[0].schema.openAPIV3Schema.properties;

const rows = Object.entries(CASES).flatMap(([name, { good, bad, ...schemas }]) =>
  Object.entries(schemas).map(([library, schema]) => ({
    name,
    library,
    spec: SPECS[library](schema),
    good,
    bad,
  })),
);

// An install is slow, so each library has one CRD, in which each case's spec is a field.
const crds = Object.fromEntries(
  Object.keys(SPECS).map((library) => {
    const crd = manifestOf(library.toUpperCase(), { type: "object", properties: {} });
    fieldsOf(crd).spec.properties = Object.fromEntries(
      rows
        .filter((row) => row.library === library)
        .map(({ name, spec }) => [name, fieldsOf(manifestOf("Case", spec)).spec]),
    );
    return [library, crd];
  }),
);
await cluster.installCRD(Object.values(crds));

test.concurrent.for(rows)("the API server agrees with $library on $name", async (row, { expect }) => {
  const { name, library, spec, good, bad } = row;
  const { kind, plural } = crds[library].spec.names;

  // By apply, which is not held back after a CRD's arrival, and which refuses unknown fields as kubectl does.
  const byServer = (given) =>
    cluster
      .request(
        "PATCH",
        `/apis/example.com/v1/${plural}/one?fieldManager=test&dryRun=All`,
        { apiVersion: "example.com/v1", kind, metadata: { name: "one" }, spec: { [name]: given } },
        "application/apply-patch+yaml",
      )
      .then(
        (stored) => stored.spec[name],
        (error) => (/is invalid|failed to create typed patch/.test(error.message) ? "refused" : error),
      );
  const byLibrary = async (given) => {
    const { issues, value } = await spec["~standard"].validate(structuredClone(given));
    return issues ? "refused" : value;
  };
  for (const value of [...good, ...bad]) {
    const given = value === ABSENT ? {} : { value };
    const stated = good.includes(value) ? given : "refused";
    const expected = library === "plain" ? stated : await byLibrary(given);
    expect.soft(expected === "refused", `the library on ${JSON.stringify(given)}`).toBe(stated === "refused");
    expect.soft(await byServer(given), JSON.stringify(given)).toEqual(expected);
  }
});
