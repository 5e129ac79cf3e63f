import { BehaviorSubject, map } from "rxjs";
import { aborted, childOf, first, onAbort } from "../async/signals.js";
import { superviseEach } from "../async/supervise-each.js";
import { after, nextTurn } from "../async/time.js";
import { TimeSlice } from "../async/time-slice.js";
import type { Task } from "../definitions/types.js";
import { isInPod } from "../kube/credentials/host.js";
import { HistoryBudget } from "../run/explain/history-budget.js";
import type { Term } from "../run/lifetime.js";
import { NeedGraph } from "../run/reads/need-graph.js";
import { type Handler, listenReadOnly, type Serving } from "../servers/http-server.js";
import type { Leadership } from "../supervisor/allocator.js";
import type { Row } from "../supervisor/board.js";
import type { Environment } from "../supervisor/environment.js";
import { superviseItem } from "../supervisor/group.js";
import { superviseTask } from "../supervisor/task-loop.js";
import { followTroubles } from "../supervisor/troubles.js";
import { messageOf } from "../telemetry/logger.js";
import { loadTracing } from "../telemetry/tracing.js";
import { isForHost, isForMembers, isTaskOf } from "./items.js";
import type { Parts } from "./parts.js";
import { recordPodEvents } from "./pod-events.js";
import { Stages } from "./stages.js";
import { servesWebhooks } from "./webhooks/needed.js";

/** What answers at each path of the two read-only servers. */
type Routes = Record<"probes" | "metrics", (path: string) => Handler | undefined>;

/** Work was abandoned because it outlasted the graceful timeout. */
export class ShutdownTimeoutError extends Error {
  override readonly name = "ShutdownTimeoutError";
}

/** Starts a manager in stages and, once shutdown begins, stops it in the reverse order. */
export async function runStages(parts: Parts, routes: Routes): Promise<void> {
  const { settings, log, shutdown, fatal } = parts;
  const fail = (error: unknown): void => fatal.abort(error);
  const stages = new Stages(log, fail);
  const overdue = childOf();
  const deadline = childOf();
  const abandoned: string[] = [];

  function onAbandoned({ id, log: own, status }: Row, work: string): void {
    own.warn(`abandoned ${work}`, { reason: status.reason });
    if (shutdown.signal.aborted)
      abandoned.push(`${[id.name, id.instance, id.cluster].filter(Boolean).join(" ")} (${work})`);
  }

  await start(parts, routes, stages, {
    overdue: overdue.signal,
    deadline: deadline.signal,
    onAbandoned,
    onUnanswered: (work) => abandoned.push(work),
  }).catch(fail);
  await aborted(shutdown.signal);
  log.info("shutting down", { cause: messageOf(shutdown.signal.reason) });
  const cancelTimer = after(parts.interceptor?.hasCrashed ? 0 : settings.gracefulShutdownTimeoutMs, () => {
    // Tasks whose turn never came are told too, so that only those that do not stop at once are blamed.
    overdue.abort("Shutdown");
    setImmediate(() => deadline.abort("Shutdown"));
  });
  await stages.stop();
  cancelTimer();
  fatal.signal.throwIfAborted();
  if (abandoned.length > 0) {
    const limit = `${settings.gracefulShutdownTimeoutMs / 1000} s`;
    throw new ShutdownTimeoutError(
      `still running after the graceful shutdown timeout of ${limit}: ${abandoned.join(", ")}`,
    );
  }
}

interface Limits extends Pick<Environment, "deadline" | "onAbandoned">, Pick<Serving, "onUnanswered"> {
  /** Fires one turn before the deadline. */
  readonly overdue: AbortSignal;
}

