import { ApiError } from "oncrd";
import { describe, expect } from "vitest";
import { eventually, ownedBy, startSuite } from "../authoring/support.js";
import { CONTROLLER_MANAGER } from "../support/controller-manager.js";
import { faults, isWatchOf } from "../support/proxy.js";
import { child, deployment, failing, objectsIn, operatorIn } from "./support.js";

const { cluster, test } = await startSuite({ controllerManager: Boolean(CONTROLLER_MANAGER) });

const REPLACE = { replace: true };
const job = (image, options?, spec?) =>
  child(
    "jobs.batch",
    "one",
    { spec: { template: { spec: { restartPolicy: "Never", containers: [{ name: "a", image }] } }, ...spec } },
    options,
  );
const service = (spec, options?) =>
  child("services", "one", { spec: { ports: [{ port: 80 }], ...spec } }, options);
const sealed = (a, options?) => child("configmaps", "one", { immutable: true, data: { a } }, options);
const claimOf = (storage) => ({ accessModes: ["ReadWriteOnce"], resources: { requests: { storage } } });
const claim = (storage, options?) =>
  child("persistentvolumeclaims", "one", { spec: claimOf(storage) }, options);
const statefulSet = (storage, options?) => {
  const volumeClaimTemplates = [{ metadata: { name: "data" }, spec: claimOf(storage) }];
  return child(
    "statefulsets.apps",
    "one",
    { spec: deployment({ volumeClaimTemplates }).object.spec },
    options,
  );
};
const deletions = (operator) => operator.writes().filter((line) => line.startsWith("DELETE"));

test.for([
  [
    "a Job's template",
    job("a"),
    job("b"),
    "spec.template",
    ", or set replace: true to have it deleted and made again",
  ],
  [
    "a headless Service",
    service({ clusterIP: "None" }),
    service({}),
    "spec.clusterIP",
    ", or set replace: true to",
  ],
  [
    "an emptied cluster IP",
    service({ clusterIP: "None" }),
    service({ clusterIP: "" }),
    "spec.clusterIP",
    ", or set replace: true to",
  ],
  [
    "claim templates",
    statefulSet("1Gi"),
    statefulSet("2Gi"),
    "spec.volumeClaimTemplates",
    ', or set replace: "orphan" to',
  ],
  ["a claim", claim("2Gi"), claim("1Gi"), "spec.resources", ". The cause"],
  ["a kept child", sealed("1", { keep: true }), sealed("2", { keep: true }), "data", ". The cause"],
])(
  "an edit of %s fails, and names the field and the ways on",
  async ([, before, after, field, way], { scope }) => {
    const operator = await operatorIn(scope, { owns: [before.resource], options: { maxRetries: 0 } });
    await operator.settle([before]);
    operator.requests();
    await operator.list([after]);
    await failing(operator, "cannot be changed");
    const [{ state, message, error }] = operator.result().children;
    expect(message).toMatch(
      new RegExp(`^${field}.* cannot be changed. Undo the edit or use a new name${way}`),
    );
    expect([state, error, error.code, deletions(operator)]).toEqual([
      "failed",
      expect.any(ApiError),
      422,
      [],
    ]);
  },
);

test.for([
  ["a Job", job("a"), job("b", REPLACE), { spec: { template: { spec: { containers: [{ image: "b" }] } } } }],
  [
    "a headless Service",
    service({ clusterIP: "None" }),
    service({}, REPLACE),
    { spec: { clusterIP: expect.stringMatching(/^10\./) } },
  ],
  [
    "a Service that names its node port",
    service({ type: "NodePort", clusterIP: "10.0.0.20", ports: [{ port: 80, nodePort: 30020 }] }),
    service({ type: "NodePort", clusterIP: "10.0.0.21", ports: [{ port: 80, nodePort: 30020 }] }, REPLACE),
    { spec: { clusterIP: "10.0.0.21", ports: [{ nodePort: 30020 }] } },
  ],
])("%s is replaced, once", async ([, before, after, expected], { scope }) => {
  const objects = objectsIn(cluster, scope, before.resource.split(".")[0]);
  const operator = await operatorIn(scope, { owns: [before.resource] });
  await operator.settle([before]);
  const { uid } = (await objects.get("one")).metadata;
  await operator.settle([after]);
  await operator.restart();
  const made = await objects.get("one");
  expect(made).toMatchObject(expected);
  expect([made.metadata.uid === uid, deletions(operator)]).toEqual([false, ["DELETE one"]]);
});

