import { createHash } from "node:crypto";

const STYLE = `
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #fff; --text: #1b2027; --muted: #59636f; --line: #dfe3e8;
  --green: #14753a; --amber: #8f5d00; --blue: #0b62c9; --violet: #7a42cc; --red: #c2242e; --pale: #e9b949;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1318; --card: #181d24; --text: #e5e9ee; --muted: #9aa5b1; --line: #2c343e;
    --green: #4cc776; --amber: #e3b04b; --blue: #6cb2ff; --violet: #bd9bff; --red: #ff8580; --pale: #97742b;
  }
}
* { box-sizing: border-box; }
body { max-width: 76rem; margin: 0 auto; padding: 1.5rem; background: var(--page); color: var(--text);
  font: 14px/1.45 system-ui, sans-serif; }
header { display: flex; flex-wrap: wrap; gap: 0 1rem; align-items: baseline; }
h1 { margin: 0; font-size: 1.4rem; letter-spacing: -.02em; }
h2 { margin: 1.4rem 0 .5rem; font-size: 1rem; }
#role { margin-left: auto; }
#problem { margin: 1rem 0 0; padding: .6rem .9rem; border: 1px solid; border-radius: 8px; color: var(--red); }
#problem:empty { display: none; }
section { overflow-x: auto; border: 1px solid var(--line); border-radius: 8px; background: var(--card); }
table { width: 100%; min-width: 48rem; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .55rem .9rem; text-align: left; vertical-align: baseline; }
thead th { color: var(--muted); font-size: .8rem; font-weight: 500; white-space: nowrap; }
tbody { border-top: 1px solid var(--line); }
tbody th { font-weight: 600; white-space: nowrap; }
#axis { width: 26%; min-width: 13rem; }
#summary, #role, .instance, .message, .missing, .scope, time { color: var(--muted); font-weight: 400; }
.message, .scope { overflow-wrap: anywhere; }
.reason:not(:empty) { margin-right: .3rem; }
.number { text-align: right; white-space: nowrap; }
[data-state] { --color: var(--muted); }
[data-state=running] { --color: var(--green); }
[data-state=waiting], [data-state=running][data-troubled] { --color: var(--amber); --fill: var(--pale); }
[data-state=starting], [data-state=stopping], [data-state=standby] { --color: var(--blue); }
[data-state=finalizing] { --color: var(--violet); }
[data-state=failed] { --color: var(--red); }
.state { color: var(--color); font-weight: 600; white-space: nowrap; }
.state::before { content: ""; display: inline-block; width: .55rem; height: .55rem; margin-right: .45rem;
  border-radius: 50%; background: var(--fill, var(--color)); }
.timeline { display: flex; gap: 1px; width: 100%; height: .75rem; padding: 0; overflow: hidden; border: 0;
  border-radius: 3px; background: none; cursor: pointer; }
.timeline span { flex-basis: 0; height: 100%; }
.timeline [data-state] { min-width: 3px; background: var(--fill, var(--color)); }
ol { margin: 0; padding: 0; list-style: none; font-size: .8rem; }
li { display: grid; grid-template-columns: 11rem 6.5rem 9rem 1fr; gap: .5rem; }
`;

