import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const MIB = 1024 * 1024;
export const MEMORY_BOUND = 2 * MIB;
const COUNTED = ["sockets", "timers", "listeners", "series"];
/** Node's class for an AbortSignal's listener, and rxjs's for subscriptions. */
const LISTENERS = ["Listener", "SafeSubscriber", "OperatorSubscriber"];
/** Errors are summed up for twenty seconds after the last. No other timer that passes takes so long. */
const FURTHER_REST_MS = 20_000;

export const mib = (bytes) => (bytes / MIB).toFixed(2);

/**
 * What the Manager's process holds once it is at rest. While that breaks a bound on `baseline` it rests on, as
 * a timer or a watch's renewal that the baseline happened to miss will pass, and a leak will not.
 */
export async function census(subject, baseline) {
  await subject.call("rest");
  const until = performance.now() + FURTHER_REST_MS;
  let held = await count(subject);
  while (baseline && brokenBounds(baseline, held).length > 0 && performance.now() < until)
    held = await count(subject);
  await subject.call("resume");
  return held;
}

async function count(subject) {
  const folder = mkdtempSync(join(tmpdir(), "oncrd-soak-"));
  try {
    const path = join(folder, "heap.json");
    const counts = await subject.call("census", path);
    const { classes, code } = readHeap(JSON.parse(readFileSync(path, "utf8")));
    const missing = LISTENERS.find((name) => !classes.has(name));
    if (missing) throw new Error(`the heap has no ${missing}, so listeners cannot be counted`);
    const listeners = LISTENERS.reduce((sum, name) => sum + classes.get(name), 0);
    return { ...counts, classes, code, listeners };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** The count of each class, and the bytes of what V8 has compiled. */
function readHeap({ snapshot: { meta }, nodes, strings }) {
  const [typeAt, nameAt, sizeAt] = ["type", "name", "self_size"].map((field) =>
    meta.node_fields.indexOf(field),
  );
  const classes = new Map();
  let code = 0;
  for (let node = 0; node < nodes.length; node += meta.node_fields.length) {
    const type = meta.node_types[typeAt][nodes[node + typeAt]];
    const name = type === "object" ? strings[nodes[node + nameAt]] : `(${type})`;
    classes.set(name, (classes.get(name) ?? 0) + 1);
    if (type === "code") code += nodes[node + sizeAt];
  }
  return { classes, code };
}

export function brokenBounds(first, last) {
  const grown = last.memory - first.memory;
  return [
    ...(grown < MEMORY_BOUND ? [] : [`memory grew by ${mib(grown)} MiB`]),
    ...COUNTED.filter((what) => last[what] > first[what]).map(
      (what) => `${what} grew by ${last[what] - first[what]}`,
    ),
  ];
}

export function figures(first, last, { baseline, rounds }) {
  const row = (label, ...cells) =>
    `  ${label.padEnd(10)}${cells.map((cell) => `${cell}`.padStart(11)).join("")}`;
  const rowOf = (round, held) =>
    row(`round ${round}`, mib(held.memory), mib(held.code), ...COUNTED.map((what) => held[what]));
  return [row("", "MiB", "of it code", ...COUNTED), rowOf(baseline, first), rowOf(rounds, last)].join("\n");
}

/** Where to start looking for a leak. */
export function describeGrowth(first, last) {
  return [...last.classes]
    .map(([name, count]) => [name, count - (first.classes.get(name) ?? 0)])
    .filter(([, more]) => more > 0)
    .sort((a, b) => b[1] - a[1])
    .slice(0, 15)
    .map(([name, more]) => `  ${`+${more}`.padStart(8)} ${name}`)
    .join("\n");
}
