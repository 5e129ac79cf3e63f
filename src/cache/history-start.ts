import { childOf } from "../async/signals.js";
import { type Revision, revisionOf } from "../kube/objects.js";
import type { ApiRequest, Transport } from "../kube/transport.js";

/** How the server's watch cache refuses a revision. The number in brackets is the oldest that it accepts. */
const TOO_OLD = /^too old resource version: \d+ \((\d+)\)$/;

/**
 * The oldest revision from which the server can serve this watch. An edit of a CRD gives its kind a new watch cache,
 * whose history starts after that edit. NaN if the server does not say, as when it has no watch cache.
 */
export async function historyStart(
  transport: Transport,
  watch: Pick<ApiRequest, "path" | "query" | "headers">,
  signal: AbortSignal,
): Promise<Revision> {
  const asking = childOf(signal);
  const query = { ...watch.query, watch: true, resourceVersion: "1", timeoutSeconds: 1 };
  let start: string | undefined;
  const onEvent = (value: unknown): void => {
    const { type, object } = value as { type: string; object?: { message?: string } };
    if (type === "ERROR") start = TOO_OLD.exec(object?.message ?? "")?.[1];
    // A server with no watch cache may be about to send every change that etcd remembers.
    asking.abort("the server has answered");
  };
  await transport.watch({ ...watch, query, signal: asking.signal }, onEvent).catch(() => undefined);
  asking.abort("the watch has ended");
  return revisionOf(start);
}
