import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Cluster } from "oncrd/testing";

export const CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/** The Ropes of one group. */
export function kindIn(cluster: Cluster, group: string) {
  const name = `ropes.${group}`;
  const path = (version: string, object = ""): string =>
    `/apis/${group}/${version}/namespaces/default/ropes/${object}`;
  const all = async (version: string) => (await cluster.request("GET", `${path(version)}?limit=500`)).items;
  return {
    name,
    path,
    all,
    crd: () => cluster.request("GET", `${CRDS}/${name}`),
    get: (version: string, object: string) => cluster.request("GET", path(version, object)),
    /** Not forced, so a claim that has gone to another manager fails it. */
    apply(manager: string, version: string, object: string, spec: object) {
      const body = { apiVersion: `${group}/${version}`, kind: "Rope", metadata: { name: object }, spec };
      return cluster.request(
        "PATCH",
        `${path(version, object)}?fieldManager=${manager}`,
        body,
        "application/apply-patch+yaml",
      );
    },
    /** The version in which etcd has each object, by its name. */
    async stored(): Promise<Record<string, string>> {
      const log = readFileSync(join(dirname(cluster.kubeconfig), "etcd.log"), "utf8");
      const [, etcd] =
        /serving (?:insecure )?client (?:requests|traffic).*?(127\.0\.0\.1:\d+)/.exec(log) ?? [];
      const body = JSON.stringify({
        key: btoa(`/registry/${group}/ropes/`),
        range_end: btoa(`/registry/${group}/ropes0`),
      });
      const { kvs = [] } = await (await fetch(`http://${etcd}/v3/kv/range`, { method: "POST", body })).json();
      const objects = kvs.map(({ value }) => JSON.parse(atob(value)));
      return Object.fromEntries(
        objects.map(({ metadata, apiVersion }) => [metadata.name, apiVersion.split("/")[1]]),
      );
    },
  };
}

/** An object's claims on its spec, as `manager version field`. */
export const claimsOf = ({ metadata }): string[] =>
  (metadata.managedFields ?? [])
    .flatMap(({ manager, apiVersion, fieldsV1 }) =>
      Object.keys(fieldsV1["f:spec"] ?? {})
        .filter((step) => step !== ".")
        .map((step) => `${manager} ${apiVersion.split("/")[1]} ${step.slice(2)}`),
    )
    .sort();

export const idsIn = (text: string): string[] =>
  [...text.matchAll(/\[([0-9a-f]{10})\]/g)].map(([, id]) => id);
