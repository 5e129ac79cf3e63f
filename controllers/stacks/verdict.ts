// Whether an object may be deleted. Every rule is here or in mentions.ts, as a function of values.
import type { DeepReadonly, KubeObject } from "oncrd";
import {
  CREATED,
  formatGroupKind,
  formatIdentity,
  type Identity,
  isCRD,
  isNamespace,
  isStorage,
} from "./applyset.js";
import { TOP } from "./files/scan.js";
import type { Snapshot } from "./files/snapshots.js";
import type { Manifest } from "./manifests.js";
import { Mentions } from "./mentions.js";
import type { Settings } from "./options.js";

export type Verdict =
  | { readonly action: "delete" }
  /** `release`: leave it in the cluster, and take it out of the stack. `hold`: decide later. */
  | { readonly action: "release" | "hold"; readonly because: string };

/** What is known when objects have left a stack. */
export interface Situation
  extends Pick<Settings, "pruneCRDs" | "pruneNamespaces" | "pruneVolumes" | "pruneEmpty">,
    Pick<Snapshot, "folders" | "strays" | "unfilled"> {
  readonly stack: string;
  /** The operator's. */
  readonly namespace: string;
  /** The manifests, of any stack, whose objects are in the cluster. */
  readonly applied: Pick<WeakSet<Manifest>, "has">;
  /** The digests of the files that already did not parse while the stack still declared all its members. */
  readonly brokenBefore: ReadonlySet<string>;
}

/** `defines` is the kind, if the member is a CRD. */
type Judged = Identity & { readonly object: DeepReadonly<KubeObject>; readonly defines?: string | undefined };

/** Gives the verdict on any of `surplus`, the members that their own stack no longer declares. */
export function judgeOf(surplus: readonly Identity[], situation: Situation): (member: Judged) => Verdict {
  const { folders, strays, namespace, applied } = situation;
  const files = [...[...folders.values()].flatMap((folder) => folder.files), ...strays];
  const names = surplus.map(({ name }) => name);
  const mentions = new Mentions(files, names, namespace, (manifest) =>
    // Prevents: a typo that holds nothing.
    applied.has(manifest),
  );
  const doubt = reasonToHoldAll(situation);
  const needs = needsOf(files.flatMap((file) => (file.state === "parsed" ? file.manifests : [])));

  /** A manifest whose object would be deleted along with a Namespace or CRD. */
  function dependentOf(member: Judged): string | undefined {
    if (!isNamespace(member) && !isCRD(member)) return undefined;
    const group = member.name.slice(member.name.indexOf(".") + 1);
    const manifest = isCRD(member)
      ? needs.kinds.get(formatGroupKind({ group, kind: member.defines ?? "" }))
      : needs.namespaces.get(member.name);
    if (manifest) return `${manifest.location} needs it`;
    return isCRD(member) ? mentions.inBrokenFile(group) : undefined;
  }

  return (member) => {
    const because = mentions.of(member) ?? doubt;
    if (because) return { action: "hold", because };
    const kept = reasonToRelease(member, situation);
    if (kept) return { action: "release", because: kept };
    const needed = dependentOf(member);
    return needed ? { action: "hold", because: needed } : { action: "delete" };
  };
}

function reasonToHoldAll(situation: Situation): string | undefined {
  const { stack, folders, strays, unfilled, pruneEmpty, brokenBefore } = situation;
  const empty = unfilled.has(TOP) ? "the directory" : unfilled.has(stack) ? `the folder ${stack}` : undefined;
  // Prevents: pruning for a volume that is not filled yet.
  if (empty && !pruneEmpty) {
    return `${empty} has no manifests, as if not filled yet. Add a file with a comment to a subfolder, or set pruneEmpty`;
  }
  // In any stack, since an object may have moved into that file.
  const files = [...folders.values()].flatMap((folder) => folder.files);
  const blank = [...files, ...strays].find(({ state }) => state === "blank");
  if (blank)
    return `${blank.entry.path} is empty, as if half-written. Delete it, or leave only a comment in it`;
  // Not among the strays, where other tools keep files that are no manifests.
  // Prevents: a file that is cut short holding only what it names.
  const broken = files.find((file) => file.state === "invalid" && !brokenBefore.has(file.digest));
  return broken && `${broken.entry.path} does not parse, and may have been cut short before it`;
}

function reasonToRelease(member: Judged, situation: Situation): string | undefined {
  const { annotations, ownerReferences } = member.object.metadata;
  if (annotations?.[CREATED] !== formatIdentity(member)) return "no stack created it";
  if (ownerReferences?.length) return "another object owns it";
  // Prevents: a claim pruned without the opt-in.
  if (isStorage(member) && !situation.pruneVolumes) return "pruneVolumes is off";
  if (isCRD(member) && !situation.pruneCRDs) return "pruneCRDs is off";
  if (isNamespace(member) && !situation.pruneNamespaces) return "pruneNamespaces is off";
  if (isNamespace(member) && member.name === situation.namespace) return "it is the operator's namespace";
  return undefined;
}

/** A manifest in each namespace, and one of each kind. An empty kind stands for any of its group. */
function needsOf(manifests: readonly Manifest[]): Record<"namespaces" | "kinds", Map<string, Manifest>> {
  const needs = { namespaces: new Map<string, Manifest>(), kinds: new Map<string, Manifest>() };
  for (const manifest of manifests) {
    const { group, kind, namespace } = manifest;
    if (namespace) needs.namespaces.set(namespace, manifest);
    for (const each of [kind, ""]) needs.kinds.set(formatGroupKind({ group, kind: each }), manifest);
  }
  return needs;
}
