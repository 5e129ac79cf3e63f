import { defineController } from "oncrd";
import { waitFor } from "oncrd/testing";
import { afterAll, expect, test } from "vitest";
import { objectOf, standInCRD } from "../support/crds.js";
import { startRestorableCluster } from "../support/restorable-cluster.js";
import { createRig } from "./rig.js";

const cluster = await startRestorableCluster();
afterAll(() => cluster.stop());

const ROUTES = [
  ["refuses connections meanwhile", { kubeconfig: cluster.kubeconfig }],
  ["is behind a load balancer", {}],
];
const A_MINUTE = { timeoutMs: 60_000 };
const rewinds = ({ logs }) => logs.filter(({ message }) => message.includes("gone back"));

/** Takes the revision so far past the backup's that a server that starts on it does not catch up. */
async function advanceRevision(rig) {
  for (let count = 0; count < 300; count++) await rig.put("kept");
}

test.for(ROUTES)(
  "objects and CRDs follow a restore of etcd under a server that %s",
  async ([, route], context) => {
    const rig = await createRig(cluster, context);
    const [lost, regained] = ["losts", "regaineds"].map((plural) => standInCRD(`${plural}.${rig.group}`));
    const [seen, deleted] = [[], []];
    const others = [lost, regained].map(({ metadata, spec }) =>
      defineController({
        name: spec.names.plural,
        requiresCRD: metadata.name,
        reconcile: (object) => void seen.push(object.metadata.name),
        deleted: ({ name }) => void deleted.push(name),
      }),
    );
    await rig.install();
    await cluster.installCRD(regained);
    cluster.backUp();
    await rig.run({ others, ...route });
    await rig.running.waitForState("regaineds", "running");
    await advanceRevision(rig);
    await cluster.uninstallCRD(regained.metadata.name);
    await cluster.installCRD(lost);
    await cluster.apply(objectOf(lost, "one", { metadata: { namespace: rig.namespace } }));
    await rig.change();
    await rig.recovered();
    await waitFor(() => seen.includes("one"));
    rig.deleted.length = 0;

    await cluster.restore();

    await Promise.all([
      rig.converged(A_MINUTE.timeoutMs),
      rig.running.waitForState("losts", "waiting", { reason: "CRDNotFound", ...A_MINUTE }),
      rig.running.waitForState("regaineds", "running", { starts: 2, ...A_MINUTE }),
    ]);
    await rig.put("afterwards");
    await rig.converged();
    await rig.undisturbed();
    expect([rig.deleted.toSorted(), deleted]).toEqual([["added", "replaced"], ["one"]]);
    expect(rewinds(rig.running).filter(({ path }) => path.endsWith("/widgets"))).toHaveLength(1);
  },
);

test.for(ROUTES)(
  "a standby follows the Lease through a restore under a server that %s",
  async ([, route], context) => {
    const rig = await createRig(cluster, context);
    await rig.install();
    const election = { leaderElect: true, leaderElectionId: "lease", leaderElectionNamespace: rig.namespace };
    const lasting = { leaderElectLeaseDurationMs: 900_000, leaderElectRenewDeadlineMs: 600_000 };
    const leader = await cluster.runManager({ ...election, ...lasting, leaderElectRetryPeriodMs: 1000 });
    context.onTestFinished(leader.stop);
    await leader.manager.elected;
    cluster.backUp();
    await advanceRevision(rig);
    // It polls too seldom for this test, so only its watch can tell it of the release.
    await rig.run({ ...election, ...lasting, leaderElectRetryPeriodMs: 300_000, ...route });
    await rig.running.waitForState("widgets", "standby");

    await cluster.restore();

    const path = `/apis/coordination.k8s.io/v1/namespaces/${rig.namespace}/leases/lease`;
    const restoredAt = Date.now();
    await waitFor(async () => Date.parse((await cluster.request("GET", path)).spec.renewTime) > restoredAt);
    expect([leader, rig.running].map(({ manager }) => manager.status().leader)).toEqual([true, false]);
    await leader.stop();
    await rig.running.waitForState("widgets", "running", A_MINUTE);
    await rig.converged();
  },
);
