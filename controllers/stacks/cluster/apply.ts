import {
  ApiError,
  type ConditionalWriter,
  type DeepReadonly,
  type KubeObject,
  type UntypedObject,
} from "oncrd";
import { withoutValues } from "../../../src/input/redact.js";
import { CREATED, formatIdentity, type Identity, isCRD, isNamespace, PART_OF } from "../applyset.js";
import type { Folder } from "../files/folder.js";
import type { Manifest } from "../manifests.js";
import { messageOf } from "../messages.js";
import type { Stack } from "../stack.js";
import { isSecret, takenOver, withoutStringData } from "./fields.js";
import type { Kinds } from "./kinds.js";
import type { Parent } from "./parent.js";
import { type ConflictOver, conflictsOf } from "./rivals.js";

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
  const conflictOver = conflictsOf(stack, parent.id, folders);
  const objects: Applied["objects"][number][] = [];
  const waiting: Waiting[] = [];
  const failures = new Map<Manifest, string>();
  await kinds.follow([...manifests, ...manifests.map(({ group, kind }) => ({ group, kind }))]);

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
        stack.signal.throwIfAborted();
        const { metadata } = await stack.client.conditionally(
          { ...served, metadataOnly: true },
          identity,
          (live, write) => applyOne(input, conflictOver, manifest, live, write),
        );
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

/** Whether the stack creates the object, and so may prune it later, depends on `live`. */
async function applyOne(
  input: ApplyInput,
  conflictOver: ConflictOver,
  manifest: Manifest,
  live: DeepReadonly<KubeObject> | undefined,
  write: ConditionalWriter<UntypedObject>,
): Promise<DeepReadonly<KubeObject>> {
  const { stack, parent, versions } = input;
  const identity = identityOf(manifest, input);
  const conflict = await conflictOver(identity, live);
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
  const body = {
    ...object,
    metadata: { ...object.metadata, namespace: identity.namespace, labels, annotations },
  };
  const managedFields = live && takenOver(live, stack.settings.name);
  if (managedFields) {
    stack.signal.throwIfAborted();
    await write
      .patch({ metadata: { managedFields } })
      .catch((error) => Promise.reject(redacted(error, body)));
  }
  stack.signal.throwIfAborted();
  const result = await write.apply(body).catch((error) => {
    // The client has redacted a Secret's refusal, and a second pass would take the cause for a value.
    throw isSecret(body) ? error : redacted(error, body);
  });
  versions.set(manifest, result.metadata.resourceVersion);
  const isChanged = result.metadata.resourceVersion !== live?.metadata.resourceVersion;
  if (isChanged) stack.log.info("applied", { object: mark, file: manifest.location });
  return result;
}

/** A refusal keeps its code, by which a conflict is known. */
function redacted(error: unknown, body: UntypedObject): Error {
  const message = withoutValues(messageOf(error), body);
  return error instanceof ApiError ? new ApiError({ ...error, message }) : new Error(message);
}
