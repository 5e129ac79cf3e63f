import { idOf, parseId } from "../../kube/objects.js";
import type { Log } from "../../telemetry/logger.js";
import type { Span } from "../../telemetry/tracing.js";
import type { Cause } from "../keys/causes.js";
import { fieldsOf } from "../keys/changes.js";
import type { RunOptions } from "../options.js";
import type { Turn } from "./turn.js";

/** The span of a turn that has just taken up its `step`, if tracing is on. */
export function startSpan({ tracing, controller, cluster, kinds }: RunOptions, turn: Turn): Span | undefined {
  if (!tracing) return undefined;
  const { namespace, name } = parseId(turn.id);
  return tracing(`${turn.step} ${controller.name}`, {
    "k8s.namespace.name": namespace,
    "oncrd.object.name": name,
    "oncrd.resource": kinds.primary.resource.name,
    "oncrd.controller": controller.name,
    "oncrd.cluster": cluster.name,
    "oncrd.reconcile.id": turn.reconcileId,
    "oncrd.reconcile.causes": turn.causes.map(formatCause),
  });
}

export function logFieldsOf({ id, reconcileId }: Turn, span: Span | undefined): object {
  return { ...parseId(id), reconcileID: reconcileId, trace_id: span?.traceId, span_id: span?.spanId };
}

/** Tells the metrics, the trace and the log of a turn that has ended. */
export function reportTurn({ stats }: RunOptions, turn: Turn, span: Span | undefined, log: Log): void {
  const { step, outcome, durationMs, causes, error } = turn;
  if (!step) return;
  span?.end({ "oncrd.reconcile.outcome": outcome }, error?.error);
  if (log.showsDebug)
    log.debug("reconciled", {
      step,
      outcome,
      durationMs: Math.round(durationMs),
      causes: causes.map(formatCause),
    });
  if (step === "addFinalizer") return;
  if (!error) stats.results[outcome === "requeue" ? "requeue_after" : "success"]++;
  stats.reconcileTime.observe(durationMs);
  stats.workTime.observe(durationMs);
}

/** As in `owned deployments.apps shop/web changed: spec.replicas (own)`. */
function formatCause({ type, resource, object, event, differences, origin }: Cause): string {
  const fields = fieldsOf(differences);
  const words = [type, resource, object && idOf(object), object && event].filter(Boolean).join(" ");
  return `${words}${fields.length > 0 ? `: ${fields.join(", ")}` : ""}${origin ? " (own)" : ""}`;
}
