import { Election } from "../leases/election.js";
import { marksOf } from "../leases/leaders/listing.js";
import { Lease } from "../leases/lease.js";
import { controllersOf, isTaskOf, reconciles } from "./items.js";
import type { Parts } from "./parts.js";
import { reportOf } from "./replica-report.js";
import { ownStatusOf } from "./status.js";

/** A manager's election. `namespace` is the operator's own. */
export function electionOf(parts: Parts, namespace: string): Election {
  const { settings, log, items, clusters, leadership$, allocator } = parts;
  const { leaderElectLeaseDurationMs: leaseDurationMs, namespaces, disabled } = settings;
  const isEnabled = ({ name }: { name: string }): boolean => !disabled.has(name);
  // Not only those that run: one that waits may start at any moment, and one that drains is about to be handed over.
  const enabled = () =>
    [
      ...items.all.filter(reconciles).filter(isEnabled).flatMap(controllersOf),
      ...items.all.filter(isTaskOf("leader")),
    ].filter(isEnabled);
  return new Election({
    lease: new Lease(
      clusters.host.transport,
      settings.leaderElectionNamespace ?? namespace,
      settings.leaderElectionId ?? "",
    ),
    leaseDurationMs,
    renewDeadlineMs: settings.leaderElectRenewDeadlineMs,
    retryPeriodMs: settings.leaderElectRetryPeriodMs,
    allocator,
    log,
    marks: () => marksOf(enabled(), { leaseDurationMs, namespaces }),
    report: () => reportOf(ownStatusOf(parts)),
    onChange: (leadership) => leadership$.next(leadership),
  });
}
