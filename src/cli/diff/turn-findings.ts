import type { Turn } from "../../run/explain/turn.js";
import { joined } from "../wording/text.js";
import type { Finding } from "./findings.js";

type Ended = Pick<Turn, "step" | "error" | "wait" | "children">;

/** What there is to tell of an object's last turn, other than its writes. */
export function findingsOf(turn: Ended | undefined, isPutOff: boolean): Finding[] {
  if (!turn) return [{ type: "failed", message: "it could not be called, as its shard was not listed" }];
  const { step, error, wait, children = [] } = turn;
  if (error) return [{ type: "failed", message: joined(": ", error.error, ...(error.errorCauses ?? [])) }];
  if (step === "addFinalizer")
    return [{ type: "failed", message: "the finalizer could not be added, as the object keeps changing" }];
  if (isPutOff)
    return [{ type: "failed", message: "what it would delete is not known, as the object keeps changing" }];
  const unknown = children
    .filter(({ state }) => state === "waiting")
    .map(({ resource, message }) => `its ${resource} and any pruning come later: ${message}`);
  if (wait)
    unknown.push(`what it does after its wait (${wait.reason})${wait.message && `: ${wait.message}`}`);
  return unknown.map((message) => ({ type: "unknown", message }));
}
