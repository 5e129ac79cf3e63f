import type { KubeObject, ResolvedResource, UntypedObject } from "oncrd";
import { CREATED, formatIdentity, ID, type Identity, isCRD, isNamespace, PART_OF } from "../applyset.js";
import type { Folder } from "../files/folder.js";
import type { Manifest } from "../manifests.js";
import { messageOf } from "../messages.js";
import type { Stack } from "../stack.js";
import { claimOn, describes } from "../verdict.js";
import type { Kinds } from "./kinds.js";
import { listParents, type Parent } from "./parent.js";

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
  const { stack, kinds } = input;
  const objects: Applied["objects"][number][] = [];
  const waiting: Waiting[] = [];
  const failures: string[] = [];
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
        const { metadata } = await applyOne(input, manifest, identity, served);
        if (metadata.deletionTimestamp) waiting.push({ manifest, reason: "Terminating" });
        else objects.push({ identity, uid: metadata.uid });
      } catch (error) {
        stack.signal.throwIfAborted();
        failures.push(`${manifest.location}: ${formatIdentity(identity)}: ${causeOf(error, manifest)}`);
      }
    }
  }
  return { objects, waiting, failures };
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
  manifest: Manifest,
  identity: Identity,
  resource: ResolvedResource<UntypedObject>,
): Promise<KubeObject> {
  const { stack, parent, versions } = input;
  const { namespace, name } = identity;
  stack.signal.throwIfAborted();
  const live = await stack.client.get({ ...resource, metadataOnly: true }, { namespace, name });
  const conflict = await conflictOver(identity, live, input);
  if (conflict) throw new Error(conflict);
  // After the read, so that a kind or namespace that is forbidden never enters the record.
  await parent.include(identity);
  if (live?.metadata.deletionTimestamp) return live;
  if (live?.metadata.resourceVersion && live.metadata.resourceVersion === versions.get(manifest)) return live;

  const { object } = manifest;
  const mark = formatIdentity(identity);
  const { [CREATED]: _exported, ...annotations } = object.metadata.annotations ?? {};
  if (!live || live.metadata.annotations?.[CREATED] === mark) annotations[CREATED] = mark;
  const labels = { ...object.metadata.labels, [PART_OF]: parent.id };
  stack.signal.throwIfAborted();
  const result = await stack.client.apply(resource, {
    ...object,
    metadata: { ...object.metadata, namespace, labels, annotations },
  });
  versions.set(manifest, result.metadata.resourceVersion);
  const isChanged = result.metadata.resourceVersion !== live?.metadata.resourceVersion;
  if (isChanged) stack.log.info("applied", { object: mark, file: manifest.location });
  return result;
}

/** An object is in one ApplySet at most. It changes stacks only once the old one has let it go. */
async function conflictOver(
  identity: Identity,
  live: KubeObject | undefined,
  { stack, parent, folders }: ApplyInput,
): Promise<string | undefined> {
  const { [PART_OF]: holder, [ID]: ownId } = live?.metadata.labels ?? {};
  if (ownId === parent.id) return "it is the stack's own record. Give it another name.";
  if (holder === parent.id) return undefined;
  if (!holder) {
    // Two stacks would both find it free, so it goes to the first by name.
    for (const [name, { manifests, errors }] of folders) {
      if (name >= stack.name || errors.length > 0) continue;
      const twin = manifests.find((each) => describes(each, identity, stack.namespace));
      if (twin) return `${twin.location} declares it too. Keep it in one stack.`;
    }
    return undefined;
  }
  stack.signal.throwIfAborted();
  const parents = await listParents(stack.client, stack.namespace);
  const sibling = parents.find(({ id, owner }) => id === holder && owner === stack.owner)?.stack;
  if (!sibling) return `it belongs to another ApplySet. To take it over, remove its label ${PART_OF}.`;
  const claim = claimOn(identity, folders.get(sibling), stack.namespace);
  return claim && `it belongs to the stack ${sibling}, and ${claim}. Keep it in one stack.`;
}

/** The server quotes a value of the wrong type, and a Secret's must not reach the log or the status. */
function causeOf(error: unknown, { group, kind }: Manifest): string {
  const message = messageOf(error);
  return group === "" && kind === "Secret" ? message.replace(/, got .*/s, "") : message;
}
