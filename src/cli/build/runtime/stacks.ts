import { readFileSync } from "node:fs";
import { SourceMap } from "node:module";
import { unlessThrows } from "../../../input/unless-throws.js";

/**
 * Has stack traces name the project's files in place of the bundle. Node does so only with
 * `--enable-source-maps`, which also keeps a second copy of the bundle in memory from the start.
 */
export function nameSourcesInStacks(bundleUrl: string): void {
  const format = Error.prepareStackTrace;
  if (process.sourceMapsEnabled || !format) return;
  const readMap = () => new SourceMap(JSON.parse(readFileSync(new URL(`${bundleUrl}.map`), "utf8")));
  let map: SourceMap | null | undefined;

  const original = (place: string, line: string, column: string): string => {
    // The bundle needs no other file, so the map may be missing.
    if (map === undefined) map = unlessThrows(readMap) ?? null;
    const found = map?.findEntry(Number(line) - 1, Number(column) - 1);
    if (!found || !("originalSource" in found) || !found.originalSource) return `${bundleUrl}${place}`;
    const file = found.originalSource.replace(/^\.\.\//, "");
    return `${file}:${found.originalLine + 1}:${found.originalColumn + 1}`;
  };

  Error.prepareStackTrace = (error, frames) => {
    const [head, ...tails] = String(format(error, frames)).split(bundleUrl);
    const named = tails.map((tail) =>
      /^:\d+:\d+/.test(tail) ? tail.replace(/^:(\d+):(\d+)/, original) : bundleUrl + tail,
    );
    return head + named.join("");
  };
}
