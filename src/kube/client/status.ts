import { hasCode } from "../errors.js";
import type { KeyLike, KubeObject } from "../objects.js";
import { APPLY_PATCH, ATTEMPTS, type Endpoint, identityOf } from "./endpoint.js";
import type { Snapshot } from "./history.js";
import { type Conditions, conditionsIn, editedTypes, mergeConditions, statusOf } from "./merge-conditions.js";

/** `patchStatus` and `applyStatus`. Conditions that the caller merely passes on do not undo others' writes. */
export async function writeStatus(
  at: Endpoint,
  like: KeyLike,
  status: unknown,
  type: string,
): Promise<KubeObject> {
  const { apiVersion, kind, hasStatusSubresource } = at.served;
  const { history, fieldManager } = at.options;
  const key = identityOf(like);
  const path = at.statusPathOf(key);
  const applying = type === APPLY_PATCH;
  const query = applying ? { fieldManager: `${fieldManager}-status`, force: true } : {};
  // An apply with no UID would create the object.
  const uid = key.uid ?? (applying && !hasStatusSubresource ? (await at.read(key)).metadata.uid : undefined);
  const wanted = conditionsIn(status);
  const base = wanted && originalConditions(at, like);
  // The status subresource of a custom resource ignores the UID, but does check the resourceVersion.
  const pinned = uid !== undefined && (hasStatusSubresource || base !== undefined);
  const { resourceVersion } = key;
  let stored: Snapshot | undefined = history.latestThrough(key) ?? {
    apiVersion,
    resourceVersion,
    conditions: base,
    keyed: false,
  };
  const edited =
    wanted && base
      ? [...editedTypes(wanted, base, stored.conditions), ...history.editedSince(key)]
      : (wanted ?? []).map(({ type }) => type);
  if (base && !(stored.conditions && stored.apiVersion === apiVersion)) stored = undefined;

  for (let attempt = 1; ; attempt++) {
    if (pinned && !stored?.resourceVersion) stored = history.asReceived((await at.reread(key)).metadata);
    const metadata = { name: key.name, uid, resourceVersion: pinned ? stored?.resourceVersion : undefined };
    let merged = status;
    if (wanted && base && stored?.conditions) {
      // To list another's condition in an apply is to become one of its managers.
      const isNeeded = applying && stored.keyed ? isListedIn(wanted) : () => true;
      const conditions = mergeConditions(wanted, edited, stored.conditions.filter(isNeeded));
      merged = { ...(status as object), conditions };
    }
    const body = { ...(applying && { apiVersion, kind }), metadata, status: merged };
    try {
      return await at.write({ method: "PATCH", path, query, body }, type, { through: key, edited });
    } catch (error) {
      if (!pinned || !hasCode(error, 409) || attempt === ATTEMPTS) throw error;
      stored = undefined;
    }
  }
}

function isListedIn(conditions: Conditions): (condition: Conditions[number]) => boolean {
  return ({ type }) => conditions.some((each) => each.type === type);
}

/** The conditions that an object had when it was read, if that can be known: the caller may have changed its copy. */
function originalConditions(at: Endpoint, like: KeyLike): Conditions | undefined {
  const { uid, resourceVersion } = identityOf(like);
  if (!("metadata" in like) || !uid || !resourceVersion || at.resource.metadataOnly) return undefined;
  const { history, subject, cachesMetadataOf } = at.options;
  const { name, apiVersion } = at.served;
  const received = history.asReceived(like.metadata);
  if (received) return received.apiVersion === apiVersion ? received.conditions : undefined;
  const isSubject = subject?.metadata.uid === uid && subject.metadata.resourceVersion === resourceVersion;
  const original = isSubject ? subject : Object.isFrozen(like) ? (like as KubeObject) : undefined;
  if (original?.apiVersion !== apiVersion) return undefined;
  if (!("status" in original) && cachesMetadataOf?.(name)) return undefined;
  return conditionsIn(statusOf(original)) ?? [];
}
