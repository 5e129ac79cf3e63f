// Reads the stored objects, to tell which changes of a CRD concern any of them.
import { isDeepStrictEqual } from "node:util";
import type { CrdVersion } from "../../definitions/crd/manifest.js";
import { idOf, type KubeObject } from "../../kube/objects.js";
import { contentOf, startOfPruning, versionChanges } from "../crds/compare.js";
import { type Finding, finding } from "../crds/findings.js";
import { writtenSchema } from "../crds/written-schema.js";
import type { Api } from "./api.js";
import { heirOf, type LostClaim, movedClaims, versionOf } from "./claims.js";
import { forEachObject, type OnProgress } from "./each-object.js";
import { harmTo } from "./harm.js";
import { olderStored } from "./plan.js";
import {
  type Installed,
  isEstablished,
  type Spec,
  servedBy,
  storageOf,
  versionIn,
  versionsInUse,
  webhookOf,
} from "./spec.js";
import { Tally } from "./tally.js";
import { unconvertible } from "./unconvertible.js";

export interface Survey {
  readonly findings: Finding[];
  /** The changes that could harm an object, but concern none that is stored. */
  readonly notes: string[];
  /** The retired versions that some object's `managedFields` name. */
  readonly claimed: string[];
}

const NAMED = 5;

export async function survey(
  api: Api,
  installed: Installed,
  wanted: Spec,
  onProgress?: OnProgress,
): Promise<Survey> {
  const { spec, metadata } = installed;
  const result: Survey = { findings: [], notes: [], claimed: [] };
  // A CRD that has never been served has no objects, and cannot be listed.
  if (!isEstablished(installed)) return result;
  result.findings.push(...startOfPruning(installed, wanted));
  result.findings.push(...(await unconvertible(api, installed, wanted, onProgress)));
  const claims = new Tally<Finding>(NAMED);
  const claimed = new Set<string>();
  function noteClaims({ metadata: object }: KubeObject): void {
    const entries = object.managedFields ?? [];
    const retired = entries.map(versionOf).filter((name) => !versionsInUse(wanted).includes(name));
    if (retired.length === 0) return;
    for (const name of retired) claimed.add(name);
    for (const each of claimFindings(installed, wanted, movedClaims(entries, wanted).lost))
      claims.add(each.id, each, idOf(object));
  }

  let hasSeenClaims = false;
  for (const version of spec.versions) {
    const comparisons = comparisonsOf(installed, wanted, version);
    const all = comparisons.flatMap(({ changes }) => changes);
    if (all.length === 0) continue;
    if (!version.served) {
      const doubt = `That may concern any object, as ${version.name} is stored but cannot be read`;
      result.findings.push(...all.map(({ id, text }) => ({ id, text: `${text}. ${doubt}` })));
      continue;
    }
    const harmed = new Tally<undefined>(NAMED);
    const listing = { spec, versions: [version.name], metadataOnly: false, onProgress };
    await forEachObject(api, listing, (object) => {
      if (!hasSeenClaims) noteClaims(object);
      for (const { old, now, changes } of comparisons)
        for (const { id } of harmTo(object, old, now, changes))
          harmed.add(id, undefined, idOf(object.metadata));
    });
    hasSeenClaims = true;
    for (const { id, text } of all) {
      if (harmed.has(id)) result.findings.push({ id, text: `${text}. That concerns ${harmed.describe(id)}` });
      else result.notes.push(`${text}. That concerns no stored object`);
    }
  }

  // A rewrite mends the entries of versions that are gone, so with no version to retire it needs no list before it.
  const isLeftToRewrite =
    olderStored(installed, wanted).length > 0 &&
    spec.versions.every(({ name }) => versionsInUse(wanted).includes(name));
  const versions = listingOrder(installed);
  if (versions.length === 0)
    result.notes.push(`${metadata.name} serves no version, so its objects cannot be read`);
  else if (!hasSeenClaims && !isLeftToRewrite)
    await forEachObject(api, { spec, versions, metadataOnly: true, onProgress }, noteClaims);
  for (const [id, { text }] of claims.subjects())
    result.findings.push({ id, text: `${text}. That concerns ${claims.describe(id)}` });
  return { ...result, claimed: [...claimed] };
}

/** The served versions, beginning with those that most objects are likely to be stored in, which need no conversion. */
export function listingOrder({ spec, status }: Installed): string[] {
  const names = new Set([...(status?.storedVersions ?? []), ...versionsInUse(spec)]);
  return [...names].filter((name) => servedBy(spec).includes(name));
}

/** Once a version is gone from the CRD, every apply fails and so no manager can act. Its claims are no findings. */
export function claimFindings(
  { metadata, spec }: Installed,
  wanted: Spec,
  lost: readonly LostClaim[],
): Finding[] {
  const to = heirOf(wanted);
  return lost
    .filter(({ version }) => versionIn(spec, version))
    .map(({ manager, version, field }) =>
      finding(
        `${metadata.name} ${version}: ${field}: the field manager ${JSON.stringify(manager)} would lose its claim, ` +
          `because ${to} has no such field. Let that manager apply once in ${to}`,
        [metadata.name, version, field, manager],
      ),
    );
}

/** The schemas that objects, as they read in this version, would have to fit. The IDs are those of `crds --check`. */
function comparisonsOf(installed: Installed, wanted: Spec, version: CrdVersion) {
  const isStored = version.storage || installed.status?.storedVersions?.includes(version.name);
  if (!version.served && !isStored) return [];
  const stored = versionIn(wanted, storageOf(wanted));
  const same = versionIn(wanted, version.name);
  // With no conversion an object changes its version by a new label alone, and keeps what that schema names.
  const isRelabelled = webhookOf(installed.spec)
    ? Boolean(same?.served)
    : olderStored(installed, wanted).includes(version.name);
  const targets = new Set([same, !webhookOf(wanted) && isRelabelled ? stored : undefined]);
  return [...targets].flatMap((target) => {
    if (!target || isDeepStrictEqual(target.schema, version.schema)) return [];
    const [from, to] = [comparable(version), comparable(target)];
    const changes = versionChanges(from, to)
      .filter(({ effect }) => effect !== "none")
      .map(({ path, text, facts, field, effect, keyword }) => {
        const line = `${installed.metadata.name} ${path}: ${text}`;
        return { ...finding(line, { line, facts }), field, effect, ...(keyword && { keyword }) };
      });
    return changes.length > 0 ? [{ old: contentOf(from), now: contentOf(to), changes }] : [];
  });
}

function comparable(version: CrdVersion): CrdVersion {
  return {
    ...version,
    schema: { openAPIV3Schema: writtenSchema(version.schema.openAPIV3Schema, version.name) },
  };
}
