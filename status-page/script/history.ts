import { joined } from "../../src/cli/wording/text.js";
import { formatDuration } from "../../src/cli/wording/time.js";
import type { Report } from "../../src/definitions/report.js";
import type { PastState } from "../../src/supervisor/status.js";
import { fill, find, legible, position, showEach } from "./dom.js";
import { type Row, toneOf } from "./triage.js";

/** A start that keeps failing would list its whole error twenty times. */
const LONGEST_REPEATED = 120;

/** The stretch of time that all timelines share. */
export interface Axis {
  readonly start: number;
  readonly now: number;
}

export function axisOf(rows: readonly Row[], now: number): Axis {
  return { start: rows.reduce((start, row) => Math.min(start, firstTimeOf(row)), now), now };
}

function firstTimeOf(row: Row): number {
  return Date.parse((row.history[0] ?? row).since);
}

export function paint(node: HTMLElement, report: Report): void {
  node.dataset.state = report.state;
  node.dataset.tone = toneOf(report);
}

export function showTimeline(timeline: HTMLElement, row: Row, { start, now }: Axis): void {
  find(timeline, "span").style.flexGrow = String(firstTimeOf(row) - start);
  showEach(timeline, "mark", row.history, position, (mark, entry, index) => {
    const next = row.history[index + 1];
    const lastedMs = (next ? Date.parse(next.since) : now) - Date.parse(entry.since);
    const when = next
      ? `for ${formatDuration(lastedMs)}`
      : `since ${new Date(entry.since).toLocaleTimeString()}`;
    paint(mark, entry);
    mark.style.flexGrow = String(Math.max(1, lastedMs));
    mark.title = legible(joined(" ", entry.state, entry.reason && `(${entry.reason})`, when));
    mark.setAttribute("aria-label", mark.title);
  });
  showTroubles(find(timeline, ".troubles"), row, { start, now });
}

/** They lie over the states, as a controller can be running while its objects fail. */
function showTroubles(layer: HTMLElement, row: Row, { start, now }: Axis): void {
  const percentOf = (ms: number): string => `${(100 * Math.max(0, ms)) / Math.max(1, now - start)}%`;
  const troubles = (row.troubles ?? []).filter(({ until }) => !until || Date.parse(until) > start);
  showEach(layer, "mark", troubles, position, (mark, { since, until }) => {
    const [from, to] = [Date.parse(since), until ? Date.parse(until) : now];
    const when = until ? `for ${formatDuration(to - from)}` : `since ${new Date(since).toLocaleTimeString()}`;
    mark.dataset.tone = "danger";
    mark.style.right = percentOf(now - to);
    mark.style.width = percentOf(to - from);
    mark.title = `in trouble ${when}`;
    mark.setAttribute("aria-label", mark.title);
  });
}

export function showChanges(list: HTMLElement, history: readonly PastState[]): void {
  const changes = history.toReversed();
  showEach(
    list,
    "change",
    changes,
    ({ since, state, reason }) => [since, state, reason],
    (item, entry, index) => {
      const time = new Date(entry.since).toLocaleString();
      const isRepeat = changes.findIndex(({ message }) => message === entry.message) < index;
      const message =
        isRepeat && (entry.message?.length ?? 0) > LONGEST_REPEATED ? "as above" : entry.message;
      fill(item, { time, ".state": entry.state, ".reason": entry.reason, ".message": message });
      paint(find(item, ".state"), entry);
    },
  );
}
