import { execFile } from "node:child_process";
import { join } from "node:path";
import type { V1Pod } from "@kubernetes/client-node";
import type { Status } from "../../src/supervisor/status.js";
import { type Cluster, startCluster } from "../../src/testing/index.js";
import { ROOT } from "../support/cli.js";

/** What ./run builds and loads into the node. */
export const IMAGE = { repository: "localhost/oncrd", tag: "test" };

/** The cluster of ./one-node-cluster, and never the developer's own. */
export function oneNodeCluster(): Promise<Cluster> {
  const { CLUSTER_DIR, KUBECONFIG } = process.env;
  if (!CLUSTER_DIR || KUBECONFIG !== join(CLUSTER_DIR, "kubeconfig")) {
    throw new Error('These tests need the one-node cluster. Run "npm run test:pod".');
  }
  return startCluster({ useExistingCluster: true });
}

export const CHART = join(ROOT, "manifests/chart");

/** Runs `helm COMMAND RELEASE` on our chart with these values, and returns its standard output. */
export function helm(command: string, release: string, values: object, ...flags: string[]): Promise<string> {
  return helmOn(CHART, command, release, values, ...flags);
}

export function helmOn(
  chart: string,
  command: string,
  release: string,
  values: object,
  ...flags: string[]
): Promise<string> {
  const args = [command, release, chart, ...flags, "--values", "-"];
  return new Promise((resolve, reject) => {
    execFile("helm", args, (error, stdout) => (error ? reject(error) : resolve(stdout))).stdin?.end(
      JSON.stringify(values),
    );
  });
}

export async function podsIn(cluster: Cluster, namespace: string): Promise<V1Pod[]> {
  return (await cluster.request<{ items: V1Pod[] }>("GET", `/api/v1/namespaces/${namespace}/pods`)).items;
}

export async function statusOf(pod: V1Pod): Promise<Status> {
  return (await fetch(`http://${pod.status?.podIP}:8081/statusz`)).json() as Promise<Status>;
}

/** Each controller's state in a pod, by name. */
export async function statesOf(pod: V1Pod): Promise<Record<string, string>> {
  return Object.fromEntries((await statusOf(pod)).controllers.map(({ name, state }) => [name, state]));
}

/** What explains a failure: the cluster ends with the test run, so nobody can look afterwards. */
export async function printDiagnosis(cluster: Cluster, namespace: string): Promise<void> {
  const logs = ["logs", "--selector=app.kubernetes.io/name=oncrd", "--prefix", "--tail=40"];
  for (const args of [["get", "pods,events"], logs]) {
    console.error(await cluster.kubectl("--namespace", namespace, ...args).catch(String));
  }
}
