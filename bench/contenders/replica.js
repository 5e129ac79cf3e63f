// One replica of the measure `shards`. The job says whether it is `sharded`, and which `call` it makes.
import { subscribe } from "node:diagnostics_channel";
import { setTimeout as sleep } from "node:timers/promises";
import { answerSignals, job, report, WORKERS } from "./job.js";

const CALL_MS = 50;

/** What the controller has beside the usual. On SIGUSR2 it reports what it has done, and on SIGURG its live heap. */
export function replica() {
  const done = { names: [], requests: [] };
  answerSignals(() => done);
  subscribe("http.client.request.start", ({ request }) => {
    const { pathname, searchParams } = new URL(request.path, "https://server");
    done.requests.push(request.path);
    // A quiet watch is resumed beside a list without objects, which asks only for the revision.
    const isList = !searchParams.has("watch") && !searchParams.has("includeObject");
    if (!isList || !pathname.endsWith(`/${job.plural}`)) return;
    if (!searchParams.has("continue")) report("list");
    request.once("close", () => report("page"));
  });

  const calls = {
    note: (name) => void done.names.push(name),
    async wait(name) {
      await sleep(CALL_MS);
      done.names.push(name);
      return { requeueAfterMs: 1 };
    },
    hold: (name, context) => (Number(name.split("-")[1]) < job.held ? hold(name, context) : undefined),
  };
  return {
    sharded: job.sharded,
    concurrency: WORKERS + (job.held ?? 0),
    reconcile: ({ metadata }, context) => calls[job.call](metadata.name, context),
  };
}

/** A call that lasts until it is interrupted, so that every interruption and every pause shows. */
async function hold(name, { stopping, signal }) {
  report("began", { name });
  await new Promise((resolve) => {
    for (const each of [stopping, signal]) {
      if (each.aborted) resolve();
      each.addEventListener("abort", resolve);
    }
  });
  report("interrupted", { name });
  await sleep(CALL_MS, undefined, { signal }).catch(() => {});
  report("ended", { name });
}
