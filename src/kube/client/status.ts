import type { KeyLike, KubeObject } from "../objects.js";
import type { Snapshot } from "./condition-tracker.js";
import { type Preconditions, writeConditionally } from "./conditional.js";
import { APPLY_PATCH, type Endpoint, identityOf } from "./endpoint.js";
import { type Conditions, conditionsIn, editedTypes, mergeConditions, statusOf } from "./merge-conditions.js";

/** `patchStatus` and `applyStatus`. Conditions that the caller merely passes on do not undo others' writes. */
export async function writeStatus(
  at: Endpoint,
  like: KeyLike,
  status: unknown,
  type: string,
): Promise<KubeObject> {
  const { apiVersion, kind, hasStatusSubresource } = at.served;
  const { conditionTracker, fieldManager, signal } = at.options;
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
  const known = conditionTracker.latestThrough(key) ?? {
    apiVersion,
    metadata: key,
    conditions: base,
    keyed: false,
  };
  const edited =
    wanted && base
      ? [...editedTypes(wanted, base, known.conditions), ...conditionTracker.editedSince(key)]
      : (wanted ?? []).map(({ type }) => type);

  function write(stored: Snapshot, { resourceVersion }: Preconditions): Promise<KubeObject> {
    let merged = status;
    if (wanted && base && stored.conditions) {
      // To list another's condition in an apply is to become one of its managers.
      const isNeeded = applying && stored.keyed ? isListedIn(wanted) : () => true;
      const conditions = mergeConditions(wanted, edited, stored.conditions.filter(isNeeded));
      merged = { ...(status as object), conditions };
    }
    const metadata = { name: key.name, uid, resourceVersion };
    const body = { ...(applying && { apiVersion, kind }), metadata, status: merged };
    return at.write({ method: "PATCH", path, query, body }, type, { through: key, edited });
  }

  if (!pinned) return write(known, {});
  const read = async () => conditionTracker.asReceived((await at.reread(key)).metadata) as Snapshot;
  const isUsable =
    known.metadata.resourceVersion && (!base || (known.conditions && known.apiVersion === apiVersion));
  return writeConditionally({ seen: isUsable ? known : await read(), read, write, signal });
}

function isListedIn(conditions: Conditions): (condition: Conditions[number]) => boolean {
  return ({ type }) => conditions.some((each) => each.type === type);
}

/** The conditions that an object had when it was read, if that can be known: the caller may have changed its copy. */
function originalConditions(at: Endpoint, like: KeyLike): Conditions | undefined {
  const { uid, resourceVersion } = identityOf(like);
  if (!("metadata" in like) || !uid || !resourceVersion || at.resource.metadataOnly) return undefined;
  const { conditionTracker, subject, cachesMetadataOf } = at.options;
  const { name, apiVersion } = at.served;
  const received = conditionTracker.asReceived(like.metadata);
  if (received) return received.apiVersion === apiVersion ? received.conditions : undefined;
  const isSubject = subject?.metadata.uid === uid && subject.metadata.resourceVersion === resourceVersion;
  const original = isSubject ? subject : Object.isFrozen(like) ? (like as KubeObject) : undefined;
  if (original?.apiVersion !== apiVersion) return undefined;
  if (!("status" in original) && cachesMetadataOf?.(name)) return undefined;
  return conditionsIn(statusOf(original)) ?? [];
}
