import { ApiError } from "oncrd";
import { CREATED, formatIdentity, isCRD, isNamespace, PART_OF } from "../applyset.js";
import { isCurrent, type Snapshot } from "../files/snapshots.js";
import type { Manifest } from "../manifests.js";
import { messageOf } from "../messages.js";
import type { Stack } from "../stack.js";
import { verdictOn } from "../verdict.js";
import type { Member } from "./members.js";

export interface Pruned {
  readonly held: readonly string[];
  readonly failures: readonly string[];
  /** The files changed, so the rest was left. */
  readonly isOutdated: boolean;
}

/** Deletes, releases or holds each member that has left the stack. */
export async function prune(
  stack: Stack,
  surplus: readonly Member[],
  snapshot: Snapshot,
  waiting: readonly Manifest[],
): Promise<Pruned> {
  const { client, log, namespace, settings, signal } = stack;
  const situation = { ...settings, namespace, folders: snapshot.folders, waiting };
  const held: string[] = [];
  const failures: string[] = [];
  const takesOthers = (member: Member): number => Number(isCRD(member) || isNamespace(member));

  for (const member of surplus.toSorted((one, other) => takesOthers(one) - takesOthers(other))) {
    const object = formatIdentity(member);
    try {
      const verdict = verdictOn({ ...member, defines: await kindDefinedBy(member, stack) }, situation);
      if (verdict.action === "hold") {
        held.push(`${object}: ${verdict.because}`);
        continue;
      }
      if (verdict.action === "delete" && takesOthers(member) && held.length + failures.length > 0) {
        held.push(`${object}: it may take along an object that is not pruned yet`);
        continue;
      }
      // The watch can lag or miss a change, so the disk has the last word.
      if (!(await isCurrent(settings.directory, snapshot))) return { held, failures, isOutdated: true };
      signal.throwIfAborted();
      if (verdict.action === "delete") {
        await client.delete(member.resource, member.object);
        log.info("pruned", { object });
      } else {
        await release(member, stack);
        log.info("left in the cluster", { object, because: verdict.because });
      }
    } catch (error) {
      signal.throwIfAborted();
      failures.push(`cannot prune ${object}: ${messageOf(error)}`);
    }
  }
  return { held, failures, isOutdated: false };
}

async function kindDefinedBy(
  member: Member,
  { client, settings, signal }: Stack,
): Promise<string | undefined> {
  if (!isCRD(member) || !settings.pruneCRDs) return undefined;
  signal.throwIfAborted();
  const crd = await client.get(member.resource.name, member.object);
  return (crd?.spec as { names: { kind: string } } | undefined)?.names.kind;
}

async function release({ resource, object }: Member, { client }: Stack): Promise<void> {
  // Refused if another stack has taken the object over since it was listed.
  const { resourceVersion } = object.metadata;
  try {
    await client.patch(resource, object, {
      metadata: { resourceVersion, labels: { [PART_OF]: null }, annotations: { [CREATED]: null } },
    });
  } catch (error) {
    if (!(error instanceof ApiError && error.code === 404)) throw error;
  }
}
