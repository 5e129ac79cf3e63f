import { map, merge, NEVER } from "rxjs";
import { aborted, childOf, first, release, untilAborted } from "../async/signals.js";
import { sleep } from "../async/time.js";
import { followKind } from "../catalog/queries.js";
import type { KindRef, TaskContext } from "../definitions/context.js";
import { type Report, STATES } from "../definitions/report.js";
import type { Task } from "../definitions/types.js";
import { oneOf } from "../input/validation.js";
import { groupOfApiVersion, type UntypedObject } from "../kube/objects.js";
import { resolved } from "../kube/served.js";
import { warnOfListenerLeaks } from "../run/hooks/listener-leaks.js";
import { runWithin, type Term } from "../run/lifetime.js";
import { describeThrow } from "../telemetry/causes.js";
import type { Row } from "./board.js";
import { type Environment, showingStop, untilRestart } from "./environment.js";
import { untilLeaderComes } from "./leaders.js";
import { startBackoff } from "./start-backoff.js";

const PENDING: Report = {
  state: "waiting",
  reason: "ClusterUnknown",
  message: "the cluster has not answered",
};

/** Keeps a task running in each term, until `signal` fires. */
export async function superviseTask(
  task: Task,
  environment: Environment,
  signal: AbortSignal,
): Promise<void> {
  const { board, leadership$, allocator, leaders, disabled } = environment;
  if (disabled.has(task.name)) return board.show({ name: task.name }, { state: "disabled" }, signal);
  const row = board.open({ name: task.name });
  const work = { name: task.name };

  /** The term in which it may run now. Without one, the row says why. */
  function termOrShow(): Term | undefined {
    const leadership = leadership$.value;
    if (typeof leadership === "string") {
      row.set(leadership === "standby" ? allocator.standby : PENDING);
      return undefined;
    }
    const obstacle = leaders?.obstacle(work);
    if (obstacle) row.set(obstacle);
    return obstacle ? undefined : leadership;
  }

  const term$ = merge(leadership$, allocator.allotted$, leaders?.changed$ ?? NEVER).pipe(map(termOrShow));
  const isOver = (): boolean => signal.aborted || environment.shutdown.aborted;
  const nextDelayMs = startBackoff();
  let lastError: string | undefined;
  while (!isOver()) {
    const given = await first(term$, signal);
    if (!given || given.ended.aborted || leaders?.obstacle(work) || isOver()) continue;
    const term = untilLeaderComes(given, leaders, work);
    const stop = untilRestart(environment, task.name, signal);
    const stopping = childOf(stop.signal, term.ended).signal;
    row.set({ state: "running", message: lastError && `its last run threw: ${lastError}` });
    lastError = undefined;
    try {
      await showingStop(row, { stopping, outer: signal }, () =>
        runTask(task, environment, row, { term, stopping }),
      );
    } catch (error) {
      lastError = describeThrow(error);
      row.set({ state: "failed", reason: "StartFailed", message: `it threw: ${lastError}` }, { error });
      await sleep(nextDelayMs(), stopping);
    }
    release(stop);
    term.end();
  }
  row.close();
}

async function runTask(
  task: Task,
  environment: Environment,
  row: Row,
  { term, stopping: asked }: { term: Term; stopping: AbortSignal },
): Promise<void> {
  const { host, board, namespace, graceMs, deadline } = environment;
  const stop = childOf(asked);
  const stopping = stop.signal;
  const reported = new Map<string, Row>();
  let returned = false;

  async function body(signal: AbortSignal): Promise<void> {
    const context: TaskContext = {
      client: host.client({ fieldManager: task.name, signal, guard: () => term.check() }),
      log: row.log,
      namespace,
      stopping,
      signal,
      served: (kind) =>
        followKind(host.catalog, splitKind(kind)).pipe(
          map((served) => served && resolved<UntypedObject>({ name: served.name }, served)),
          untilAborted(signal),
        ),
      report(instance, report) {
        if (signal.aborted) return;
        if (report) oneOf(...STATES)(report.state, "report(): state");
        const own = reported.get(instance) ?? board.open({ name: task.name, instance });
        reported.set(instance, own);
        if (report) return own.set(report);
        reported.delete(instance);
        own.close();
      },
    };
    warnOfListenerLeaks({ signals: () => [context], calls: () => 0 }, row.log, signal);
    try {
      await task.run(context);
    } catch (error) {
      if (!stopping.aborted) throw error;
      const toldToStop = error === stopping.reason || (error instanceof Error && error.name === "AbortError");
      if (!toldToStop && !signal.aborted) row.log.error("it threw while stopping", { error });
    }
    returned = true;
    // What a task set going before it returned keeps a working client.
    await aborted(stopping);
  }

  try {
    await runWithin({ stopping, term, graceMs, deadline }, body);
    if (!returned) environment.onAbandoned(row, "run");
  } catch (error) {
    // So that whatever the task had begun winds down.
    stop.abort("StartFailed");
    throw error;
  } finally {
    release(stop);
    for (const each of reported.values()) each.close();
  }
}

function splitKind(ref: KindRef): { group: string; version?: string; kind: string } {
  if ("group" in ref) return ref;
  return {
    group: groupOfApiVersion(ref.apiVersion),
    version: ref.apiVersion.split("/").at(-1),
    kind: ref.kind,
  };
}
