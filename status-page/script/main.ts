import type { StatusWithHistory } from "../../src/supervisor/status.js";
import { followClicks, type OpenRow, showControllers } from "./controllers.js";
import { find, isSelected } from "./dom.js";
import { followHeaderHeight, readFilter, showHeader, showReachable, showUnreachable } from "./header.js";
import { showInformers } from "./informers.js";
import { followLookups, showLookup } from "./lookup.js";
import { showReplicas } from "./replicas.js";
import { createExplain, type Reading, readStatus } from "./requests.js";
import { byTrouble } from "./triage.js";
import { showTroubled } from "./troubled.js";

const POLL_MS = 1000;

function showStatus({ document: status, now }: Reading<StatusWithHistory>): OpenRow[] {
  const [rows, filter] = [byTrouble(status), readFilter()];
  showHeader(status, rows, filter);
  showReplicas(status.replicas ?? []);
  showInformers(status.informers);
  find(document, "#paused").hidden = !isSelected(find(document, "main"));
  return showControllers(rows, filter, now);
}

async function start(): Promise<never> {
  const explain = createExplain();
  let latest: Reading<StatusWithHistory> | undefined;
  const fail = (error: unknown): void => showUnreachable(error, latest?.now);

  /** Shows the latest status at once, and then the objects that have been asked for. */
  async function show(): Promise<void> {
    const open = latest ? showStatus(latest) : [];
    await Promise.all([showLookup(explain), ...open.map((row) => showTroubled(row, explain))]);
  }

  const redraw = (): void => void show().catch(fail);
  function refilter(): void {
    redraw();
    scrollTo(0, 0);
  }
  followHeaderHeight();
  followClicks(redraw);
  followLookups(redraw);
  addEventListener("hashchange", refilter);
  find(document, "#filter").oninput = refilter;

  for (;;) {
    try {
      latest = await readStatus();
      await show();
      showReachable();
    } catch (error) {
      fail(error);
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

start();
