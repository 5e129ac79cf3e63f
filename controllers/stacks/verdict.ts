// Whether an object may be deleted. Every rule is here, as a function of values.
import type { KubeObject } from "oncrd";
import { CREATED, formatIdentity, type Identity, isCRD, isNamespace } from "./applyset.js";
import type { Folder } from "./files/folder.js";
import type { Manifest } from "./manifests.js";
import type { Settings } from "./options.js";

export type Verdict =
  | { readonly action: "delete" }
  /** `release`: leave it in the cluster, and take it out of the stack. `hold`: decide later. */
  | { readonly action: "release" | "hold"; readonly because: string };

/** What is known when an object has left its stack. */
export interface Situation extends Pick<Settings, "pruneCRDs" | "pruneNamespaces"> {
  /** The operator's. */
  readonly namespace: string;
  readonly folders: ReadonlyMap<string, Folder>;
  /** The stack's manifests that are not applied yet. */
  readonly waiting: readonly Manifest[];
}

export function describes(manifest: Manifest, object: Identity, defaultNamespace: string): boolean {
  const isSameKind = manifest.kind === object.kind && manifest.group === object.group;
  return isSameKind && hasKeyOf(manifest, object, defaultNamespace);
}

function hasKeyOf(manifest: Manifest, { namespace, name }: Identity, defaultNamespace: string): boolean {
  return manifest.name === name && (!namespace || namespace === (manifest.namespace ?? defaultNamespace));
}

/** The file of a folder that declares an object, or that might if it could be parsed. */
export function claimOn(object: Identity, folder: Folder | undefined, namespace: string): string | undefined {
  const manifest = folder?.manifests.find((each) => describes(each, object, namespace));
  if (manifest) return `${manifest.location} declares it`;
  return brokenMention(folder, [object.kind, object.name]);
}

function brokenMention(folder: Folder | undefined, words: readonly string[]): string | undefined {
  for (const file of folder?.files ?? []) {
    if (file.state === "unreadable") return `${file.entry.path} cannot be read, and may need it`;
    if (file.state === "invalid" && words.every((word) => file.text.includes(word))) {
      return `${file.entry.path} does not parse, and may need it`;
    }
  }
  return undefined;
}

/** For a member that its own stack no longer declares. `defines` is the kind, if the member is a CRD. */
export function verdictOn(
  member: Identity & { readonly object: KubeObject; readonly defines?: string | undefined },
  situation: Situation,
): Verdict {
  const held = reasonToHold(member, situation);
  if (held) return { action: "hold", because: held };
  const kept = reasonToRelease(member, situation);
  if (kept) return { action: "release", because: kept };
  const needed = dependentOf(member, situation);
  return needed ? { action: "hold", because: needed } : { action: "delete" };
}

function reasonToHold(member: Identity, { namespace, folders, waiting }: Situation): string | undefined {
  // In any stack, since the object may have moved into that file.
  const blank = [...folders.values()].flatMap(({ files }) => files).find(({ state }) => state === "blank");
  if (blank) return `${blank.entry.path} is empty, as if half-written. Delete it, or put a comment in it`;
  for (const folder of folders.values()) {
    const claim = claimOn(member, folder, namespace);
    if (claim) return claim;
  }
  // A slip in apiVersion or kind looks like a new object that waits for its CRD.
  const successor = waiting.find(
    (each) => hasKeyOf(each, member, namespace) && (each.kind === member.kind || each.group === member.group),
  );
  return successor && `${successor.location} may replace it, and is not applied yet`;
}

function reasonToRelease(
  member: Identity & { object: KubeObject },
  situation: Situation,
): string | undefined {
  const { annotations, ownerReferences } = member.object.metadata;
  if (annotations?.[CREATED] !== formatIdentity(member)) return "no stack created it";
  if (ownerReferences?.length) return "another object owns it";
  if (isCRD(member) && !situation.pruneCRDs) return "pruneCRDs is off";
  if (isNamespace(member) && !situation.pruneNamespaces) return "pruneNamespaces is off";
  if (isNamespace(member) && member.name === situation.namespace) return "it is the operator's namespace";
  return undefined;
}

/** A manifest whose object would be deleted along with a Namespace or CRD. */
function dependentOf(
  member: Identity & { readonly defines?: string | undefined },
  { folders }: Situation,
): string | undefined {
  if (!isNamespace(member) && !isCRD(member)) return undefined;
  const group = member.name.slice(member.name.indexOf(".") + 1);
  const needsIt = (manifest: Manifest): boolean =>
    isCRD(member)
      ? manifest.group === group && manifest.kind === (member.defines ?? manifest.kind)
      : manifest.namespace === member.name;
  for (const folder of folders.values()) {
    const manifest = folder.manifests.find(needsIt);
    const need = manifest
      ? `${manifest.location} needs it`
      : brokenMention(folder, [isCRD(member) ? group : member.name]);
    if (need) return need;
  }
  return undefined;
}
