// The samples, and the Markdown tables of docs/operating/performance.md.
import { ALL, VARIANTS } from "./lineup.js";

/** Those that oncrd is divided by. */
const BASES = ["client-node", "floor"];

export const digits = (value) =>
  value.toLocaleString("en", { maximumFractionDigits: Math.abs(value) < 100 ? 1 : 0 });

export class Results {
  /** By title, in the order of their first samples: the samples of each contender. */
  #rows = new Map();

  /** `title` is the row's text, and ends in its unit. */
  record(title, contender, value) {
    if (!Number.isFinite(value)) throw new Error(`"${title}" of ${contender} is ${value}`);
    const row = this.#rows.get(title) ?? {};
    this.#rows.set(title, { ...row, [contender]: [...(row[contender] ?? []), value] });
  }

  tables() {
    const compared = [];
    const alone = [];
    for (const [title, row] of this.#rows) {
      if (Object.keys(row).join() === "oncrd") alone.push([title, spread(row.oncrd)]);
      else
        compared.push([title, ...ALL.map((each) => spread(row[each])), ...ratios(row)], ...variantsOf(row));
    }
    return [
      markdown(["measure", ...ALL, ...BASES.map((base) => `oncrd ÷ ${base}`)], compared),
      markdown(["measure", "oncrd"], alone),
    ]
      .filter(Boolean)
      .join("\n\n");
  }
}

function variantsOf(row) {
  return VARIANTS.filter((variant) => row[variant]).map((variant) => {
    const [peer, setting] = variant.split(":");
    const cells = ALL.map((each) => (each === peer ? spread(row[variant]) : ""));
    return [
      `↳ ${peer}, ${setting.replace("-", " ")}`,
      ...cells,
      ...ratios({ oncrd: row.oncrd, [peer]: row[variant] }),
    ];
  });
}

/** Round by round, because neighbours in time have shared the machine's state. */
function ratios({ oncrd = [], ...others }) {
  return BASES.map((base) => {
    const samples = others[base]?.slice(0, oncrd.length) ?? [];
    if (samples.some((value) => value <= 0)) return "";
    return spread(
      samples.map((value, round) => oncrd[round] / value),
      (ratio) => ratio.toFixed(2),
    );
  });
}

/** The median, with the least and the most if they differ. */
function spread(values = [], format = digits) {
  if (values.length === 0) return "";
  const sorted = values.toSorted((a, b) => a - b);
  const median = (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
  const [middle, least, most] = [median, sorted[0], sorted.at(-1)].map(format);
  return least === most ? middle : `${middle} (${least} to ${most})`;
}

function markdown(head, rows) {
  if (rows.length === 0) return "";
  const widths = head.map((_, column) => Math.max(...[head, ...rows].map((row) => row[column].length)));
  return [head, widths.map((width) => "-".repeat(width)), ...rows]
    .map((row) => `| ${row.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |`)
    .join("\n");
}
