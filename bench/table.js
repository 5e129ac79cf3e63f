const CONTENDERS = ["oncrd", "client-node", "floor"];

function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

const digits = (value) =>
  value.toLocaleString("en", { maximumFractionDigits: Math.abs(value) < 100 ? 1 : 0 });

/** A target compares the median of oncrd with another: a contender's, or its own in another measure. */
const times = (limit, other, label = other) => ({
  limit,
  other,
  label,
  unit: "×",
  compare: (own, base) => own / base,
});
const above = (limit, unit, other, label = other) => ({
  limit,
  other,
  label,
  unit,
  compare: (own, base) => own - base,
});
const atMost = (limit, unit) => ({ limit, unit, compare: (own) => own });

// biome-ignore format: one row on each line
const rowsOf = ({ few, many, controllers, crds, owners }) => [
  ["start", "CRD's POST to `running`, ms", times(1.25, "floor")],
  ["stop", "CRD's DELETED event to `onStop`, ms", above(5, "ms", "floor")],
  ["handover", "leader's SIGTERM to the standby's first reconcile, ms", atMost(100, "ms")],
  ["quiet p99", "event to reconcile, p99, ms"],
  ["busy p99", `the same while a neighbour starts on ${digits(many)} objects, ms`, above(50, "ms", "quiet p99", "quiet")],
  ["idle RSS", "idle RSS, MiB", times(1.4, "floor")],
  ["many RSS", `${digits(many)} objects: peak RSS, MiB`, times(0.45, "client-node")],
  ["many CPU", `${digits(many)} objects: process CPU, ms`, times(0.9, "client-node")],
  ["writes CPU", `${digits(few)} status writes: process CPU, ms`, times(0.1, "client-node")],
  ["event CPU", "CPU for one event and its reconcile, µs", times(1.5, "floor")],
  ["CRDs arrive", `${crds} large CRDs arrive: more RSS, MiB`, atMost(5, "MiB")],
  ["CRDs present", `${crds} large CRDs at start: more RSS, MiB`, atMost(5, "MiB")],
  ["few time", `${digits(few)} objects: time, ms`],
  ["many time", `${digits(many)} objects: time, ms`, times(10, "few time", digits(few))],
  ["few RSS", `${digits(few)} objects: peak RSS, MiB`],
  ["many RSS", `${digits(many)} objects: peak RSS, MiB`, times(10, "few RSS", digits(few))],
  ["few controllers time", `${controllers / 10} controllers: time until all run, ms`],
  ["many controllers time", `${controllers} controllers: time until all run, ms`, times(10, "few controllers time", controllers / 10)],
  ["few controllers RSS", `${controllers / 10} controllers: RSS, MiB`],
  ["many controllers RSS", `${controllers} controllers: RSS, MiB`, times(10, "few controllers RSS", controllers / 10)],
  ["creation writes", `${digits(owners)} owners get three children each, once: writes to children`, atMost(3 * owners, "writes")],
  ["creation dry runs", "the same: dry runs"],
  ["creation reads", "the same: reads of single objects"],
  ["creation owner writes", "the same: writes to the owners' status"],
  ["restart requests", `${digits(owners)} settled owners, a restart: writes, dry runs and single reads`, atMost(0, "requests")],
  ["resync requests", "the same, with two resyncs after it", atMost(0, "requests")],
  ["change writes", "one changed field: writes to children", atMost(1, "write")],
  ["change others", "the same: dry runs and single reads", atMost(0, "requests")],
];

/** `samples` has a list of values under each `measure/contender`. */
export function table(samples, size) {
  const lines = [["measure", ...CONTENDERS, "result", "target"], Array(6).fill("---")];
  for (const [measure, title, target] of rowsOf(size)) {
    if (!samples.has(`${measure}/oncrd`)) continue;
    const cells = CONTENDERS.map((contender) => {
      const values = samples.get(`${measure}/${contender}`);
      return values
        ? `${digits(median(values))} (${digits(Math.min(...values))} to ${digits(Math.max(...values))})`
        : "";
    });
    lines.push([title, ...cells, ...(target ? verdict(samples, measure, target) : ["", ""])]);
  }
  return lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

function verdict(samples, measure, { limit, other, label, unit, compare }) {
  const base = other && median(samples.get(`${measure}/${other}`) ?? samples.get(`${other}/oncrd`));
  const value = compare(median(samples.get(`${measure}/oncrd`)), base);
  const result =
    unit === "×"
      ? `${value.toFixed(2)} × ${label}`
      : `${digits(value)} ${unit}${label ? ` over ${label}` : ""}`;
  return [result, `${limit} ${unit}: ${value <= limit ? "met" : "**missed**"}`];
}
