import type { State } from "../../definitions/report.js";
import type { ControllerStatus, Status } from "../../supervisor/status.js";
import { escapeControls } from "../../telemetry/logger.js";

const HEADINGS = ["CONTROLLER", "STATE", "REASON", "AGE", "STARTS", "MESSAGE"];
const STATE_COLUMN = HEADINGS.indexOf("STATE");

/** ANSI foreground colours. */
const COLORS: Record<State, number> = {
  waiting: 33,
  starting: 36,
  standby: 34,
  running: 32,
  finalizing: 35,
  stopping: 36,
  failed: 31,
  disabled: 90,
};

/** The table of `oncrd status`. */
export function formatStatus(status: Status, { now, colors }: { now: number; colors: boolean }): string {
  const rows = [HEADINGS, ...status.controllers.map((row) => cellsOf(row, now).map(escapeControls))];
  const widths = HEADINGS.map((_, column) => Math.max(...rows.map((cells) => cells[column]?.length ?? 0)));
  const lines = rows.map((cells) => {
    const padded = cells.map((cell, column) => {
      const color = colors && column === STATE_COLUMN && Object.hasOwn(COLORS, cell) && COLORS[cell as State];
      return (
        (color ? `\x1b[${color}m${cell}\x1b[39m` : cell) + " ".repeat((widths[column] ?? 0) - cell.length)
      );
    });
    return padded.join("   ").trimEnd();
  });
  return [...lines, ...(status.leader ? [] : ["", "This replica is not the leader."])].join("\n");
}

function cellsOf(row: ControllerStatus, now: number): string[] {
  const name = `${row.name}${row.instance ? `/${row.instance}` : ""}${row.cluster ? `@${row.cluster}` : ""}`;
  const missing = row.missing?.length ? `missing: ${row.missing.join(", ")}` : undefined;
  const message = [row.message, missing].filter(Boolean).join("; ");
  return [
    name,
    row.state,
    row.reason || "-",
    formatAge(now - Date.parse(row.since)),
    `${row.starts}`,
    message,
  ];
}

/** The two largest units, as in `5m12s` and `3d4h`. */
function formatAge(milliseconds: number): string {
  // The other machine's clock may be ahead of ours.
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (minutes === 0) return `${seconds}s`;
  if (hours === 0) return `${minutes}m${seconds % 60}s`;
  return hours < 24 ? `${hours}h${minutes % 60}m` : `${Math.floor(hours / 24)}d${hours % 24}h`;
}
