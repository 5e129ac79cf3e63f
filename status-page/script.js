// Whatever comes from the cluster reaches the page through textContent or an attribute, never as markup.

/** @import { Report } from "../src/definitions/report.js" */
/** @import { ControllerStatus, InformerStatus, Status } from "../src/supervisor/status.js" */
/** @typedef {Report & { since: string }} Change */
/** @typedef {ControllerStatus & { history?: Change[] }} Row */

/** @type {(parent: ParentNode, selector: string) => HTMLElement} */
function find(parent, selector) {
  const node = parent.querySelector(selector);
  if (node instanceof HTMLElement) return node;
  throw new Error(`the page has no ${selector}`);
}

/** @param {string} id */
function copyOfTemplate(id) {
  const template = document.getElementById(id);
  if (template instanceof HTMLTemplateElement) return find(document.importNode(template.content, true), "*");
  throw new Error(`the page has no template ${id}`);
}

/**
 * Nodes are updated in place, so that a selection, the focus and a tooltip survive a poll.
 * @param {ParentNode} node
 * @param {Record<string, string | number | undefined>} texts by selector
 */
function fill(node, texts) {
  for (const [selector, text = ""] of Object.entries(texts)) {
    const target = find(node, selector);
    if (target.textContent !== String(text)) target.textContent = String(text);
  }
}

/**
 * Keeps one copy of a template for each item, after the parent's own children.
 * @template Item
 * @param {HTMLElement} parent
 * @param {string} template
 * @param {readonly Item[]} items
 * @param {(item: Item, index: number) => unknown} keyOf
 * @param {(node: HTMLElement, item: Item, index: number) => void} show
 */
function showEach(parent, template, items, keyOf, show) {
  const copies = [...parent.children]
    .filter((node) => node instanceof HTMLElement)
    .filter((node) => node.dataset.key);
  const offset = parent.children.length - copies.length;
  const unused = new Map(copies.map((node) => [node.dataset.key, node]));
  const nodes = items.map((item, index) => {
    const key = JSON.stringify([keyOf(item, index)]);
    const node = unused.get(key) ?? copyOfTemplate(template);
    unused.delete(key);
    node.dataset.key = key;
    show(node, item, index);
    return node;
  });
  for (const node of unused.values()) node.remove();
  nodes.forEach((node, index) => {
    const present = parent.children[offset + index] ?? null;
    if (present !== node) parent.insertBefore(node, present);
  });
}

/** @param {number} milliseconds */
function age(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (minutes === 0) return `${seconds}s`;
  if (hours === 0) return `${minutes}m${seconds % 60}s`;
  return hours < 24 ? `${hours}h${minutes % 60}m` : `${Math.floor(hours / 24)}d${hours % 24}h`;
}

/** @type {(node: HTMLElement, report: Report) => void} */
function paint(node, { state, reason }) {
  node.dataset.state = state;
  node.toggleAttribute("data-troubled", Boolean(reason));
}

/** @type {(row: Row) => Change[]} */
const historyOf = (row) => (row.history?.length ? row.history : [row]);
/** @type {(row: Row) => number} */
const firstTimeOf = (row) => Date.parse((row.history?.[0] ?? row).since);
/** @type {(item: unknown, index: number) => number} */
const position = (_, index) => index;
/** @type {(separator: string, ...parts: (string | undefined)[]) => string} */
const joined = (separator, ...parts) => parts.filter(Boolean).join(separator);

/** @type {(node: HTMLElement, row: Row, start: number, now: number) => void} */
function showController(node, row, start, now) {
  fill(node, {
    ".name": row.name,
    ".instance": joined(" ", row.instance, row.cluster && `in ${row.cluster}`),
    ".state": row.state,
    ".reason": row.reason,
    ".message": row.message,
    ".missing": row.missing?.length ? `missing: ${row.missing.join(", ")}` : "",
    ".age": age(now - Date.parse(row.since)),
    ".starts": row.starts,
  });
  paint(find(node, ".state"), row);

  const history = historyOf(row);
  const times = history.map(({ since }) => Date.parse(since));
  const timeline = find(node, ".timeline");
  find(timeline, "span").style.flexGrow = String(firstTimeOf(row) - start);
  showEach(timeline, "segment", history, position, (segment, entry, index) => {
    paint(segment, entry);
    segment.style.flexGrow = String(Math.max(1, (times[index + 1] ?? now) - Date.parse(entry.since)));
    segment.title = joined(": ", entry.state, entry.reason, entry.message);
  });
  showEach(find(node, "ol"), "change", history, position, (item, entry) => {
    const time = new Date(entry.since).toLocaleString();
    fill(item, { time, ".state": entry.state, ".reason": entry.reason, ".message": entry.message });
    paint(find(item, ".state"), entry);
  });
  timeline.onclick = () =>
    timeline.setAttribute("aria-expanded", String(!find(node, "tr + tr").toggleAttribute("hidden")));
}

/** @param {InformerStatus} informer */
function scopeOf({ cluster, namespace, labelSelector, fieldSelector }) {
  const where = [cluster && `cluster ${cluster}`, namespace && `namespace ${namespace}`];
  return joined(", ", ...where, labelSelector, fieldSelector) || "all";
}

/** @type {(status: Status, now: number) => void} */
function show({ leader, controllers, informers }, now) {
  const start = Math.min(now, ...controllers.map(firstTimeOf));
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const { state } of controllers) counts.set(state, (counts.get(state) ?? 0) + 1);
  const summary =
    [...counts]
      .sort()
      .map(([state, count]) => `${count} ${state}`)
      .join(", ") || "no controllers";
  fill(document, {
    "#summary": summary,
    "#role": leader ? "leader" : "not the leader",
    "#axis": `Last ${age(now - start)}`,
    title: `oncrd: ${summary}`,
  });
  showEach(
    find(document, "#controllers"),
    "controller",
    controllers,
    (row) => [row.name, row.instance, row.cluster],
    (node, row) => showController(node, row, start, now),
  );
  showEach(find(document, "#informers"), "informer", informers, position, (node, informer) =>
    fill(node, {
      ".name": informer.resource,
      ".version": informer.version,
      ".scope": scopeOf(informer),
      ".objects": informer.objects,
      ".users": informer.users.join(", "),
    }),
  );
}

async function poll() {
  try {
    const response = await fetch("statusz?history", { cache: "no-store", signal: AbortSignal.timeout(5000) });
    if (!response.ok) throw new Error(`it answered ${response.status}`);
    // Ages go by the server's clock when ours disagrees with it.
    const serverNow = Date.parse(response.headers.get("date") ?? "");
    show(await response.json(), Math.abs(serverNow - Date.now()) > 2000 ? serverNow : Date.now());
    fill(document, { "#problem": "" });
  } catch (error) {
    const cause = error instanceof Error ? error.message : error;
    fill(document, {
      "#problem": `Cannot reach oncrd (${cause}). This is its last known status. Trying again.`,
      title: "oncrd: unreachable",
    });
  }
  setTimeout(poll, 1000);
}

poll();
