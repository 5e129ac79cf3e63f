import { subscribe } from "../async/signals.js";
import type { Cluster } from "../cluster/cluster.js";
import type { State } from "../definitions/report.js";
import { Recorder } from "../run/hooks/events.js";
import type { Board } from "../supervisor/board.js";
import type { Logger } from "../telemetry/logger.js";

const EVENT_REASONS: Partial<Record<State, string>> = {
  running: "ControllerStarted",
  finalizing: "ControllerFinalizing",
  stopping: "ControllerStopped",
  failed: "ControllerFailed",
};

/** Records each start, stop and failure on the pod that POD_NAME and POD_UID name. Nothing waits for it. */
export function recordPodEvents(
  board: Board,
  host: Cluster,
  namespace: string,
  log: Logger,
  signal: AbortSignal,
): void {
  const { POD_NAME: name, POD_UID: uid } = process.env;
  if (!name) return;
  const pod = { apiVersion: "v1", kind: "Pod", metadata: { namespace, name, uid } };
  const recorder = new Recorder(host.client({ fieldManager: "oncrd", signal }), "oncrd", log, signal);
  subscribe(board.entered$, signal, ({ status }) => {
    const reason = EVENT_REASONS[status.state];
    if (!reason) return;
    const who = [
      status.name,
      status.instance && `for ${status.instance}`,
      status.cluster && `in ${status.cluster}`,
    ]
      .filter(Boolean)
      .join(" ");
    // The row's message may quote an error, and far more people can read Events than the log.
    const message = `${who} is ${status.state}${status.reason ? ` (${status.reason})` : ""}`;
    const type = status.state === "failed" ? "Warning" : "Normal";
    // Neither another controller nor its own failures may use up the budget for a start or a stop.
    recorder.record(pod, { type, reason, message }, `${reason} ${who}`);
  });
}
