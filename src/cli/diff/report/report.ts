import { idOf } from "../../../kube/objects.js";
import type { CrdChange } from "../crds.js";
import type { Finding, FindingType } from "../findings.js";
import type { Preview } from "../preview.js";
import type { Survey } from "../survey.js";
import { ACTIONS, type Change, changeOf } from "./changes.js";

/** The document of `--json`. */
export interface Report {
  /** `incomplete` says that some of the work could not be previewed, whatever else was found. */
  readonly result: keyof typeof EXIT_CODES;
  /** How many objects were looked at. One that two controllers reconcile counts twice. */
  readonly objects: number;
  readonly crds: readonly CrdChange[];
  readonly changes: readonly Change[];
  readonly findings: readonly Finding[];
}

export const EXIT_CODES = { unchanged: 0, changed: 1, incomplete: 2 } as const;
export const GAPS: readonly FindingType[] = ["failed", "cutShort", "notRun"];

export function reportOf(surveys: readonly Survey[], crds: readonly CrdChange[], preview: Preview): Report {
  const { secrets } = preview;
  const findings = preview.findings.all;
  const changes: Change[] = [];
  for (const { cluster } of surveys) {
    for (const planned of cluster.shadow.planned.values()) {
      const change = changeOf(planned, cluster.name, secrets);
      if (change) changes.push(change);
      if (!change || !planned.unchecked) continue;
      const message = `whether the server takes this one of ${change.resource}: ${planned.unchecked}`;
      findings.push({ type: "unknown", controller: change.controllers[0], object: idOf(change), message });
    }
  }
  return {
    result: resultOf({ crds, changes, findings }),
    objects: surveys.flatMap(({ passes }) => passes).reduce((sum, { done }) => sum + done, 0),
    crds: crds.map((crd) => ({ ...crd, notes: crd.notes.map((note) => secrets.without(note)) })),
    changes: sortedBy(changes, (each) => [
      ACTIONS.indexOf(each.action),
      each.resource,
      each.cluster,
      idOf(each),
    ]),
    findings: sortedBy(findings, ({ controller, object }) => [controller, object]).map((finding) => ({
      ...finding,
      message: secrets.without(finding.message),
    })),
  };
}

export function resultOf({ crds, changes, findings }: Omit<Report, "result" | "objects">): Report["result"] {
  if (findings.some(({ type }) => GAPS.includes(type))) return "incomplete";
  const hasEffects = findings.some(({ type }) => type === "effect");
  return hasEffects || crds.length + changes.length > 0 ? "changed" : "unchanged";
}

/** So that two previews of one cluster read the same, whichever answer came first. */
function sortedBy<T>(items: readonly T[], keysOf: (item: T) => unknown[]): T[] {
  const keyed = items.map((item) => ({ item, key: keysOf(item).join(" ") }));
  return keyed.sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key)).map(({ item }) => item);
}
