import type { Report } from "oncrd";
import { formatIdentity, type Identity, OWNER } from "./applyset.js";
import { type Applied, type ApplyInput, applyAll, type Waiting } from "./cluster/apply.js";
import { listMembers } from "./cluster/members.js";
import { Parent } from "./cluster/parent.js";
import { prune } from "./cluster/prune.js";
import type { Snapshot } from "./files/snapshots.js";
import type { Manifest } from "./manifests.js";
import { summarize } from "./messages.js";
import type { Situation } from "./verdict.js";

export type Outcome =
  /** `again` says when to look again if nothing changes first: at the resync, after a backoff, or in so many ms. */
  | {
      readonly report: Report;
      readonly again: "resync" | "backoff" | number;
      /** The folder declares every member that is left. */
      readonly isWhole?: true;
    }
  /** The subfolder is gone, and nothing of its stack is left to prune. */
  | "pruned";

type PassInput = Omit<ApplyInput, "parent" | "folders"> & Pick<Situation, "brokenBefore">;

export function failed(reason: "InvalidManifest" | "ApplyFailed", causes: readonly string[]): Outcome {
  const again = reason === "ApplyFailed" ? "backoff" : "resync";
  return { report: { state: "failed", reason, message: summarize(causes) }, again };
}

/** Brings the cluster in step with one stack of a snapshot: apply, then prune, then narrow the record. */
export async function pass(input: PassInput, snapshot: Snapshot): Promise<Outcome> {
  const { stack, kinds } = input;
  const { folders } = snapshot;
  const folder = folders.get(stack.name);
  if (snapshot.error) return failed("InvalidManifest", [snapshot.error]);
  if (folder?.errors.length) return failed("InvalidManifest", folder.errors);
  const manifests = folder?.manifests ?? [];
  const isSurplus = (member: Identity): boolean => !folder?.manifestOf(member, stack.namespace);

  const parent = await Parent.read(stack);
  const parentName = `ConfigMap ${parent.key.namespace}/${parent.key.name}`;
  if (!folder && (parent.isForeign || parent.owner !== stack.owner)) return "pruned";
  if (parent.isForeign) {
    return failed("ApplyFailed", [`${parentName} is not a stack's record. Rename it or the folder.`]);
  }
  // The directory may have moved, or this is a second operator. Taking over is safe if it prunes nothing.
  if (
    parent.owner &&
    parent.owner !== stack.owner &&
    (await listMembers(stack, parent, kinds)).some(isSurplus)
  ) {
    const problem = `${parentName} belongs to ${parent.owner}, and has objects that this folder lacks`;
    return failed("ApplyFailed", [`${problem}. To take it over, remove its annotation ${OWNER}.`]);
  }
  await parent.own();

  const applied = await applyAll({ ...input, parent, folders }, manifests);
  // What has left may be what a failed object was to replace.
  if (applied.failures.length > 0) return failed("ApplyFailed", applied.failures);

  const members = await listMembers(stack, parent, kinds);
  // Some objects are served under two groups, which only their UID gives away.
  const uids = new Set(applied.objects.map(({ uid }) => uid));
  const surplus = members.filter(
    (each) =>
      isSurplus(each) && !uids.has(each.object.metadata.uid) && !each.object.metadata.deletionTimestamp,
  );
  const base: Report = folder ? reportOn(applied) : { state: "stopping", reason: "Removed" };
  const noting = (reason: string, note: string): Report => ({
    state: base.state,
    reason: base.state === "waiting" ? base.reason : reason,
    message: base.message ? `${base.message}; ${note}` : note,
  });

  if (surplus.length > 0) {
    const pending = noting("PrunePending", `to prune: ${summarize(surplus.map(formatIdentity))}`);
    const restMs = snapshot.since + stack.settings.pruneDelayMs - performance.now();
    if (restMs > 0) return { report: pending, again: restMs };
    const { postponed, failures, isOutdated } = await prune(stack, surplus, snapshot, input.brokenBefore);
    if (failures.length > 0) return failed("ApplyFailed", failures);
    if (isOutdated) return { report: pending, again: "backoff" };
    if (postponed.length > 0)
      return { report: noting("PruneHeld", `not pruned: ${summarize(postponed)}`), again: "backoff" };
  }
  if (!folder) {
    await parent.delete();
    return "pruned";
  }
  const gone = new Set(surplus);
  await parent.narrowTo([
    ...applied.objects.map(({ identity }) => identity),
    ...members.filter((member) => !gone.has(member)),
    // A kind that is not served may still have its objects, as when an aggregated API is down.
    ...applied.waiting.flatMap(({ manifest }) => recordedPlaceOf(manifest, parent)),
  ]);
  // Nothing announces the end of an object's deletion.
  return {
    report: base,
    isWhole: true,
    again: applied.waiting.some(({ reason }) => reason === "Terminating") ? "backoff" : "resync",
  };
}

function recordedPlaceOf({ group, kind, name, namespace }: Manifest, parent: Parent): Identity[] {
  if (!parent.hasKind({ group, kind })) return [];
  return [{ group, kind, name, namespace: parent.hasNamespace(namespace) ? namespace : undefined }];
}

function reportOn({ objects, waiting }: Applied): Report {
  const total = objects.length + waiting.length;
  const message = `${objects.length} of ${total} ${total === 1 ? "object" : "objects"} applied`;
  if (!waiting[0]) return { state: "running", message };
  return {
    state: "waiting",
    reason: waiting[0].reason,
    message: `${message}; ${summarize(waiting.map(explain))}`,
  };
}

function explain({ manifest: { location, apiVersion, kind, name }, reason }: Waiting): string {
  const causes = {
    ClusterUnknown: `the cluster has not said if it serves ${kind}`,
    CRDNotFound: `${kind} (${apiVersion}) is not installed`,
    VersionNotServed: `${kind} is not served as ${apiVersion}`,
    Terminating: `${kind} ${name}, or its CRD, is being deleted`,
  };
  return `${location}: ${causes[reason]}`;
}
