import { defineController, parseDuration, resource } from "oncrd";

const ANNOTATION = "oncrd.dev/ttl";

const Expiring = resource("configmaps", { labelSelector: "oncrd.dev/expires=true", metadataOnly: true });

/** Deletes the ConfigMaps that opt in by label, once the lifetime in their annotation has ended. */
export const ttl = defineController({
  name: "ttl",
  for: Expiring,
  rbac: [{ apiGroups: [""], resources: ["configmaps"], verbs: ["get", "delete"] }],

  async reconcile(configMap, { client, event, log }) {
    const { annotations, creationTimestamp = "", deletionTimestamp, resourceVersion } = configMap.metadata;
    if (deletionTimestamp) return;

    const lifetime = annotations?.[ANNOTATION]?.trim() ?? "";
    let leftMs: number;
    try {
      leftMs = Date.parse(creationTimestamp) + parseDuration(lifetime) - Date.now();
    } catch {
      const cause = lifetime ? `is "${lifetime}", which is not a duration` : "is not set";
      const message = `${ANNOTATION} ${cause}, so the ConfigMap is kept. Write one like 30m or 1h30m.`;
      return event(configMap, { type: "Warning", reason: "InvalidTTL", message });
    }
    if (leftMs > 0) return { requeueAfterMs: leftMs };

    // The cache may not have heard yet of a longer lifetime. When it does, we are called again.
    const live = await client.get(Expiring, configMap);
    if (live?.metadata.resourceVersion !== resourceVersion) return;
    // Deleting through the object carries its UID, so a later namesake is safe.
    await client.delete(Expiring, configMap);
    log.info("deleted an expired ConfigMap", { ttl: lifetime });
  },
});