test("replace deletes nothing for an entry that is invalid, or that a repair can reach", async ({
  scope,
}) => {
  const operator = await operatorIn(scope, {
    owns: ["jobs.batch", "deployments.apps"],
    options: { maxRetries: 0 },
  });
  await operator.settle([job("a"), deployment()]);
  await operator.list([job("", REPLACE), { ...deployment({ strategy: { type: "Recreate" } }), ...REPLACE }]);
  await failing(operator, "image: Required value");
  expect(operator.explain().error).not.toContain("replace");
  expect([operator.states(), deletions(operator)]).toEqual([["one failed", "web progressing"], []]);
});

test("a child whose replacement would be refused stays, and its message has both causes", async ({
  scope,
}) => {
  const operator = await operatorIn(scope, { owns: ["jobs.batch"], options: { maxRetries: 0 } });
  await operator.settle([job("a")]);
  operator.proxy.inject(
    ({ method, path }) => method === "POST" && path.endsWith("/jobs"),
    faults.status(403),
  );
  await operator.list([job("b", REPLACE)]);
  await failing(operator, "a new one would be refused");
  expect([operator.result().children[0].message, deletions(operator)]).toEqual([
    expect.stringContaining("spec.template"),
    [],
  ]);
});

test("a replacement waits for the old child's finalizers", async ({ scope }) => {
  const operator = await operatorIn(scope, { owns: ["configmaps"] });
  await operator.settle([sealed("1")]);
  await scope.configMaps.patch("one", { metadata: { finalizers: ["example.com/hold"] } });
  await operator.settle([sealed("2", REPLACE)]);
  expect(operator.states()).toEqual(["one waiting"]);
  await scope.configMaps.patch("one", { metadata: { finalizers: null } });
  await operator.settled();
  expect([operator.states(), (await scope.configMaps.get("one")).data]).toEqual([["one ready"], { a: "2" }]);
});

test("a child is not replaced for an older copy of its owner than the server has", async ({ scope }) => {
  const operator = await operatorIn(scope, { owns: ["configmaps"] });
  await operator.settle([sealed("1", REPLACE)]);
  await operator.run.stop();
  await operator.list([sealed("2", REPLACE)]);
  const watch = operator.proxy.inject(isWatchOf("apps"), faults.holdResponse());
  const apply = operator.proxy.inject(({ method }) => method === "PATCH", faults.hold());
  await operator.start();
  await eventually(() => expect(apply.hits).toHaveLength(1));
  await operator.list([sealed("1", REPLACE)]);
  apply.remove();
  await eventually(() => expect(operator.states()).toEqual(["one failed"]));
  watch.remove();
  await operator.settled();
  expect([operator.states(), deletions(operator)]).toEqual([["one ready"], []]);
});

test.for([
  [sealed("1", { ...REPLACE, keep: true }), 'has both "keep" and "replace"'],
  [claim("1Gi", REPLACE), "what is stored in persistentvolumeclaims would be lost"],
  [statefulSet("1Gi", REPLACE), 'Write replace: "orphan"'],
  [sealed("1", { replace: "always" }), 'true, false or "orphan"'],
])("replace is refused where it is not safe: %#", async ([entry, message], { scope }) => {
  const operator = await operatorIn(scope, { owns: [entry.resource] });
  await operator.list([entry]);
  await failing(operator, message);
  expect(operator.requests()).toEqual([]);
});

test("a listed Job is not left to expire", async ({ scope }) => {
  const operator = await operatorIn(scope, { owns: ["jobs.batch"] });
  await operator.settle([job("a", {}, { ttlSecondsAfterFinished: 0 })]);
  expect((await objectsIn(cluster, scope, "jobs").get("one")).spec).not.toHaveProperty(
    "ttlSecondsAfterFinished",
  );
});

describe.skipIf(!CONTROLLER_MANAGER)("with the garbage collector", () => {
  test("the dependents of a StatefulSet outlive its replacement", async ({ scope }) => {
    const sets = objectsIn(cluster, scope, "statefulsets");
    const operator = await operatorIn(scope, { owns: ["statefulsets.apps"] });
    await operator.settle([statefulSet("1Gi")]);
    await scope.configMaps.create("dependent", ownedBy(await sets.get("one")));
    await operator.list([statefulSet("2Gi", { replace: "orphan" })]);
    await eventually(async () =>
      expect((await sets.get("one")).spec.volumeClaimTemplates[0].spec).toMatchObject(claimOf("2Gi")),
    );
    expect((await scope.configMaps.get("dependent")).metadata).not.toHaveProperty("deletionTimestamp");
  });
});
