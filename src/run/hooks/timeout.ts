import { childOf, unlessAborted } from "../../async/signals.js";
import { after } from "../../async/time.js";

export class TimeoutError extends Error {
  constructor() {
    super("it took longer than timeoutMs");
  }
}

/** Rejects as soon as the time is up or `outer` fires, whether or not `body` takes notice of its signal. */
export async function withTimeout<T>(
  ms: number,
  outer: AbortSignal,
  body: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const limit = childOf(outer);
  const running = body(limit.signal);
  const cancel = after(ms, () => limit.abort("Timeout"));
  try {
    const result = await unlessAborted(running, limit.signal);
    if (limit.signal.aborted) throw new TimeoutError();
    return result as T;
  } finally {
    cancel();
    limit.abort("Returned");
  }
}
