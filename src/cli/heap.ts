import { PerformanceObserver } from "node:perf_hooks";
import { getHeapSpaceStatistics, setFlagsFromString } from "node:v8";

/** V8 would let a semi-space grow to 16 MiB or more. Below this size, collecting starts to cost CPU. */
const SEMI_SPACE_BYTES = 4 * 1024 * 1024;
/** That of Node 26. A later one may lack the flag, and would complain of it. */
const NEWEST_KNOWN_V8 = 14;

/**
 * Keeps the young generation from growing at all while the program loads, and past a limit after that.
 * `--max-semi-space-size` is read before any code runs, but the factor by which it grows is read each time.
 */
export async function withSmallHeap<T>(load: () => Promise<T>): Promise<T> {
  const given = [...process.execArgv, process.env.NODE_OPTIONS].join(" ");
  if (/semi[-_]space/.test(given) || Number.parseInt(process.versions.v8, 10) > NEWEST_KNOWN_V8)
    return load();
  let factor: number | undefined;
  const growBy = (next: number): void => {
    if (next !== factor) setFlagsFromString(`--semi-space-growth-factor=${next}`);
    factor = next;
  };
  const afterCollection = (): void => {
    const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === "new_space");
    const capacity = (young?.space_used_size ?? 0) + (young?.space_available_size ?? 0);
    growBy(capacity < SEMI_SPACE_BYTES * 0.75 ? 2 : 1);
  };
  growBy(1);
  const loaded = await load();
  new PerformanceObserver(afterCollection).observe({ type: "gc" });
  return loaded;
}
