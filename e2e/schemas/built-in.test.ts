import { builtInSchema, defineCRD } from "oncrd";
import { startCluster } from "oncrd/testing";
import { afterAll, expect, test } from "vitest";
import { z } from "zod";
import { objectSchema } from "../../src/definitions/crd/object-schema.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());

const documentOf = (group) => cluster.request("GET", `/openapi/v3/${group}`);
const batch = await documentOf("apis/batch/v1");
const container = {
  name: "c",
  image: "i",
  ports: [{ containerPort: 80 }],
  resources: { limits: { cpu: 1, memory: "1Gi" } },
};
const pod = (spec) => ({
  metadata: { labels: { a: "b" } },
  spec: { restartPolicy: "Never", containers: [container], ...spec },
});

test("a field with a built-in schema takes what that type does, and refuses a typo", async () => {
  const job = z.custom().meta(builtInSchema(batch, "io.k8s.api.batch.v1.JobTemplateSpec"));
  await cluster.installCRD(
    defineCRD({ group: "example.com", kind: "Task", versions: { v1: { spec: z.object({ job }) } } }),
  );
  const apply = (spec) =>
    cluster.request(
      "PATCH",
      "/apis/example.com/v1/namespaces/default/tasks/a?fieldManager=test",
      { apiVersion: "example.com/v1", kind: "Task", metadata: { name: "a" }, spec: { job: { spec } } },
      "application/apply-patch+yaml",
    );
  expect((await apply({ template: pod() })).spec.job.spec).toEqual({
    template: pod({ containers: [{ ...container, ports: [{ containerPort: 80, protocol: "TCP" }] }] }),
  });
  await expect(apply({ tempalte: pod() })).rejects.toThrow(".spec.job.spec.tempalte: field not declared");
  await expect(apply({ template: pod({ containers: [{ image: "i" }] }) })).rejects.toThrow("name");
  expect(() => builtInSchema(batch, "JobSpec")).toThrow('Did you mean "io.k8s.api.batch.v1.JobSpec"?');
  expect(() => builtInSchema({}, "JobSpec")).toThrow("needs an OpenAPI v3 document");
});

test.for(["api/v1", "apis/networking.k8s.io/v1"])("each type of %s fits in a CRD", async (group) => {
  const document = await documentOf(group);
  for (const name of Object.keys(document.components.schemas).filter((each) =>
    /^io\.k8s\.api\..*(Spec|Status)$/.test(each),
  ))
    expect(
      objectSchema({ spec: builtInSchema(document, name) }).properties.spec.properties,
      name,
    ).toBeDefined();
});

function nullsIn(value, path = "") {
  if (value === null) return [path.slice(1)];
  return typeof value === "object"
    ? Object.entries(value).flatMap(([key, each]) => nullsIn(each, `${path}.${key}`))
    : [];
}

const claim = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };

// src/kinds.test-d.ts shows that the types allow these.
// biome-ignore format: one object on each line
test.for([
  ["discovery.k8s.io/v1", "EndpointSlice", { addressType: "IPv4" }, ["endpoints", "ports"]],
  ["rbac.authorization.k8s.io/v1", "Role", {}, ["rules"]],
  ["rbac.authorization.k8s.io/v1", "ClusterRole", {}, ["rules"]],
  ["v1", "LimitRange", {}, ["spec.limits"]],
  ["v1", "Event", { involvedObject: { namespace: "default" } }, ["eventTime", "firstTimestamp", "lastTimestamp"]],
  ["v1", "Node", { status: { images: [{}] } }, ["status.images.0.names"]],
  ["v1", "PersistentVolumeClaim", { spec: { ...claim, dataSource: { kind: "PersistentVolumeClaim", name: "b" } } }, ["spec.dataSource.apiGroup", "spec.dataSourceRef.apiGroup"]],
  ["batch/v1", "Job", { spec: { podFailurePolicy: {}, template: pod({ volumes: [{ name: "v", projected: {} }] }) } }, ["spec.podFailurePolicy.rules", "spec.template.spec.volumes.0.projected.sources"]],
  ["autoscaling/v2", "HorizontalPodAutoscaler", { spec: { maxReplicas: 1, scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "a" } } }, ["status.currentMetrics"]],
])("%s %s has no null but those that its type allows", async ([apiVersion, kind, content, expected]) => {
  const stored = await cluster.apply({ apiVersion, kind, metadata: { name: "empty" }, ...content });
  // Before Kubernetes 1.34 a template has this one too.
  const nulls = nullsIn(stored).filter((path) => !path.endsWith(".metadata.creationTimestamp"));
  expect(nulls.sort()).toEqual(expected);
});
