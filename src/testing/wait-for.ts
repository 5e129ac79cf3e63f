// Unlike the sleep in async/time.ts, this one goes on while a user's test has faked the global timers.

import { setTimeout as sleep } from "node:timers/promises";
import { toJson } from "../input/json.js";
import { messageOf } from "../telemetry/logger.js";

export const DEFAULT_TIMEOUT_MS = 30_000;
const INTERVAL_MS = 10;

export interface WaitOptions {
  /** Default: 30 seconds. */
  readonly timeoutMs?: number | undefined;
  /** What is awaited, for the timeout's message. Default: the source of the check. */
  readonly description?: string | undefined;
}

type Falsy = false | 0 | "" | null | undefined;

/**
 * Calls `check` until it gives a truthy value, and returns that value. A throw means "not yet".
 *
 * @example const made = await waitFor(() => cluster.get(ConfigMaps, { name }));
 */
export async function waitFor<T>(
  check: () => T | Falsy | PromiseLike<T | Falsy>,
  { timeoutMs = DEFAULT_TIMEOUT_MS, description = String(check) }: WaitOptions = {},
): Promise<T> {
  let last = "The check never returned.";
  let over = false;
  const poll = async (): Promise<T | undefined> => {
    while (!over) {
      try {
        const value = await check();
        if (value) return value;
        last = `The check last gave ${toJson(value)}.`;
      } catch (error) {
        last = messageOf(error);
      }
      await sleep(INTERVAL_MS);
    }
    return undefined;
  };
  const deadline = new AbortController();
  try {
    const value = await Promise.race([poll(), sleep(timeoutMs, undefined, { signal: deadline.signal })]);
    if (value) return value;
    throw new Error(`Timed out after ${timeoutMs} ms waiting for ${description}\n${last}`);
  } finally {
    over = true;
    deadline.abort();
  }
}