// Whatever comes from the cluster reaches the page through textContent or an attribute, never as markup.
const SCRIPT = `
const byId = (id) => document.getElementById(id);

// Nodes are updated in place, so that a selection, the focus and a tooltip survive a poll.
function fill(node, texts) {
  for (const [selector, text = ""] of Object.entries(texts)) {
    const target = node.querySelector(selector);
    if (target.textContent !== String(text)) target.textContent = text;
  }
}

function showEach(parent, template, items, keyOf, show) {
  const unused = new Map([...parent.children].filter((node) => node.key).map((node) => [node.key, node]));
  const nodes = items.map((item, index) => {
    const key = JSON.stringify([keyOf(item, index)]);
    const node = unused.get(key) ?? byId(template).content.firstElementChild.cloneNode(true);
    unused.delete(key);
    show(node, item, index);
    return Object.assign(node, { key });
  });
  for (const node of unused.values()) node.remove();
  const offset = [...parent.children].filter((node) => !node.key).length;
  nodes.forEach((node, index) => {
    const present = parent.children[offset + index] ?? null;
    if (present !== node) parent.insertBefore(node, present);
  });
}

function age(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (minutes === 0) return seconds + "s";
  if (hours === 0) return minutes + "m" + (seconds % 60) + "s";
  return hours < 24 ? hours + "h" + (minutes % 60) + "m" : Math.floor(hours / 24) + "d" + (hours % 24) + "h";
}

function paint(node, { state, reason }) {
  node.dataset.state = state;
  node.toggleAttribute("data-troubled", Boolean(reason));
}

const historyOf = (row) => (row.history?.length ? row.history : [row]);
const position = (_, index) => index;
const joined = (separator, ...parts) => parts.filter(Boolean).join(separator);

function showController(node, row, start, now) {
  fill(node, {
    ".name": row.name,
    ".instance": joined(" ", row.instance, row.cluster && "in " + row.cluster),
    ".state": row.state,
    ".reason": row.reason,
    ".message": row.message,
    ".missing": row.missing?.length ? "missing: " + row.missing.join(", ") : "",
    ".age": age(now - Date.parse(row.since)),
    ".starts": row.starts,
  });
  paint(node.querySelector(".state"), row);

  const history = historyOf(row);
  const times = [...history.map(({ since }) => Date.parse(since)), now];
  const timeline = node.querySelector(".timeline");
  timeline.firstElementChild.style.flexGrow = times[0] - start;
  showEach(timeline, "segment", history, position, (segment, entry, index) => {
    paint(segment, entry);
    segment.style.flexGrow = Math.max(1, times[index + 1] - times[index]);
    segment.title = joined(": ", entry.state, entry.reason, entry.message);
  });
  const list = node.querySelector("ol");
  showEach(list, "change", history, position, (item, entry) => {
    const time = new Date(entry.since).toLocaleString();
    fill(item, { time, ".state": entry.state, ".reason": entry.reason, ".message": entry.message });
    paint(item.querySelector(".state"), entry);
  });
  timeline.onclick = () => timeline.setAttribute("aria-expanded", !list.closest("tr").toggleAttribute("hidden"));
}

function scopeOf({ cluster, namespace, labelSelector, fieldSelector }) {
  const where = [cluster && "cluster " + cluster, namespace && "namespace " + namespace];
  return joined(", ", ...where, labelSelector, fieldSelector) || "all";
}

function show({ leader, controllers, informers }, now) {
  const start = Math.min(now, ...controllers.map((row) => Date.parse(historyOf(row)[0].since)));
  const counts = new Map();
  for (const { state } of controllers) counts.set(state, (counts.get(state) ?? 0) + 1);
  const summary = [...counts].sort().map(([state, count]) => count + " " + state).join(", ") || "no controllers";
  fill(document, {
    "#summary": summary,
    "#role": leader ? "leader" : "not the leader",
    "#axis": "Last " + age(now - start),
    title: "oncrd: " + summary,
  });
  showEach(byId("controllers"), "controller", controllers, (row) => [row.name, row.instance, row.cluster],
    (node, row) => showController(node, row, start, now));
  showEach(byId("informers"), "informer", informers, position, (node, informer) => fill(node, {
    ".name": informer.resource,
    ".version": informer.version,
    ".scope": scopeOf(informer),
    ".objects": informer.objects,
    ".users": informer.users.join(", "),
  }));
}

async function poll() {
  try {
    const response = await fetch("statusz?history", { cache: "no-store", signal: AbortSignal.timeout(5000) });
    if (!response.ok) throw new Error("it answered " + response.status);
    // Ages go by the server's clock when ours disagrees with it.
    const serverNow = Date.parse(response.headers.get("date"));
    show(await response.json(), Math.abs(serverNow - Date.now()) > 2000 ? serverNow : Date.now());
    fill(document, { "#problem": "" });
  } catch (error) {
    fill(document, {
      "#problem": "Cannot reach oncrd (" + error.message + "). This is its last known status. Trying again.",
      title: "oncrd: unreachable",
    });
  }
  setTimeout(poll, 1000);
}

poll();
`;

/** The page at `/`: self-contained and read-only. It polls `statusz` beside it, so it works behind a proxy. */
export const STATUS_PAGE = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>oncrd</title>
<link rel="icon" href="data:,">
<style>${STYLE}</style>
<header><h1>oncrd</h1><span id="summary"></span><span id="role"></span></header>
<noscript><p>This page needs JavaScript. The same facts are at <a href="statusz">statusz</a>.</p></noscript>
<p id="problem" role="alert"></p>
<main>
  <h2>Controllers</h2>
  <section><table id="controllers"><thead><tr>
    <th>Controller<th>State<th>Reason<th class="number">Age<th class="number">Starts<th id="axis">
  </table></section>
  <h2>Shared informers</h2>
  <section><table id="informers"><thead><tr>
    <th>Resource<th>Version<th>Scope<th class="number">Objects<th>Used by
  </table></section>
</main>
<template id="controller"><tbody>
  <tr>
    <th scope="row"><div class="name"></div><div class="instance"></div>
    <td><span class="state"></span>
    <td><span class="reason"></span> <span class="message"></span><div class="missing"></div>
    <td class="number age"><td class="number starts">
    <td><button class="timeline" aria-label="Recent states" aria-expanded="false"><span></span></button>
  <tr hidden><td colspan="6"><ol></ol>
</tbody></template>
<template id="segment"><span></span></template>
<template id="change">
  <li><time></time><span class="state"></span><span class="reason"></span><span class="message"></span></li>
</template>
<template id="informer"><tbody><tr>
  <th scope="row" class="name"><td class="version"><td class="scope"><td class="number objects"><td class="users">
</tbody></template>
<script type="module">${SCRIPT}</script>
</html>
`;

const hashOf = (source: string): string => `'sha256-${createHash("sha256").update(source).digest("base64")}'`;

/** The page's Content-Security-Policy: its own script and style, and requests to its own server. */
export const STATUS_PAGE_POLICY = [
  "default-src 'none'",
  `script-src ${hashOf(SCRIPT)}`,
  `style-src ${hashOf(STYLE)}`,
  "connect-src 'self'",
  "img-src data:",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join("; ");
