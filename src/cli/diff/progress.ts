import { onAbort } from "../../async/signals.js";
import { formatCount } from "../wording/text.js";
import type { Survey } from "./survey.js";

/** A terminal's line is written over, and a log gets a new one each time. */
const EVERY_MS = { terminal: 500, log: 10_000 };
const CLEAR_LINE = "\r\u001b[K";

/** Tells on standard error how far a long preview has come, until `signal` fires. */
export function showProgress(surveys: readonly Survey[], signal: AbortSignal): void {
  const { stderr } = process;
  function show(): void {
    const passes = surveys.flatMap((survey) => survey.passes);
    const sum = (field: "done" | "total"): string =>
      formatCount(passes.reduce((all, pass) => all + pass[field], 0));
    const text =
      passes.length > 0 ? `Checked ${sum("done")} of ${sum("total")} objects` : "Reading the cluster";
    stderr.write(stderr.isTTY ? `${CLEAR_LINE}${text}…` : `${text}\n`);
  }
  const timer = setInterval(show, stderr.isTTY ? EVERY_MS.terminal : EVERY_MS.log);
  onAbort(signal, () => {
    clearInterval(timer);
    if (stderr.isTTY) stderr.write(CLEAR_LINE);
  });
}
