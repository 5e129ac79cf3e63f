import { MEMORY_BOUND, mib } from "./bounds.js";

const [WIDTH, PANEL_HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [760, 190, 64, 24, 34, 40];
const MIB = 1024 * 1024;

/** An SVG of live memory by round, with one panel for each scenario. */
export function plot(results) {
  const height = results.length * PANEL_HEIGHT;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" width="${WIDTH}" font-family="sans-serif" font-size="12" fill="#333">`,
    "<title>Live memory by round in each scenario of the soak test</title>",
    `<rect width="${WIDTH}" height="${height}" fill="#fff"/>`,
    ...results.map(
      (result, index) => `<g transform="translate(0 ${index * PANEL_HEIGHT})">\n${panel(result)}\n</g>`,
    ),
    "</svg>\n",
  ].join("\n");
}

function panel({ title, memory, size: { baseline } }) {
  const bound = memory[baseline - 1] + MEMORY_BOUND;
  const [least, most] = [Math.min(...memory) / MIB, Math.max(bound, ...memory) / MIB];
  const step = Math.ceil((most - least) / 5);
  const [low, high] = [Math.floor(least / step) * step, Math.ceil((most + step / 2) / step) * step];
  const x = (round) => (LEFT + ((WIDTH - LEFT - RIGHT) * round) / memory.length).toFixed(1);
  const y = (bytes) =>
    (TOP + ((PANEL_HEIGHT - TOP - BOTTOM) * (high - bytes / MIB)) / (high - low)).toFixed(1);
  const across = (from, bytes, style) => `<path d="M${x(from)} ${y(bytes)}H${x(memory.length)}" ${style}/>`;
  const levels = Array.from({ length: (high - low) / step + 1 }, (_, index) => low + index * step);
  const rounds = Array.from({ length: 11 }, (_, index) => (index * memory.length) / 10);
  const points = memory.map((bytes, index) => `${x(index + 1)},${y(bytes)}`);
  return [
    `<text x="${LEFT}" y="22" font-size="13" font-weight="bold">${title}</text>`,
    ...levels.flatMap((level) => [
      across(0, level * MIB, 'stroke="#e4e4e4"'),
      `<text x="${LEFT - 8}" y="${y(level * MIB)}" dy="4" text-anchor="end">${level} MiB</text>`,
    ]),
    ...rounds.map(
      (round) =>
        `<text x="${x(round)}" y="${y(low * MIB)}" dy="18" text-anchor="middle">${round || "round"}</text>`,
    ),
    across(baseline, bound, 'stroke="#b3261e" stroke-dasharray="5 4"'),
    `<text x="${x(memory.length)}" y="${y(bound)}" dy="-5" text-anchor="end" fill="#b3261e">bound: round ${baseline} + ${Number(mib(MEMORY_BOUND))} MiB</text>`,
    `<polyline points="${points.join(" ")}" fill="none" stroke="#1a5fb4" stroke-width="1.5"/>`,
  ].join("\n");
}
