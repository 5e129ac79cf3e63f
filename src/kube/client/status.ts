import { ApiError, hasCode } from "../errors.js";
import type { KubeObject } from "../objects.js";
import type { Served } from "../served.js";
import { APPLY_PATCH, ATTEMPTS, type Endpoint, type Identity } from "./endpoint.js";

/** The resourceVersion that the last write through an object produced, which saves the next a conflict. */
export type LatestVersions = WeakMap<Identity, string | undefined>;

export async function writeStatus(
  at: Endpoint,
  key: Identity,
  status: unknown,
  type: string,
  latestVersions: LatestVersions,
): Promise<KubeObject> {
  const { apiVersion, kind, hasStatusSubresource } = at.served;
  const path = at.statusPathOf(key);
  const applying = type === APPLY_PATCH;
  const query = applying ? { fieldManager: `${at.options.fieldManager}-status`, force: true } : {};
  // An apply with no UID would create the object.
  const uid = key.uid ?? (applying && !hasStatusSubresource ? (await at.read(key)).metadata.uid : undefined);
  // The status subresource of a custom resource ignores the UID, but does check the resourceVersion.
  const pinned = uid !== undefined && hasStatusSubresource;
  let resourceVersion = pinned ? (latestVersions.get(key) ?? key.resourceVersion) : undefined;
  for (let attempt = 1; ; attempt++) {
    if (pinned && !resourceVersion) {
      const current = (await at.read(key)).metadata;
      if (current.uid !== uid) throw replacedError(at.served, key);
      resourceVersion = current.resourceVersion;
    }
    const metadata = { name: key.name, uid, resourceVersion };
    const body = applying ? { apiVersion, kind, metadata, status } : { metadata, status };
    try {
      const written = await at.write({ method: "PATCH", path, query, body }, type);
      latestVersions.set(key, written.metadata.resourceVersion);
      return written;
    } catch (error) {
      if (!pinned || !hasCode(error, 409) || attempt === ATTEMPTS) throw error;
      resourceVersion = undefined;
    }
  }
}

function replacedError(served: Served, { name }: Identity): ApiError {
  const message = `${served.name} "${name}" has been deleted and made again`;
  return new ApiError({ code: 409, reason: "Conflict", message });
}
