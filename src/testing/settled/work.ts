import { describeLoopWriter, describeRequest } from "../../cli/wording/causes.js";
import { rowName } from "../../cli/wording/rows.js";
import { isFailed } from "../../definitions/report.js";
import { idOf, type Key } from "../../kube/objects.js";
import type { Inspector } from "../../run/explain/inspector.js";
import type { Row } from "../../supervisor/board.js";

export interface Trouble {
  readonly isLoop: boolean;
  readonly message: string;
}

/** What a row has yet to do within this time, as a sentence. */
export function workOf({ id, status, inspector }: Row, withinMs: number): string | undefined {
  const { state, reason, message } = status;
  const name = rowName(id.name, id);
  // A standby would pass for done while the leader works, or just before its own turn.
  if (
    !isFailed(status) &&
    (["starting", "stopping", "standby"].includes(state) || reason === "ClusterUnknown")
  )
    return `${name} is ${state}${message ? `: ${message}` : ""}`;
  if (!inspector) return undefined;
  const key = inspector.unfinished(withinMs);
  if (key) return `${name} is not done with ${objectName(inspector, key)}: ${inspector.explain(key).message}`;
  return inspector.counts.queued > 0 ? `${name} has objects in its queue` : undefined;
}

export function troublesOf({ id, status, inspector }: Row): Trouble[] {
  const name = rowName(id.name, id);
  if (isFailed(status)) return [{ isLoop: false, message: `${name} has failed: ${status.message}` }];
  return (inspector?.troubled ?? []).flatMap((key) => {
    const { problem, error, errorCauses = [], loop, wait } = (inspector as Inspector).explain(key);
    const subject = `${name}: ${objectName(inspector as Inspector, key)} is ${problem}`;
    const why = loop
      ? [
          `its own write (${describeRequest(loop.write)}) keeps changing ${loop.fields.join(", ") || "an object"}${describeLoopWriter(loop)}`,
        ]
      : [error ?? wait?.reason, ...errorCauses];
    return { isLoop: problem === "looping", message: [subject, ...why].filter(Boolean).join(": ") };
  });
}

function objectName({ resource }: Inspector, key: Key): string {
  return `${resource} ${idOf(key)}`;
}
