import { Subject } from "rxjs";
import { problemOf } from "../../cache/informer.js";
import type { Report } from "../../definitions/report.js";
import type { Transport } from "../../kube/transport.js";
import type { Leaders, Work } from "../../supervisor/leaders.js";
import type { Logger } from "../../telemetry/logger.js";
import { type Finding, followLeaders } from "./follow.js";
import { overlaps } from "./listing.js";
import type { Sighting } from "./sighting.js";

/** Each is a watch, or a request that is refused. */
const MOST_NAMESPACES_TRIED = 10;
const OVERRIDE = "To run it here all the same, pass --ignore-leader (in code, ignoreLeader: true)";
const ASKING: Report = {
  state: "starting",
  reason: "Syncing",
  message: "it looks for a leader that runs it",
};

export interface LookoutOptions {
  readonly transport: Transport;
  /** The operator's own. */
  readonly namespace: string;
  /** Those that are cached. Empty: all. */
  readonly namespaces: readonly string[];
  readonly log: Logger;
}

/** Finds the leaders of a cluster, for a process that takes part in no election. */
export class Lookout implements Leaders {
  readonly changed$ = new Subject<void>();
  readonly #options: LookoutOptions;
  /** Under each namespace that is followed, where `undefined` is all of them. */
  #findings = new Map<string | undefined, Finding>([[undefined, { state: "asking" }]]);

  constructor(options: LookoutOptions) {
    this.#options = options;
  }

  async run(signal: AbortSignal): Promise<void> {
    const { namespace, namespaces, log } = this.#options;
    await this.#follow(undefined, signal);
    if (signal.aborted) return;
    // A developer's rights often end at the namespaces that they work in.
    const likely = [...new Set([namespace, ...namespaces])].slice(0, MOST_NAMESPACES_TRIED);
    this.#findings = new Map(likely.map((each) => [each, { state: "asking" }]));
    await Promise.all(
      likely.map(async (each) => {
        await this.#follow(each, signal);
        if (signal.aborted) return;
        this.#findings.delete(each);
        this.changed$.next();
      }),
    );
    if (!signal.aborted) log.info("cannot list Leases, so it does not stand by for a deployed leader");
  }

  obstacle(work: Work): Report | undefined {
    const own = { ...work, namespaces: this.#options.namespaces };
    for (const [namespace, finding] of this.#findings) {
      if (finding.state === "asking") return ASKING;
      if (finding.state === "failing") {
        const { reason, message } = problemOf(finding.failure, "leases", namespace);
        return { state: "starting", reason, message: `a leader may be running it: ${message}. ${OVERRIDE}` };
      }
      for (const [lease, { holder, listing }] of finding.live) {
        if (!overlaps(listing, own)) continue;
        const who = holder
          ? `the leader ${holder} runs it`
          : "its leader has just left, and another may follow";
        return { state: "standby", message: `${who} (Lease ${lease}). ${OVERRIDE}` };
      }
    }
    return undefined;
  }

  #follow(namespace: string | undefined, signal: AbortSignal): Promise<void> {
    let shown: string | undefined;
    const onFinding = (finding: Finding): void => {
      const last = shown;
      this.#findings.set(namespace, finding);
      shown = finding.state === "known" ? summaryOf(finding.live) : undefined;
      if (shown === undefined || shown !== last) this.changed$.next();
    };
    return followLeaders(this.#options.transport, namespace, onFinding, signal);
  }
}

/** All but a renewal changes this. */
function summaryOf(live: ReadonlyMap<string, Sighting>): string {
  return JSON.stringify([...live].map(([lease, { holder, listing }]) => [lease, holder, listing]));
}
