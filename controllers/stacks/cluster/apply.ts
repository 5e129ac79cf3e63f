import type { KubeObject, ResolvedResource, UntypedObject } from "oncrd";
import { withoutValues } from "../../../src/input/redact.js";
import { CREATED, formatIdentity, type Identity, isCRD, isNamespace, PART_OF } from "../applyset.js";
import type { Folder } from "../files/folder.js";
import type { Manifest } from "../manifests.js";
import { messageOf } from "../messages.js";
import type { Stack } from "../stack.js";
import { withLatest } from "./conflicts.js";
import { isSecret, takenOver, withoutStringData } from "./fields.js";
import type { Kinds } from "./kinds.js";
import type { Parent } from "./parent.js";
import { Rivals } from "./rivals.js";

export interface Waiting {
  readonly manifest: Manifest;
  readonly reason: "ClusterUnknown" | "CRDNotFound" | "VersionNotServed" | "Terminating";
}

export interface Applied {
  readonly objects: readonly { readonly identity: Identity; readonly uid: string | undefined }[];
  readonly waiting: readonly Waiting[];
  readonly failures: readonly string[];
}

export interface ApplyInput {
  readonly stack: Stack;
  readonly parent: Parent;
  readonly kinds: Kinds;
  readonly folders: ReadonlyMap<string, Folder>;
  /** The resourceVersion that each manifest's last apply gave. While an object has it, it is not sent again. */
  readonly versions: WeakMap<Manifest, string | undefined>;
}

/** Applies what can be applied. No object's failure or absent CRD holds back another. */
export async function applyAll(input: ApplyInput, manifests: readonly Manifest[]): Promise<Applied> {
  const { stack, kinds, parent, folders } = input;
  const rivals = new Rivals(stack, parent.id, folders);
  const objects: Applied["objects"][number][] = [];
  const waiting: Waiting[] = [];
  const failures = new Map<Manifest, string>();
  await kinds.follow([...manifests, ...manifests.map(({ group, kind }) => ({ group, kind }))], stack.signal);

  // Of two manifests for one object the last wins, as with kubectl.
  const last = new Map(manifests.map((each) => [formatIdentity(identityOf(each, input)), each]));
  const rank = (manifest: Manifest): number => (isNamespace(manifest) ? 0 : isCRD(manifest) ? 1 : 2);
  for (const manifest of [...last.values()].sort((one, other) => rank(one) - rank(other))) {
    const served = kinds.get(manifest);
    if (served === "unknown") waiting.push({ manifest, reason: "ClusterUnknown" });
    else if (served === "absent") {
      const inAnyVersion = kinds.get({ group: manifest.group, kind: manifest.kind });
      waiting.push({
        manifest,
        reason: typeof inAnyVersion === "string" ? "CRDNotFound" : "VersionNotServed",
      });
    } else if (served.terminating) waiting.push({ manifest, reason: "Terminating" });
    else {
      const identity = identityOf(manifest, input);
      try {
        const { metadata } = await applyOne(input, rivals, manifest, identity, served);
        if (metadata.deletionTimestamp) waiting.push({ manifest, reason: "Terminating" });
        else objects.push({ identity, uid: metadata.uid });
      } catch (error) {
        stack.signal.throwIfAborted();
        failures.set(manifest, `${manifest.location}: ${formatIdentity(identity)}: ${messageOf(error)}`);
      }
    }
  }
  for (const manifest of manifests) stack.applied.add(manifest);
  for (const manifest of [...failures.keys(), ...waiting.map((each) => each.manifest)])
    stack.applied.delete(manifest);
  return { objects, waiting, failures: [...failures.values()] };
}

function identityOf(manifest: Manifest, { kinds, stack }: ApplyInput): Identity {
  const { group, kind, name, namespace = stack.namespace } = manifest;
  const served = kinds.get(manifest);
  return typeof served === "string" || served.namespaced
    ? { group, kind, namespace, name }
    : { group, kind, name };
}

async function applyOne(
  input: ApplyInput,
  rivals: Rivals,
  manifest: Manifest,
  identity: Identity,
  resource: ResolvedResource<UntypedObject>,
): Promise<KubeObject> {
  const { stack, parent, versions } = input;
  const { namespace, name } = identity;
  stack.signal.throwIfAborted();
  const metadataOf = { ...resource, metadataOnly: true };
  const live = await stack.client.get(metadataOf, { namespace, name });
  const conflict = await rivals.conflictOver(identity, live);
  if (conflict) throw new Error(conflict);
  // After the read, so that a kind or namespace that is forbidden never enters the record.
  await parent.include(identity);
  if (live?.metadata.deletionTimestamp) return live;
  if (live?.metadata.resourceVersion && live.metadata.resourceVersion === versions.get(manifest)) return live;

  const object = withoutStringData(manifest.object);
  const mark = formatIdentity(identity);
  const { [CREATED]: _exported, ...annotations } = object.metadata.annotations ?? {};
  if (!live || live.metadata.annotations?.[CREATED] === mark) annotations[CREATED] = mark;
  const labels = { ...object.metadata.labels, [PART_OF]: parent.id };
  const body = { ...object, metadata: { ...object.metadata, namespace, labels, annotations } };
  const redacted = (error: unknown): Error => new Error(withoutValues(messageOf(error), body));
  if (live) await takeOverFields(stack, metadataOf, live).catch((error) => Promise.reject(redacted(error)));
  stack.signal.throwIfAborted();
  const result = await stack.client.apply(resource, body).catch((error) => {
    // The client has redacted a Secret's refusal, and a second pass would take the cause for a value.
    throw isSecret(body) ? error : redacted(error);
  });
  versions.set(manifest, result.metadata.resourceVersion);
  const isChanged = result.metadata.resourceVersion !== live?.metadata.resourceVersion;
  if (isChanged) stack.log.info("applied", { object: mark, file: manifest.location });
  return result;
}

function takeOverFields(stack: Stack, resource: ResolvedResource, live: KubeObject): Promise<void> {
  return withLatest(stack, resource, live, async (object) => {
    const managedFields = takenOver(object, stack.settings.name);
    if (!managedFields) return;
    const { resourceVersion } = object.metadata;
    stack.signal.throwIfAborted();
    await stack.client.patch(resource, object, { metadata: { resourceVersion, managedFields } });
  });
}
