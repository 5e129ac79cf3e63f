// The routes of Gateway API, which report for each parent in `status.parents`.
import { isDeepStrictEqual } from "node:util";
import { isRecord } from "../../input/validation.js";
import type { KubeObject } from "../../kube/objects.js";
import { judgeReports } from "./conditions.js";
import { at, conditionsOf, type IsStale, recordsIn, textOf } from "./status.js";
import { combined, notReady, type Verdict } from "./verdict.js";

type Fields = Record<string, unknown>;

export function isRoute(resource: string): boolean {
  return /^[^.]+routes\.gateway\.networking\.k8s\.io$/.test(resource);
}

/** A parent that does not exist writes no report, so each parent that the spec names has to have one. */
export function judgeRoute(route: KubeObject, isStale: IsStale): Verdict {
  const refs = recordsIn(at(route, "spec", "parentRefs"));
  const reports = recordsIn(at(route, "status", "parents"));

  function judgeParent(own: readonly Fields[], parent: string): Verdict {
    const decided = own.map(conditionsOf).filter((all) => all.some(({ type }) => type === "Accepted"));
    if (decided.length === 0) return notReady(`it has not been accepted by ${parent}`);
    const verdict = judgeReports(decided, isStale);
    return verdict.why ? notReady(`for ${parent}, ${verdict.why}`) : verdict;
  }

  function isAbout({ parentRef: reported }: Fields, ref: Fields): boolean {
    const exact = refs.find((each) => isDeepStrictEqual(each, reported));
    if (exact) return isDeepStrictEqual(exact, ref);
    // A controller may fill in the defaults of a reference, or leave out its optional fields.
    const full: Fields = {
      group: "gateway.networking.k8s.io",
      kind: "Gateway",
      namespace: route.metadata.namespace,
      ...ref,
    };
    const fields = Object.entries(isRecord(reported) ? reported : {});
    return fields.every(([key, value]) => full[key] === undefined || full[key] === value);
  }

  if (refs.length === 0) return judgeParent(reports, "a gateway");
  return combined(
    refs.map((ref) => {
      const own = reports.filter((report) => isAbout(report, ref));
      return judgeParent(own, `${textOf(ref.kind) || "Gateway"} "${textOf(ref.name)}"`);
    }),
  );
}
