import { describeMissing, describeTrouble, describeWaiting } from "../../src/cli/wording/rows.js";
import { formatCount, joined } from "../../src/cli/wording/text.js";
import { ageOf, formatAge } from "../../src/cli/wording/time.js";
import { fill, find, isSelected, showEach } from "./dom.js";
import { type Axis, axisOf, paint, showChanges, showTimeline } from "./history.js";
import { type Filter, matches, type Row } from "./triage.js";

export interface OpenRow {
  readonly node: HTMLElement;
  readonly row: Row;
}

/** Returns the rows that are open. One that is filtered out is only hidden, and so stays as it was left. */
export function showControllers(rows: readonly Row[], filter: Filter, now: number): OpenRow[] {
  const axis = axisOf(rows, now);
  const open: OpenRow[] = [];
  let shown = 0;
  showEach(
    find(document, "#controllers"),
    "controller",
    rows,
    ({ name, instance, cluster }) => [name, instance, cluster],
    (node, row) => {
      node.hidden = !matches(row, filter);
      if (node.hidden) return;
      shown++;
      showSummary(find(node, ".summary"), row, axis);
      if (find(node, ".details").hidden) return;
      showChanges(find(node, ".changes"), row.history);
      open.push({ node, row });
    },
  );
  fill(document, {
    "#axis": `Last ${formatAge(now - axis.start)}`,
    "#none": shown > 0 ? "" : rows.length > 0 ? "No controller matches." : "There are no controllers.",
  });
  return open;
}

function showSummary(summary: HTMLElement, row: Row, axis: Axis): void {
  const { objects } = row;
  fill(summary, {
    ".name": row.name,
    ".instance": joined(" ", row.instance, row.cluster && `in ${row.cluster}`),
    ".state": row.gone ? "gone" : row.state,
    ".problems": describeTrouble(row, axis.now),
    ".reason": row.reason,
    ".message": row.message,
    ".missing": describeMissing(row),
    ".total": objects && formatCount(objects.total),
    ".queued": objects?.queued ? `${formatCount(objects.queued)} queued` : "",
    ".waiting": describeWaiting(row),
    ".age": ageOf(row.since, axis.now),
    ".starts": row.starts,
  });
  paint(find(summary, ".state"), row.gone ? { state: "disabled" } : row);
  showTimeline(find(summary, ".timeline"), row, axis);
}

/** A click anywhere on a row opens or closes it, as its button does for the keyboard. */
export function followClicks(onToggle: () => void): void {
  find(document, "#controllers").addEventListener("click", ({ target }) => {
    if (!(target instanceof HTMLElement)) return;
    const summary = target.closest<HTMLElement>(".summary");
    // Dragging over text to copy it ends in a click too.
    if (!summary || (isSelected(summary) && !target.closest("button"))) return;
    const closed = summary.nextElementSibling?.toggleAttribute("hidden");
    find(summary, "button").setAttribute("aria-expanded", String(!closed));
    onToggle();
  });
}
