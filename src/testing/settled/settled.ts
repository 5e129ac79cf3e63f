import { childOf } from "../../async/signals.js";
import type { Cluster } from "../../cluster/cluster.js";
import { declarationsOf } from "../../definitions/declarations.js";
import type { Each } from "../../definitions/types.js";
import { fields, notNegative } from "../../input/validation.js";
import type { Transport } from "../../kube/transport.js";
import { controllersOf } from "../../manager/items.js";
import type { Manager } from "../../manager/manager.js";
import type { Row } from "../../supervisor/board.js";
import { waitFor } from "../wait-for.js";
import { findLag } from "./lag.js";
import { findMove } from "./moves.js";
import { type Trouble, troublesOf, workOf } from "./work.js";

/** The change that ends a loop may be on its way when the wait begins. */
const CHECKS_OF_A_LOOP = 25;
const MOST_SHOWN = 10;
const CANNOT_SETTLE = "The Manager cannot settle";

const checkOptions = fields({ timeoutMs: notNegative, dueWithinMs: notNegative });

export interface SettledOptions {
  /** Default: 30 seconds. */
  readonly timeoutMs?: number | undefined;
  /** A requeue or a retry that is due this soon is work that is left. Default: 1 second. */
  readonly dueWithinMs?: number | undefined;
}

export interface Subject {
  readonly manager: Manager;
  /** The administrator's, so that a Manager's own requests can be counted, or be made to fail. */
  readonly transport: Transport;
  /** Why the Manager no longer runs, once that is so. */
  ending(): string | undefined;
}

/** Waits until no work is left, and rejects if an object is then in trouble. */
export async function settled(subject: Subject, options: SettledOptions): Promise<void> {
  checkOptions(options, "settled:");
  const { timeoutMs, dueWithinMs = 1000 } = options;
  await untilAtRest(subject, dueWithinMs, timeoutMs);
  const troubles = troublesIn(subject.manager);
  if (troubles.length > 0) throw failure(CANNOT_SETTLE, troubles);
}

/**
 * A Manager is at rest if it had no work, every cache then matched a list from the server, and no work
 * came meanwhile. A write shows in those lists, so its event has been handled too. Objects may be failing.
 */
export async function untilAtRest(
  { manager, transport, ending }: Subject,
  dueWithinMs: number,
  timeoutMs?: number,
): Promise<void> {
  const { board, clusters, allocator } = manager.internals;
  const over = childOf();
  let checksWithLoop = 0;

  /** Differs once a key has been queued, or a controller, a cache or a shard has come or gone. */
  const activity = (): string =>
    JSON.stringify([
      board.sorted.map(({ sortKey, stats, status }) => [sortKey, stats?.adds, status.state, status.starts]),
      clusters.all.map(({ catalog, cache }) => [
        catalog.followed,
        cache.informers.map(({ spec, views }) => [spec, views.all.size]),
      ]),
      allocator.sharded.map(({ localShards }) => localShards.all.map(({ number }) => number)),
    ]);

  function assertIdle(): void {
    if (!clusters.host.catalog.answered$.value) throw new Error("The cluster has not listed its kinds.");
    const { leader, shards } = manager.status();
    // A follower with shards has work of its own to wait for, and the rest is the leader's.
    const isOwn = ({ status, permit }: Row): boolean =>
      leader || !shards?.held || status.state !== "standby" || permit?.localShards !== undefined;
    const work = board.sorted
      .filter(isOwn)
      .map((row) => workOf(row, dueWithinMs))
      .find(Boolean);
    if (work) throw new Error(work);
  }

  async function assertCurrent(cluster: Cluster): Promise<void> {
    const asking = {
      transport: cluster === clusters.host ? transport : cluster.transport,
      signal: over.signal,
    };
    const lag = await findLag(cluster, patternsIn(manager, cluster), asking);
    if (lag) throw new Error(lag);
  }

  async function check(): Promise<true> {
    checksWithLoop = troublesIn(manager).some(({ isLoop }) => isLoop) ? checksWithLoop + 1 : 0;
    if (ending() || checksWithLoop >= CHECKS_OF_A_LOOP) return true;
    assertIdle();
    const before = activity();
    const move = await findMove(manager, { transport, signal: over.signal });
    if (move) throw new Error(move);
    await Promise.all(clusters.all.map(assertCurrent));
    assertIdle();
    if (activity() !== before) throw new Error("New work keeps coming.");
    return true;
  }

  const timeout = await waitFor(check, { timeoutMs, description: "the Manager to settle" }).then(
    () => undefined,
    (error: Error) => error.message,
  );
  over.abort();
  const cause = ending() ?? timeout ?? (checksWithLoop >= CHECKS_OF_A_LOOP ? CANNOT_SETTLE : undefined);
  if (cause) throw failure(cause, troublesIn(manager));
}

function troublesIn({ internals }: Manager): Trouble[] {
  return internals.board.sorted.flatMap(troublesOf);
}

function failure(cause: string, troubles: readonly Trouble[]): Error {
  const messages = troubles.slice(0, MOST_SHOWN).map(({ message }) => message);
  const more = troubles.length > MOST_SHOWN ? [`and ${troubles.length - MOST_SHOWN} more`] : [];
  return new Error([cause, ...messages, ...more].join("\n  "));
}

/** Of the `each` controllers that run in a cluster. */
function patternsIn({ internals: { items, board } }: Manager, cluster: Cluster): Each["each"][] {
  const rows = board.sorted.filter(
    ({ id, status }) =>
      id.cluster === cluster.name && status.state !== "disabled" && status.reason !== "Forbidden",
  );
  return items.all
    .flatMap(controllersOf)
    .filter(({ name }) => rows.some(({ id }) => id.name === name))
    .flatMap((controller) => declarationsOf(controller).each ?? []);
}
