import { type Context, defineController, resource, type Status } from "oncrd";
import { type Cluster, waitFor } from "oncrd/testing";
import type { TestContext } from "vitest";
import { shardOf } from "../../src/kube/shards.js";
import { configMap, configMapsOf, manage } from "../manager/support.js";
import { startProxy } from "../support/proxy.js";

export const LEASES = "/apis/coordination.k8s.io/v1/namespaces/default/leases";

/** It polls so rarely that only an event can move a test on, and nothing expires. */
export const PATIENT = {
  leaderElectLeaseDurationMs: 900_000,
  leaderElectRenewDeadlineMs: 600_000,
  leaderElectRetryPeriodMs: 150_000,
};

export const names = (count: number, prefix: string) =>
  Array.from({ length: count }, (_, n) => `${prefix}-${n}`);

export const secretsOf = (test: string) => resource("secrets", { labelSelector: `test=${test}` });
export const secret = (name: string, test: string, more = {}) => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name, namespace: "default", labels: { test }, ...more },
});

/** Replicas of one operator in this process, which note each call and any two that overlap. */
export function fleetOf(context: TestContext, cluster: Cluster, id: string) {
  const calls: { replica: string; name: string; hook: string }[] = [];
  const overlaps: string[] = [];
  const working = new Set<string>();

  const noting =
    (replica: string, hook: string, body?: (object, context: Context) => unknown) => async (object, ctx) => {
      const { name } = object.metadata ?? object;
      if (working.has(name)) overlaps.push(name);
      working.add(name);
      calls.push({ replica, name, hook });
      try {
        return await body?.(object, ctx);
      } finally {
        working.delete(name);
      }
    };

  async function start(replica: string, { reconcile, finalize, deleted, ...definition } = {}, options = {}) {
    const controller = defineController({
      name: id,
      ...(!definition.requiresCRD && { for: configMapsOf(id) }),
      sharded: true,
      concurrency: 4,
      ...definition,
      reconcile: noting(replica, "reconcile", reconcile),
      deleted: noting(replica, "deleted", deleted),
      ...(definition.finalizer && { finalize: noting(replica, "finalize", finalize) }),
    });
    const controllers = [controller];
    return manage(context, cluster, {
      controllers,
      leaderElect: true,
      leaderElectionId: id,
      ...PATIENT,
      ...options,
    });
  }

  return {
    calls,
    overlaps,
    start,
    make: (count: number) => Promise.all(names(count, id).map((name) => cluster.apply(configMap(name, id)))),
    /** The objects that a hook was called for, at one replica or at any. */
    called: (hook: string, replica?: string) =>
      new Set(
        calls.flatMap((call) =>
          call.hook === hook && (replica ?? call.replica) === call.replica ? call.name : [],
        ),
      ),
    leases: async () =>
      (await cluster.request("GET", `${LEASES}?labelSelector=oncrd.dev/replica-of%3D${id}`)).items,
    leaderLease: () => cluster.request("GET", `${LEASES}/${id}`),
  };
}

/** Waits until these replicas hold all shards, evenly. */
export function balanced(...replicas: { manager: { status(): Status } }[]) {
  const held = () => replicas.map(({ manager }) => manager.status().shards?.held ?? 0);
  const isEven = (counts: number[]) =>
    counts.reduce((sum, each) => sum + each) === 64 && Math.max(...counts) - Math.min(...counts) <= 1;
  return waitFor(() => isEven(held()), { description: `${replicas.length} replicas to share the shards` });
}

/** The first of these names whose shard a second replica takes from the first, or leaves with it. */
export const nameThat = (fate: "moves" | "stays", among: readonly string[], skip = 0) =>
  among.filter((name) => shardOf(`default/${name}`, "name") >= 32 === (fate === "moves"))[skip] as string;

export const cached = ({ manager }: { manager: { status(): Status } }, resource = "configmaps") =>
  manager.status().informers.find((informer) => informer.resource === resource)?.objects;

export async function ownProxy(context: TestContext, cluster: Cluster) {
  const proxy = await startProxy(cluster);
  context.onTestFinished(() => proxy.stop());
  return proxy;
}
