// What stacks store in a cluster. Later releases must go on reading all of it.
import { createHash } from "node:crypto";

export const PART_OF = "applyset.kubernetes.io/part-of";
export const ID = "applyset.kubernetes.io/id";
export const TOOLING = "applyset.kubernetes.io/tooling";
export const GROUP_KINDS = "applyset.kubernetes.io/contains-group-kinds";
export const NAMESPACES = "applyset.kubernetes.io/additional-namespaces";

/** On a parent: which operator's directory the stack comes from. */
export const OWNER = "oncrd.dev/stack-owner";
/** On a member that a stack created: the member's own identity, so that a copy proves nothing. */
export const CREATED = "oncrd.dev/stack-created";

export const TOOL = "oncrd";
/** The version of this format, not of the package. */
export const TOOL_VERSION = "v1.0.0";
export const PARENT_PREFIX = "oncrd-stack-";

export interface GroupKind {
  readonly group: string;
  readonly kind: string;
}

/** An object, whichever version it is read in. */
export interface Identity extends GroupKind {
  /** Absent if the kind is cluster-scoped. */
  readonly namespace?: string | undefined;
  readonly name: string;
}

/** The ID that KEP-3659 derives from a parent's name, namespace, kind and (empty) group. */
export function applySetId(stack: string, namespace: string): string {
  const parent = `${PARENT_PREFIX}${stack}.${namespace}.ConfigMap.`;
  return `applyset-${createHash("sha256").update(parent).digest("base64url")}-v1`;
}

export function formatGroupKind({ group, kind }: GroupKind): string {
  return group ? `${kind}.${group}` : kind;
}

export function parseGroupKind(text: string): GroupKind {
  const [kind = "", ...group] = text.split(".");
  return { group: group.join("."), kind };
}

/** `Deployment.apps/prod/web`, or `Namespace/prod`. */
export function formatIdentity(identity: Identity): string {
  return [formatGroupKind(identity), identity.namespace, identity.name].filter(Boolean).join("/");
}

/** To delete one of these may delete data. */
const STORAGE = [
  "PersistentVolumeClaim",
  "PersistentVolume",
  "VolumeSnapshot.snapshot.storage.k8s.io",
  "VolumeSnapshotContent.snapshot.storage.k8s.io",
  "VolumeGroupSnapshot.groupsnapshot.storage.k8s.io",
  "VolumeGroupSnapshotContent.groupsnapshot.storage.k8s.io",
];

export const isNamespace = (kind: GroupKind): boolean => formatGroupKind(kind) === "Namespace";
export const isStorage = (kind: GroupKind): boolean => STORAGE.includes(formatGroupKind(kind));
export const isCRD = (kind: GroupKind): boolean =>
  formatGroupKind(kind) === "CustomResourceDefinition.apiextensions.k8s.io";
