import type { ConditionalWriter, KubeObject } from "oncrd";
import { withoutValues } from "../../../src/input/redact.js";
import { CREATED, formatIdentity, isCRD, isNamespace, PART_OF } from "../applyset.js";
import { recheckOf } from "../files/recheck.js";
import type { Snapshot } from "../files/snapshots.js";
import { messageOf } from "../messages.js";
import type { Stack } from "../stack.js";
import { judgeOf, type Situation } from "../verdict.js";
import type { Member } from "./members.js";

export interface Pruned {
  readonly postponed: readonly string[];
  readonly failures: readonly string[];
  /** The files changed, so the rest was left. */
  readonly isOutdated: boolean;
}

/** Deletes, releases or holds each member that has left the stack. */
export async function prune(
  stack: Stack,
  surplus: readonly Member[],
  snapshot: Snapshot,
  brokenBefore: Situation["brokenBefore"],
): Promise<Pruned> {
  const { client, log, name, namespace, settings, applied, signal } = stack;
  const judge = judgeOf(surplus, { ...settings, ...snapshot, stack: name, namespace, applied, brokenBefore });
  const isCurrent = recheckOf(settings.directory, snapshot);
  const postponed: string[] = [];
  const failures: string[] = [];
  let isOutdated = false;

  async function settle(member: Member, write: ConditionalWriter<KubeObject>): Promise<void> {
    const object = formatIdentity(member);
    const verdict = judge({ ...member, defines: await kindDefinedBy(member, stack) });
    if (verdict.action === "hold") return void postponed.push(`${object}: ${verdict.because}`);
    if (verdict.action === "delete" && takesOthers(member) && postponed.length + failures.length > 0) {
      return void postponed.push(`${object}: it may take along an object that is not pruned yet`);
    }
    isOutdated = !(await isCurrent());
    if (isOutdated) return;
    signal.throwIfAborted();
    if (verdict.action === "delete") {
      await write.delete();
      log.info("pruned", { object });
    } else {
      await write.patch({ metadata: { labels: { [PART_OF]: null }, annotations: { [CREATED]: null } } });
      log.info("left in the cluster", { object, because: verdict.because });
    }
  }

  for (const member of surplus.toSorted((one, other) => takesOthers(one) - takesOthers(other))) {
    const listed = member.object.metadata;
    try {
      await client.conditionally(member.resource, member.object, async (object, write) => {
        const isMember = object?.metadata.labels?.[PART_OF] === listed.labels?.[PART_OF];
        if (object && isMember && !object.metadata.deletionTimestamp)
          await settle({ ...member, object }, write);
      });
    } catch (error) {
      signal.throwIfAborted();
      failures.push(
        `cannot prune ${formatIdentity(member)}: ${withoutValues(messageOf(error), member.object)}`,
      );
    }
    if (isOutdated) break;
  }
  return { postponed, failures, isOutdated };
}

const takesOthers = (member: Member): number => Number(isCRD(member) || isNamespace(member));

async function kindDefinedBy(
  member: Member,
  { client, settings, signal }: Stack,
): Promise<string | undefined> {
  if (!isCRD(member) || !settings.pruneCRDs) return undefined;
  signal.throwIfAborted();
  const crd = await client.get(member.resource.name, member.object);
  return (crd?.spec as { names: { kind: string } } | undefined)?.names.kind;
}
