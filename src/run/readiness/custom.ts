// The rules for every kind that is not Kubernetes' own.
import type { KubeObject } from "../../kube/objects.js";
import type { Served } from "../../kube/served.js";
import { APPLICATIONS, whyApplicationNotReady } from "./application.js";
import { judgeConditions, judgeReports } from "./conditions.js";
import { awaitedCondition, isSilent, isStatic } from "./known-kinds.js";
import { isRoute, judgeRoute } from "./route.js";
import {
  at,
  conditionsOf,
  generationIn,
  type IsStale,
  recordsIn,
  staleness,
  textOf,
  UNSEEN,
  unlessTrue,
  withoutZeros,
} from "./status.js";
import { ASSUMED, combined, confirmedUnless, notReady, type Verdict } from "./verdict.js";

const UNREPORTED = "no controller has reported on it yet. If none ever will, give it `ready: () => true`";

/** Lists of reports: on a Gateway API policy, on a Gateway, and on a ServiceMonitor or the like. */
const REPORT_LISTS = ["ancestors", "listeners", "bindings"];
const TROUBLED_PHASE =
  /^(pending|creating|initializing|provisioning|progressing|updating|degraded|failed|failure|error)$/i;

export function judgeCustom(
  resource: string,
  { hasStatusSubresource = true, hasStatusConditions = false }: Partial<Served>,
  object: KubeObject,
): Verdict {
  if (isStatic(resource, object)) return ASSUMED;
  const isStale = staleness(object.metadata.generation, hasStatusSubresource);
  if (isRoute(resource)) return judgeRoute(object, isStale);
  const status = at(object, "status");
  if (isStale(generationIn(at(status, "observedGeneration")))) return notReady(UNSEEN);
  if (withoutZeros(status) === undefined) {
    const isAwaited = hasStatusConditions && !isSilent(resource);
    return combined([judgeFields(status), isAwaited ? notReady(UNREPORTED) : ASSUMED]);
  }
  if (resource === APPLICATIONS) return confirmedUnless(whyApplicationNotReady(object));
  const verdict = judgeStatus(status, isStale);
  const awaited = awaitedCondition(resource, object);
  return awaited && !verdict.why ? confirmedUnless(unlessTrue(conditionsOf(status), awaited)) : verdict;
}

function judgeStatus(status: unknown, isStale: IsStale): Verdict {
  const verdict = combined([
    judgeConditions(conditionsOf(status), isStale),
    ...REPORT_LISTS.map((list) => judgeReports(recordsIn(at(status, list)).map(conditionsOf), isStale)),
  ]);
  return verdict.state === "assumed" ? judgeFields(status) : verdict;
}

/** The ways in which kinds report trouble without a condition. */
function judgeFields(status: unknown): Verdict {
  const flag = ["ready", "readyToUse"].find((field) => at(status, field) === false);
  if (flag) return notReady(`its status.${flag} is false`);
  const phase = ["phase", "state"].find((field) => TROUBLED_PHASE.test(textOf(at(status, field))));
  return phase ? notReady(`its ${phase} is ${at(status, phase)}`) : ASSUMED;
}
