import { once } from "node:events";
import { defineController, resource } from "oncrd";

/**
 * A controller of the ConfigMaps that `create` makes. A ConfigMap's `does` says how its reconcile goes:
 * `fail` with its `error`, `hang`, `loop`, `need` the Secret that `secret` names, `wait` with its `error`, or anything else for a success.
 */
export function troubled(cluster, name, definition = {}) {
  const path = "/api/v1/namespaces/default/configmaps";
  const controller = defineController({
    name,
    for: resource("configmaps", { labelSelector: `controller=${name}` }),
    concurrency: 2,
    reads: ["secrets"],
    ...definition,
    async reconcile({ metadata, data }, { client, stopping, need, list, wait }) {
      const { does, error = "no database", round = 0 } = data;
      if (does === "fail") throw new Error(error, { cause: new Error("connection refused") });
      if (does === "hang") await once(stopping, "abort");
      if (does === "wait") return wait("InUse", error);
      if (does === "need") {
        await list("secrets", { namespace: metadata.namespace, labels: { controller: name } });
        await need("secrets", data.secret);
      }
      if (does === "loop")
        await client.patch("configmaps", metadata, { data: { round: `${Number(round) + 1}` } });
    },
  });
  return {
    controller,
    create: (object, data) =>
      cluster.request("POST", path, { metadata: { name: object, labels: { controller: name } }, data }),
    change: (object, data) => cluster.request("PATCH", `${path}/${object}`, { data }),
  };
}
