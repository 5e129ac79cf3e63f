import { childOf } from "../../async/signals.js";
import { after } from "../../async/time.js";
import { type Failure, listAndWatch, type WatchEvent } from "../../cache/list-watch.js";
import { hasCode } from "../../kube/errors.js";
import { idOf } from "../../kube/objects.js";
import { listPages, type Page } from "../../kube/pages.js";
import type { ApiRequest, Transport } from "../../kube/transport.js";
import { type LeaseObject, leasesPath } from "../lease.js";
import { LEADER } from "./listing.js";
import { ageMsOf, type Sighting, sightingOf } from "./sighting.js";

/** What is known of the leaders in one namespace, or in all. */
export type Finding =
  | { readonly state: "asking" }
  /** No list has succeeded yet. */
  | { readonly state: "failing"; readonly failure: Failure }
  /** Under each Lease's `NAMESPACE/NAME`. */
  | { readonly state: "known"; readonly live: ReadonlyMap<string, Sighting> };

/** Tells of the live leaders until `signal` fires. It ends at once if it may not list Leases, or there is no such kind. */
export async function followLeaders(
  transport: Transport,
  namespace: string | undefined,
  onFinding: (finding: Finding) => void,
  signal: AbortSignal,
): Promise<void> {
  const target = { path: leasesPath(namespace), query: { labelSelector: LEADER } };
  const seen = new Map<string, Sighting>();
  /** When the last list was asked for. A watch can be dead, so only a list shows that a leader has gone. */
  let listedAt: number | undefined;
  const stop = childOf(signal);
  let round = childOf(stop.signal);
  let cancelTimer: (() => void) | undefined;

  function see(lease: LeaseObject, ageMs: number): void {
    const id = idOf(lease.metadata);
    const sighting = sightingOf(lease, performance.now() - ageMs, seen.get(id));
    if (sighting) seen.set(id, sighting);
  }

  function publish(): void {
    const live = new Map([...seen].filter(([, { goneAt }]) => goneAt > (listedAt ?? 0)));
    const dueAt = Math.min(...[...live.values()].map(({ goneAt }) => goneAt));
    cancelTimer?.();
    if (live.size > 0) cancelTimer = after(dueAt - performance.now(), () => round.abort("Restart"));
    onFinding({ state: "known", live });
  }

  async function list(): Promise<string> {
    const askedAt = performance.now();
    const present = new Set<string>();
    let date: string | undefined;
    const onResponse: ApiRequest["onResponse"] = ({ headers }) => {
      date = headers.date;
    };
    const request = { ...target, onResponse, signal: round.signal };
    const onPage = ({ items }: Page): void => {
      for (const lease of items ?? []) {
        present.add(idOf(lease.metadata));
        see(lease, ageMsOf(lease, date));
      }
    };
    const resourceVersion = await listPages(transport, request, onPage).catch((error) => {
      // After one list, the last answer stands: a server that is restarting refuses what it has always allowed.
      if (listedAt === undefined && hasCode(error, 403, 404)) stop.abort("Forbidden");
      throw error;
    });
    for (const [id, { goneAt }] of seen) if (!present.has(id) && goneAt <= askedAt) seen.delete(id);
    listedAt = askedAt;
    publish();
    return resourceVersion;
  }

  function onEvent({ type, object }: WatchEvent<LeaseObject>): void {
    // A live leader makes a deleted Lease again, so that too is left to run out.
    if (type === "BOOKMARK" || type === "DELETED") return;
    see(object, 0);
    publish();
  }

  function onFailure(failure: Failure | undefined): void {
    if (failure && listedAt === undefined) onFinding({ state: "failing", failure });
  }

  for (; !stop.signal.aborted; round = childOf(stop.signal))
    await listAndWatch(transport, { list, watch: target, onEvent, onFailure }, round.signal);
  cancelTimer?.();
}
