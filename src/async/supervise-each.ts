import { isDeepStrictEqual } from "node:util";
import type { Observable } from "rxjs";
import { aborted, childOf } from "./signals.js";

interface Child<V> {
  readonly value: V;
  readonly stop: AbortController;
  /** Unset once it has ended. */
  running: Promise<void> | undefined;
}

/**
 * Keeps one child running for each entry of a changing map, until `signal` fires and all have ended.
 *
 * A child's signal fires with the reason `Removed` when its key goes, `Changed` when its value is no
 * longer deeply equal, and otherwise with the reason of `signal`. Children of one key never overlap.
 * One that returns is not run again until its value changes. If one rejects, or `wanted$` fails, all
 * are stopped and the error is thrown.
 */
export async function superviseEach<K, V>(
  wanted$: Observable<ReadonlyMap<K, V>>,
  run: (key: K, value: V, signal: AbortSignal) => Promise<void>,
  signal: AbortSignal,
): Promise<void> {
  const all = childOf(signal);
  const children = new Map<K, Child<V>>();
  const errors: unknown[] = [];
  let wanted: ReadonlyMap<K, V> = new Map();

  function fail(error: unknown): void {
    errors.push(error);
    all.abort("Shutdown");
  }

  function stopIfSurplus(key: K, child: Child<V>): void {
    if (!wanted.has(key)) child.stop.abort("Removed");
    else if (!isDeepStrictEqual(child.value, wanted.get(key))) child.stop.abort("Changed");
    if (child.stop.signal.aborted && !child.running) children.delete(key);
  }

  function startIfMissing(key: K): void {
    if (all.signal.aborted || children.has(key) || !wanted.has(key)) return;
    // Marked as running first, because `run` may change what is wanted before it returns.
    const child: Child<V> = {
      value: wanted.get(key) as V,
      stop: childOf(all.signal),
      running: Promise.resolve(),
    };
    children.set(key, child);
    child.running = (async () => run(key, child.value, child.stop.signal))()
      .catch(fail)
      .then(() => {
        child.running = undefined;
        stopIfSurplus(key, child);
        startIfMissing(key);
      });
  }

  const subscription = wanted$.subscribe({
    next(map) {
      wanted = new Map(map);
      for (const [key, child] of children) stopIfSurplus(key, child);
      for (const key of wanted.keys()) startIfMissing(key);
    },
    error: fail,
  });
  await aborted(all.signal);
  subscription.unsubscribe();
  await Promise.all([...children.values()].map((child) => child.running));
  if (errors.length > 0) throw errors[0];
}