async function start(parts: Parts, routes: Routes, stages: Stages, limits: Limits): Promise<void> {
  const { overdue, deadline, onAbandoned, onUnanswered } = limits;
  const { settings, log, items, clusters, board, leadership$, allocator, restarts$, shutdown } = parts;
  const { host } = clusters;
  const { namespace } = await clusters.hostAccess();
  const tracing = settings.tracing ? await loadTracing(log) : undefined;
  const loadMembers = () => import("./members.js");
  const hasMembers = settings.memberSecretSelector || settings.clusters || items.all.some(isForMembers);
  // Loading it blocks the event loop, which is better done now than when a cluster joins.
  const members = hasMembers ? await loadMembers() : undefined;
  const leases = settings.leaderElect ? await import("./election.js") : undefined;
  const election = leases?.electionOf(parts, namespace);
  parts.reports = election?.reports;
  const standsBy = !settings.leaderElect && !settings.ignoreLeader && !isInPod();
  const lookout = standsBy ? await import("../leases/leaders/lookout.js") : undefined;
  const leaders =
    lookout &&
    new lookout.Lookout({ transport: host.transport, namespace, namespaces: settings.namespaces, log });
  const serving = (signal: AbortSignal): Serving => ({ signal, deadline, onUnanswered, log });

  await stages.addServer("probes", (signal) =>
    listenReadOnly("probes", settings.healthProbeBindAddress, routes.probes, serving(signal)),
  );
  await stages.addServer("metrics", (signal) =>
    listenReadOnly("metrics", settings.metricsBindAddress, routes.metrics, serving(signal)),
  );

  // Before the caches, since listing a kind may need its conversion webhook.
  const startWebhooks = async (signal: AbortSignal) =>
    (await import("./webhooks/start.js")).startWebhooks(parts, namespace, serving(signal));
  if (servesWebhooks(items.all)) {
    await stages.addServer("webhooks", startWebhooks);
  } else {
    stages.add("webhooks", async (signal) => {
      const needed = await first(items.all$.pipe(map(servesWebhooks)), signal);
      if (needed) await (await startWebhooks(signal)).closed;
    });
  }
  if (shutdown.signal.aborted) return;

  stages.add("timelines", (signal) => followTroubles(board.rows, signal));
  stages.add("catalog", (signal) => {
    recordPodEvents(board, host, namespace, log, signal);
    return host.catalog.run(signal);
  });

  // From here on each loop begins at once, so that it has a row and warms its caches. What it may do
  // waits for its term, and the terms are granted in order.
  const { gracefulShutdownTimeoutMs: graceMs, maxRetries, resyncPeriodMs, disabled } = settings;
  const environment = {
    cluster: host,
    host,
    board,
    leadership$,
    allocator,
    leaders,
    restarts$,
    graceMs,
    maxRetries,
    resyncPeriodMs,
    stuckAfterMs: settings.stuckAfterMs,
    slice: new TimeSlice(),
    historyBudget: new HistoryBudget(),
    needGraph: new NeedGraph(),
    tracing,
    clock: parts.clock,
    interceptor: parts.interceptor,
    disabled,
    namespace,
    shutdown: shutdown.signal,
    deadline,
    onAbandoned,
  };
  const tasks = (stage: Task["stage"], own: Environment, signal: AbortSignal): Promise<void> =>
    superviseEach(
      items.select(isTaskOf(stage)),
      (_, task, stop) => superviseTask(task, own, stop),
      childOf(signal, overdue).signal,
    );
  const inHost$ = items.select(isForHost);
  async function inMembers(signal: AbortSignal): Promise<void> {
    const items$ = items.select(isForMembers);
    if (!members && !(await first(items$.pipe(map(({ size }) => size > 0)), signal))) return;
    const { superviseMembers } = members ?? (await loadMembers());
    await superviseMembers(parts, items$, environment, signal);
  }

  const always$ = new BehaviorSubject<Leadership>("pending");
  stages.add("always tasks", (signal) =>
    tasks("always", { ...environment, leadership$: always$, leaders: undefined }, signal),
  );

  stages.add("leader election", async (signal) => {
    onAbort(signal, () => parts.writes.abort("Shutdown"));
    if (!(await first(host.catalog.answered$, shutdown.signal))) return;
    always$.next(endlessTerm());
    await nextTurn();
    if (shutdown.signal.aborted) return;
    if (election) return election.run(signal);
    leadership$.next(endlessTerm());
    await leaders?.run(signal);
  });

  stages.add("leader tasks", (signal) => tasks("leader", environment, signal));
  stages.add("controllers", (signal) =>
    Promise.all([
      superviseEach(inHost$, (_, item, stop) => superviseItem(item, environment, stop), signal),
      inMembers(signal),
    ]),
  );
}

function endlessTerm(): Term {
  return { ended: childOf().signal, check() {} };
}
