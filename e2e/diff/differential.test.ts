// The preview is true: for random pairs of builds, what it predicts is what the new build then does.
import fc from "fast-check";
import { startCluster } from "oncrd/testing";
import { afterAll, expect, test } from "vitest";
import { fieldChanges } from "../../src/cli/diff/report/fields.js";
import { runCli } from "../support/cli.js";
import { objectOf, pathOf, standInCRD } from "../support/crds.js";
import { searchOf } from "../support/search.js";
import { controllerOf, WAYS } from "./operator.js";
import { findingsOf, linesOf, reportIn } from "./support.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());
const crd = standInCRD("apps.example.com");
await cluster.installCRD(crd);

const oneOf = (...values) => fc.constantFrom(...values);
const smallRecord = fc.dictionary(oneOf("a", "b"), oneOf("1", "2"), { noNullPrototype: true });
const FIELDS = {
  tag: oneOf("1.4", "1.5"),
  tier: oneOf(undefined, undefined, "web"),
  env: fc.shuffledSubarray(["A", "B", "C"]),
  replicas: oneOf(undefined, 1, 3),
  recreates: fc.boolean(),
  labels: smallRecord,
  data: smallRecord,
  map: oneOf(undefined, "one", "one", "two"),
  isImmutable: oneOf(undefined, true),
  secret: oneOf(undefined, "first-password", "second-password"),
  port: oneOf(undefined, 80, 8080),
  wave: oneOf(0, 1),
  byHand: oneOf(undefined, ...WAYS),
  hasCondition: fc.boolean(),
  hasFinalizer: fc.boolean(),
  setsStatus: fc.boolean(),
  isSharded: fc.boolean(),
};
const upgrades = fc.record({
  old: fc.record(FIELDS),
  edits: fc.record(FIELDS, { requiredKeys: [] }),
  meanwhile: fc.subarray(["newOwner", "deletedOwner", "drift"]),
});

const ROOTS = {
  App: "/apis/example.com/v1",
  ConfigMap: "/api/v1",
  Secret: "/api/v1",
  Service: "/api/v1",
  Deployment: "/apis/apps/v1",
};

async function objectsIn(namespace) {
  const objects = new Map();
  for (const [kind, root] of Object.entries(ROOTS)) {
    const { items } = await cluster.request("GET", `${root}/namespaces/${namespace}/${kind.toLowerCase()}s`);
    for (const item of items) objects.set(`${kind} ${item.metadata.name}`, { ...item, kind });
  }
  return objects;
}

/** What has really happened, in the terms of the report. */
function changesBetween(before, after) {
  return [...new Set([...before.keys(), ...after.keys()])].flatMap((id) => {
    const [was, is] = [before.get(id), after.get(id)];
    const { kind, metadata } = is ?? was;
    const isSame = was?.metadata.uid === is?.metadata.uid;
    const action = !was ? "create" : !is ? "delete" : isSame ? "update" : "replace";
    const fields = is ? fieldChanges(was, is) : [];
    return action === "update" && fields.length === 0 ? [] : { action, kind, name: metadata.name, fields };
  });
}

/** By object, with the fields of new objects too. A dry run's address is made up, and a Secret's values are hidden. */
function comparable(changes) {
  const entries = changes.map((change) => {
    const fields = change.fields
      .filter(({ path }) => !path.startsWith("spec.clusterIP"))
      .map((field) => (change.kind === "Secret" && /^data/.test(field.path) ? { path: field.path } : field));
    return [
      `${change.action} ${change.kind} ${change.name}`,
      linesOf([{ ...change, action: "", fields }]).slice(1),
    ];
  });
  return Object.fromEntries(entries);
}

let plays = 0;
const seen = new Set();

async function play({ old, edits, meanwhile }) {
  const namespace = `play-${plays++}`;
  const addOwner = (name) =>
    cluster.apply({ ...objectOf(crd, name, { spec: { image: name } }), metadata: { namespace, name } });
  async function deploy(build) {
    const running = await cluster.runManager({ controllers: [controllerOf(build)], namespace });
    await running.settled().finally(running.stop);
  }
  await cluster.request("POST", "/api/v1/namespaces", { metadata: { name: namespace } });
  for (const name of ["blue", "green"]) await addOwner(name);
  const first = { ...old, resource: crd.metadata.name };
  await deploy(first);
  if (meanwhile.includes("newOwner")) await addOwner("red");
  if (meanwhile.includes("deletedOwner")) await cluster.request("DELETE", pathOf(crd, "green", namespace));
  if (meanwhile.includes("drift"))
    await cluster.request("PATCH", `/apis/apps/v1/namespaces/${namespace}/deployments/blue`, {
      spec: { replicas: 7 },
    });

  const build = { ...first, ...edits };
  const before = await objectsIn(namespace);
  const report = reportIn(
    await runCli(["diff", "e2e/diff/operator.js", "--json", `--namespace=${namespace}`], {
      kubeconfig: cluster.kubeconfig,
      env: { BUILD: JSON.stringify(build) },
    }),
  );
  expect(await objectsIn(namespace)).toEqual(before);
  await deploy(build);
  const actual = changesBetween(before, await objectsIn(namespace));

  expect(findingsOf(report).filter((line) => !line.startsWith("unknown"))).toEqual([]);
  expect(comparable(report.changes)).toEqual(comparable(actual));
  expect(report.code).toBe(actual.length > 0 ? 1 : 0);
  for (const { action } of actual) seen.add(action);
}

/** The hook writes its status first, so `ctx.children` replaces nothing until the next call. */
const PUT_OFF = {
  old: { tag: "1.4", env: [], setsStatus: true },
  edits: { tag: "1.5", tier: "web" },
  meanwhile: [],
};

test("what a preview predicts is what the new build then writes", { timeout: 3_600_000 }, async () => {
  await fc.assert(fc.asyncProperty(upgrades, play), {
    ...searchOf(15),
    endOnFailure: true,
    examples: [[PUT_OFF]],
  });
  expect([...seen].sort()).toEqual(["create", "delete", "replace", "update"]);
});
