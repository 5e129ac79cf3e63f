// Until a cache shows one of the controller's own writes, the write's answer takes the place of what the cache has.
import type { Source } from "../../cluster/source.js";
import { idOf, type KubeObject } from "../../kube/objects.js";
import { labelRequirements, matchesFields, matchesLabels } from "../../kube/selectors.js";
import type { Ledger } from "../writes/ledger.js";
import { knownTo, type OwnWrite } from "../writes/own-write.js";

/** What a cache will have under an id once it shows a write. */
export interface Overlay {
  readonly object: KubeObject | undefined;
  /** If not, `object` is no more than a hint: the answer was a Scale, metadata alone, in another version, or a delete's. */
  readonly isExact: boolean;
}

const ABSENT: Overlay = { object: undefined, isExact: true };

export function overlayOf(source: Source, id: string, { endedUid, isUnseen, answer }: OwnWrite): Overlay {
  const namesake = isUnseen ? knownTo(source, id) : undefined;
  if (namesake && namesake.metadata.uid !== endedUid) return { object: namesake, isExact: false };
  if (endedUid) return ABSENT;
  if (!answer) return { object: source.get(id), isExact: !source.leavesOut(id) };
  const { object, tells } = answer;
  const { labelSelector, fieldSelector, metadataOnly } = source.resource;
  const { apiVersion, kind } = source.served ?? object;
  if (labelSelector && !matchesLabels(labelRequirements(labelSelector), object.metadata.labels))
    return ABSENT;
  const isWhole = tells === "all" && object.apiVersion === apiVersion;
  if (isWhole && fieldSelector && !matchesFields(fieldSelector, object)) return ABSENT;
  if (!metadataOnly) return { object, isExact: isWhole };
  if (tells === "metadata" && object.apiVersion === apiVersion) return { object, isExact: true };
  return { object: { apiVersion, kind, metadata: object.metadata }, isExact: tells !== "nothing" };
}

/** Nothing unless the cache has yet to show a write to this object. */
export function unshownOverlay(ledger: Ledger, source: Source, id: string): Overlay | undefined {
  const write = ledger.unshownWrite(source, id);
  return write && overlayOf(source, id, write);
}

/** The overlay of each unshown write to a kind, or to what one owner has or had of it, under its object's id. */
export function overlaysOf(ledger: Ledger, source: Source, ownerUid?: string): Map<string, Overlay> {
  const writes = ledger.unshownWrites(source, ownerUid);
  return new Map(writes.map(([id, write]) => [id, overlayOf(source, id, write)]));
}

/** A list with the exact overlays in place of what was found. */
export function overlaid(
  found: readonly KubeObject[],
  overlays: ReadonlyMap<string, Overlay>,
  matches: (object: KubeObject) => boolean,
): KubeObject[] {
  if (overlays.size === 0) return [...found];
  const written = [...overlays.values()].flatMap(({ object, isExact }) =>
    object && isExact && matches(object) ? object : [],
  );
  return [...found.filter(({ metadata }) => !overlays.get(idOf(metadata))?.isExact), ...written];
}

/** The newest copy of an object that is known with no request. */
export function newestOf(ledger: Ledger, source: Source, id: string): KubeObject | undefined {
  const overlay = unshownOverlay(ledger, source, id);
  return overlay?.isExact ? overlay.object : source.get(id);
}
