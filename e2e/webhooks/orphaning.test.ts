import { defineWebhook } from "oncrd";
import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, expect, test } from "vitest";
import { webhookConfigurations } from "../../src/manager/webhooks/entries.js";
import { makeCertificate } from "../../src/servers/webhooks/certificate/make.js";
import { Admission } from "../../src/testing/webhooks/admission.js";
import { deadPort, manage } from "../manager/support.js";
import { CONTROLLER_MANAGER } from "../support/controller-manager.js";
import { standInCRD } from "../support/crds.js";

const cluster = await startCluster({ controllerManager: Boolean(CONTROLLER_MANAGER) });
afterAll(() => cluster.stop());
await cluster.installCRD(standInCRD("parts.example.com"));

const labels = { app: "a" };
const template = { metadata: { labels }, spec: { containers: [{ name: "c", image: "i" }] } };
/** The garbage collector sends a built-in kind a strategic merge patch, and a custom one a JSON merge patch. */
const KINDS = {
  configmaps: { apiVersion: "v1", kind: "ConfigMap" },
  services: { apiVersion: "v1", kind: "Service", spec: { ports: [{ port: 80 }] } },
  "deployments.apps": {
    apiVersion: "apps/v1",
    kind: "Deployment",
    spec: { selector: { matchLabels: labels }, template },
  },
  "parts.example.com": { apiVersion: "example.com/v1", kind: "Part", spec: { a: [{ b: 1.5 }] } },
};
const webhooks = Object.keys(KINDS).map((name, index) =>
  defineWebhook({
    name: `strict-${index}`,
    for: name,
    validate: () => "refused",
    mutate({ metadata }) {
      metadata.labels = { mutated: "yes" };
    },
  }),
);

const create = (kind, name, ownerReferences?) =>
  cluster.apply({ ...kind, metadata: { namespace: "default", name, ownerReferences } });
const referenceTo = ({ apiVersion, kind, metadata: { name, uid } }) => ({ apiVersion, kind, name, uid });

const STATES = {
  refuses: (context) => manage(context, cluster, { controllers: webhooks }),
  async down(context) {
    const { ca } = await makeCertificate(["127.0.0.1"]);
    const url = `https://127.0.0.1:${(await deadPort(context)).port}`;
    const admission = new Admission(cluster.request);
    context.onTestFinished(() => admission.set([]));
    await admission.set(webhookConfigurations(webhooks, { name: "down", url, ca }));
  },
};

test.skipIf(!CONTROLLER_MANAGER).for(Object.keys(STATES))(
  "an orphaning deletion ends whatever the dependents' webhook does: %s",
  async (state, context) => {
    const owner = await create(KINDS.configmaps, `${state}-owner`);
    const other = await create(KINDS.configmaps, `${state}-other`);
    const [alone, shared] = [[], []];
    for (const kind of Object.values(KINDS)) {
      alone.push(await create(kind, `${state}-alone`, [referenceTo(owner)]));
      shared.push(await create(kind, `${state}-shared`, [owner, other].map(referenceTo)));
    }
    // The collector orphans only the dependents that it has seen, and it sees each kind's objects in order.
    for (const kind of Object.values(KINDS)) {
      const doomed = await create(kind, `${state}-doomed`, [{ ...referenceTo(owner), uid: "gone" }]);
      await waitFor(async () => !(await cluster.get(doomed)));
    }
    await STATES[state](context);

    await cluster.kubectl("delete", "configmap", owner.metadata.name, "--cascade=orphan", "--wait=false");
    await waitFor(async () => !(await cluster.get(owner)), { description: "the owner to go" });
    const ownersOf = async (object) => (await cluster.get(object)).metadata.ownerReferences;
    for (const object of alone) expect(await ownersOf(object)).toBeUndefined();
    for (const object of shared) expect(await ownersOf(object)).toEqual([referenceTo(other)]);
  },
);

test("any other change of owner references is reviewed, and so is whatever comes with a removal", async (context) => {
  const owners = await Promise.all(["a", "b", "c"].map((name) => create(KINDS.configmaps, name)));
  const [a, b, c] = owners.map(referenceTo);
  for (const kind of ["configmaps", "parts.example.com"]) await create(KINDS[kind], "owned", [a, b]);
  await STATES.down(context);
  for (const path of [
    "/api/v1/namespaces/default/configmaps/owned",
    "/apis/example.com/v1/namespaces/default/parts/owned",
  ]) {
    const patch = (metadata, more?) => cluster.request("PATCH", `${path}?dryRun=All`, { metadata, ...more });
    const content = path.includes("parts") ? { spec: { a: [] } } : { data: { a: "b" } };
    for (const [metadata, more] of [
      [{ ownerReferences: [a, b] }],
      [{ ownerReferences: [a, b, c] }],
      [{ ownerReferences: [c] }],
      [{ ownerReferences: [{ ...a, controller: true }] }],
      [{ ownerReferences: [a, c], finalizers: ["example.com/a"] }],
      [{ ownerReferences: [a], labels }],
      [{ ownerReferences: null }, content],
    ])
      await expect(patch(metadata, more)).rejects.toThrow("failed calling webhook");
    await patch({ ownerReferences: [b] });
    await patch({ ownerReferences: null, finalizers: ["example.com/a"] });
  }
});
