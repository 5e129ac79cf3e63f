import { InputError } from "../../input/validation.js";
import { KEPT_FOR } from "../child-marks.js";
import { hasCode } from "../errors.js";
import { idOf, type KubeObject, type ObjectMeta, type OwnerReference } from "../objects.js";
import { type Preconditions, preconditionsOn, writeConditionally } from "./conditional.js";
import { APPLY_PATCH, type Endpoint, MERGE_PATCH, unlessNotFound } from "./endpoint.js";
import { Owner } from "./owner.js";
import type { Verdict } from "./ownership.js";
import { type Leave, OwnershipJudge } from "./ownership-judge.js";
import type { ApplyOptions } from "./types.js";

type Refusal = Extract<Verdict, { action: "refuse" }>;

export function apply(at: Endpoint, object: KubeObject, options: ApplyOptions = {}): Promise<KubeObject> {
  const { owner, adopt, force = true } = options;
  if (owner)
    return applyChild(at, object, new Owner(owner, at.options), {
      adopt: adopt ?? false,
      keep: false,
      force,
    });
  if (adopt === undefined) return send(at, object, { force });
  throw new InputError(
    `apply of ${at.served.name}: "adopt" needs an "owner". Give one, or leave "adopt" out.`,
  );
}

/** Judges what has the child's name, and writes on condition that it is still the same. */
export async function applyChild(
  at: Endpoint,
  object: KubeObject,
  owner: Owner,
  { adopt, keep, force }: Leave & { readonly force: boolean },
): Promise<KubeObject> {
  const namespace = owner.namespaceFor(at.served, object.metadata?.namespace);
  const child = { ...object, metadata: { ...object.metadata, namespace } };
  const key = child.metadata;
  const read = (): Promise<KubeObject | undefined> => at.metadataOnly.readToPatch(key).catch(unlessNotFound);
  const judge = new OwnershipJudge(at, owner, { adopt, keep });

  async function write(
    existing: KubeObject | undefined,
    judged: Preconditions,
    isLastTry: boolean,
  ): Promise<{ applied: KubeObject } | Refusal> {
    const verdict = await judge.verdictOn(existing);
    if (verdict.action === "refuse") return verdict;
    // A child whose status never rests has by now been seen to be ours many times, and must still be written.
    const isPinned = !(isLastTry && verdict.action === "update");
    const metadata = {
      ...key,
      uid: key.uid || judged.uid,
      resourceVersion: key.resourceVersion || (isPinned ? judged.resourceVersion : undefined),
      ownerReferences: referencesAfter(verdict, key, owner.reference),
    };
    return { applied: await sendChild(at, { ...child, metadata }, { existing, verdict, owner, force }) };
  }

  const cached = at.cached(key);
  // The caller's own preconditions replace ours, so they must be about the object that is judged.
  const isGuessable = at.isCached(key) && meets(cached, key) && judge.guess(cached).action !== "refuse";
  const seen = isGuessable ? cached : await read();
  const outcome = await writeConditionally({ seen, read, write, signal: at.options.signal });
  if ("applied" in outcome) return outcome.applied;
  throw refusal(at, key, owner.reference, outcome);
}

/** Throws what `applyChild` would, if the owner may not write to this object. */
export async function checkOwnership(
  at: Endpoint,
  existing: KubeObject,
  owner: Owner,
  leave: Leave,
): Promise<void> {
  const verdict = await new OwnershipJudge(at, owner, leave).verdictOn(existing);
  if (verdict.action === "refuse") throw refusal(at, existing.metadata, owner.reference, verdict);
}

/** One apply, unless the reference of an earlier owner is in its way. */
async function sendChild(
  at: Endpoint,
  child: KubeObject,
  {
    existing,
    verdict,
    owner,
    force,
  }: { existing: KubeObject | undefined; verdict: Verdict; owner: Owner; force: boolean },
): Promise<KubeObject> {
  const query = { force, dryRun: verdict.action === "dryRun" ? "All" : undefined };
  const sendWith = (metadata: Partial<ObjectMeta>): Promise<KubeObject> =>
    send(at, { ...child, metadata: { ...child.metadata, ...metadata } }, query);
  try {
    return await send(at, child, query);
  } catch (error) {
    if (verdict.action !== "takeOver" || !existing || !hasTwoControllers(error)) throw error;
    const { resourceVersion, ownerReferences } = await replaceReference(
      at,
      existing.metadata,
      verdict,
      owner.reference,
    );
    if (!at.isDryRun) return sendWith({ resourceVersion });
    // The old reference is still there, so the two steps are tried apart.
    const tried = await sendWith({ ownerReferences: undefined });
    return { ...tried, metadata: { ...tried.metadata, ownerReferences } };
  }
}

function send(
  at: Endpoint,
  object: KubeObject,
  query: { force: boolean; dryRun?: string },
): Promise<KubeObject> {
  const metadata = { ...object.metadata, managedFields: undefined };
  const body = at.typed({ ...object, metadata });
  return at.write({ method: "PATCH", path: at.pathOf(metadata), query, body }, APPLY_PATCH);
}

function meets(object: KubeObject | undefined, { uid, resourceVersion }: Preconditions): boolean {
  return (
    (!uid || uid === object?.metadata.uid) &&
    (!resourceVersion || resourceVersion === preconditionsOn(object).resourceVersion)
  );
}

function referencesAfter(
  verdict: Exclude<Verdict, Refusal>,
  { ownerReferences }: ObjectMeta,
  owner: OwnerReference,
): OwnerReference[] | undefined {
  const replaced = verdict.action === "takeOver" ? verdict.from.uid : undefined;
  const others = (ownerReferences ?? []).filter(({ uid }) => uid !== owner.uid && uid !== replaced);
  if (verdict.action !== "leaveUnowned") return [...others, { ...owner, blockOwnerDeletion: verdict.blocks }];
  return others.length > 0 ? others : undefined;
}

function hasTwoControllers(error: unknown): boolean {
  return hasCode(error, 422) && error.message.includes("Only one reference can have Controller");
}

/** An apply removes only what its own field manager has set, so another's reference takes a patch. */
async function replaceReference(
  at: Endpoint,
  existing: ObjectMeta,
  verdict: Extract<Verdict, { action: "takeOver" }>,
  owner: OwnerReference,
): Promise<ObjectMeta> {
  const { resourceVersion } = existing;
  const body = { metadata: { resourceVersion, ownerReferences: referencesAfter(verdict, existing, owner) } };
  return (await at.write({ method: "PATCH", path: at.pathOf(existing), body }, MERGE_PATCH)).metadata;
}

function refusal(
  at: Endpoint,
  key: ObjectMeta,
  owner: OwnerReference,
  { controller, keeper }: Refusal,
): unknown {
  const { served } = at;
  const cause = controller
    ? `is controlled by the ${controller.kind} "${controller.name}". Use another name, or remove that owner reference`
    : keeper
      ? `is kept for ${JSON.stringify(keeper)}. Use another name, or remove its annotation ${KEPT_FOR}`
      : 'exists with no controlling owner. Use another name, delete it, or take it with "adopt: true"';
  const message = `the ${owner.kind} "${owner.name}" cannot own ${served.name} "${idOf(key)}", which ${cause}.`;
  return at.conflict(at.pathOf(key), { message, details: { name: key.name, kind: served.kind } });
}
