import { randomBytes } from "node:crypto";
import type { Context } from "../definitions/context.js";
import type { Client } from "../kube/client/types.js";
import { hasCode, isObjectNotFound } from "../kube/errors.js";
import type { Key } from "../kube/objects.js";
import { type Logger, messageOf } from "../telemetry/logger.js";

const REMEMBERED_EVENTS = 4096;

/** The repeats of one Event. */
interface Series {
  readonly key: Key;
  readonly firstTimestamp: string;
  count: number;
  /** The count that the server has. */
  written: number;
  writing: Promise<void>;
}

/** Returns `ctx.event`. It says nothing of failures once `signal` has fired. */
export function createRecorder(
  client: Client,
  component: string,
  log: Logger,
  signal: AbortSignal,
): Context["event"] {
  /** The least recently used first. */
  const recent = new Map<string, Series>();
  let warned = false;

  async function write(series: Series, event: object): Promise<void> {
    // Repeats that came during a write are all counted by the next one.
    const { key, count, written, firstTimestamp } = series;
    if (count === written) return;
    const progress = { count, lastTimestamp: new Date().toISOString() };
    const create = () => client.create("events", { ...event, ...progress, metadata: key, firstTimestamp });
    // The server drops an Event after an hour.
    const createIfGone = (error: unknown) => (isObjectNotFound(error) ? create() : Promise.reject(error));
    const patch = () => client.patch("events", key, progress);
    // An earlier create may have landed although its answer was lost.
    const patchIfThere = (error: unknown) => (hasCode(error, 409) ? patch() : Promise.reject(error));
    await (written === 0 ? create().catch(patchIfThere) : patch().catch(createIfGone));
    series.written = count;
  }

  return ({ apiVersion, kind, metadata: { namespace, name, uid } }, { type = "Normal", reason, message }) => {
    const id = JSON.stringify([uid, kind, namespace, name, type, reason, message]);
    const series = recent.get(id) ?? {
      key: {
        namespace: namespace ?? "default",
        name: `${name.slice(0, 200)}.${randomBytes(8).toString("hex")}`,
      },
      firstTimestamp: new Date().toISOString(),
      count: 0,
      written: 0,
      writing: Promise.resolve(),
    };
    recent.delete(id);
    recent.set(id, series);
    if (recent.size > REMEMBERED_EVENTS) recent.delete(recent.keys().next().value as string);
    series.count++;
    const involvedObject = { apiVersion, kind, namespace, name, uid };
    const event = {
      involvedObject,
      type,
      reason,
      message,
      source: { component },
      reportingComponent: component,
    };
    series.writing = series.writing
      .then(() => write(series, event))
      .catch((error) => {
        if (signal.aborted) return;
        // Without the right to create Events, every reconcile would otherwise add a line.
        log[warned ? "debug" : "warn"]("cannot record an Event", { reason, error: messageOf(error) });
        warned = true;
      });
    return series.writing;
  };
}
