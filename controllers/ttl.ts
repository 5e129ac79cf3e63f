import { defineController, parseDuration, resource } from "oncrd";
import { unlessThrows } from "../src/input/unless-throws.js";

const ANNOTATION = "oncrd.dev/ttl";

/** An annotation can hold 256 KiB. */
const LONGEST_QUOTED = 64;

const Expiring = resource("configmaps", { labelSelector: "oncrd.dev/expires=true", metadataOnly: true });

/**
 * Deletes the ConfigMaps that opt in by label, once the lifetime in their annotation has ended.
 * While it runs, whoever may patch a ConfigMap can have that ConfigMap deleted.
 */
export const ttl = defineController({
  name: "ttl",
  for: Expiring,
  rbac: [{ apiGroups: [""], resources: ["configmaps"], verbs: ["delete"] }],

  async reconcile(configMap, { client, event, log, now }) {
    const { annotations, creationTimestamp = "", deletionTimestamp } = configMap.metadata;
    if (deletionTimestamp) return;

    const lifetime = annotations?.[ANNOTATION]?.trim() ?? "";
    const lifetimeMs = unlessThrows(() => parseDuration(lifetime));
    const isShort = lifetime.length <= LONGEST_QUOTED;
    const shown = isShort ? `"${lifetime}"` : `a text of ${lifetime.length} characters`;
    // Zero is refused too, as elsewhere it often means "for ever".
    if (!lifetimeMs) {
      const cause = lifetime ? `is ${shown}, which is not a duration above zero` : "is not set";
      const message = `${ANNOTATION} ${cause}, so the ConfigMap is kept. Write one like 30m, 1h30m or 7d.`;
      return event(configMap, { type: "Warning", reason: "InvalidTTL", message });
    }
    const leftMs = Date.parse(creationTimestamp) + lifetimeMs - now();
    if (leftMs > 0) return { requeueAfterMs: leftMs };

    // Somebody may have changed the lifetime since the cache heard of it. That change brings another call.
    await client.conditionally(Expiring, configMap, async (current, write) => {
      if (current?.metadata.annotations?.[ANNOTATION]?.trim() !== lifetime) return;
      await write.delete();
      log.info("deleted an expired ConfigMap", { ttl: isShort ? lifetime : `${lifetimeMs}ms` });
    });
  },
});

// Naming this file to `oncrd run` turns the controller on.
export default ttl;
