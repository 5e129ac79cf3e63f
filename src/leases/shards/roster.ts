import { hasCode } from "../../kube/errors.js";
import type { Lease, LeaseObject } from "../lease.js";
import type { Follower } from "../reports/exchange.js";
import type { Sighting } from "./decide.js";
import {
  NOTE,
  type Note,
  noteOn,
  REPLICA_OF,
  replicaIdOf,
  replicaLabel,
  replicaLeaseName,
} from "./format.js";

interface Seen {
  readonly lease: LeaseObject;
  /** The last that could be read. */
  readonly note: Note | undefined;
  /** When this version of the Lease was first seen. */
  readonly since: number;
}

/** What one leader has seen of the other replicas, and for how long by its own clock. */
export class Roster {
  /** When the last list was asked for. It shows nothing of any later time. */
  listedAt = 0;
  /** Set while the Leases may not be listed, which leaves the leader with all shards. */
  refusal: unknown;
  readonly #leader: Lease;
  readonly #selector: string;
  readonly #durationMs: () => number;
  #seen = new Map<string, Seen>();
  /** When the watch first showed the latest version of each Lease. */
  readonly #heard = new Map<string, { readonly version: string | undefined; readonly at: number }>();

  constructor(leader: Lease, durationMs: () => number) {
    this.#leader = leader;
    this.#selector = `${REPLICA_OF}=${replicaLabel(leader.name)}`;
    this.#durationMs = durationMs;
  }

  /** The most lately renewed first. */
  get sightings(): Sighting[] {
    return [...this.#seen]
      .sort(([, a], [, b]) => b.since - a.since)
      .map(([id, seen]) => ({ id, note: seen.note, expired: this.#expiryOf(seen) <= this.listedAt }));
  }

  /** Those that have not left. */
  get followers(): Follower[] {
    return [...this.#seen.values()].flatMap(({ lease, note, since }) =>
      note && !note.left ? { identity: note.identity, lease, since } : [],
    );
  }

  /** When each Lease expires unless it is renewed. */
  get expiries(): number[] {
    return [...this.#seen.values()].map((seen) => this.#expiryOf(seen));
  }

  /** Calls `onNews` whenever a replica comes, goes or says something new, until `signal` fires. */
  watch(onNews: () => void, signal: AbortSignal): Promise<void> {
    const onSeen = (lease: LeaseObject | undefined): void => {
      if (!lease || this.#hear(lease)) onNews();
    };
    return this.#leader.watch(onSeen, signal, this.#selector);
  }

  async list(ownId: string, signal: AbortSignal): Promise<void> {
    const askedAt = performance.now();
    const leases = await this.#leader.list(this.#selector, signal).then(
      (listed) => {
        this.refusal = undefined;
        return listed;
      },
      (error) => {
        // A server that is restarting refuses for a moment what it has always allowed.
        const mayPass = this.#seen.size > 0 && askedAt < this.listedAt + this.#durationMs();
        if (!hasCode(error, 403) || mayPass) throw error;
        this.refusal = error;
        return [];
      },
    );
    this.listedAt = askedAt;
    // A copy under another name has the label too, but it speaks for nobody.
    const genuine = leases.filter(
      (each) =>
        // Prevents: a copy that speaks for a replica.
        each.metadata.name === replicaLeaseName(this.#leader.name, replicaIdOf(each)),
    );
    this.#seen = new Map(genuine.map((lease) => [replicaIdOf(lease), this.#see(lease)]));
    this.#seen.delete(ownId);
    for (const id of this.#heard.keys()) if (!this.#seen.has(id)) this.#heard.delete(id);
  }

  /** Resolves with true if the replica has not renewed since it was listed, and now never can. */
  async evict(id: string, signal: AbortSignal): Promise<boolean> {
    const { lease } = this.#seen.get(id) as Seen;
    // Prevents: an eviction without a precondition.
    const isDeleted = await this.#leader.beside(lease.metadata.name).delete(lease, signal);
    return isDeleted && this.#seen.delete(id);
  }

  /** Returns whether it is more than a renewal. */
  #hear(lease: LeaseObject): boolean {
    const id = replicaIdOf(lease);
    const { resourceVersion: version, annotations } = lease.metadata;
    if (this.#heard.get(id)?.version !== version) this.#heard.set(id, { version, at: performance.now() });
    const known = this.#seen.get(id)?.lease.metadata;
    return !known || known.annotations?.[NOTE] !== annotations?.[NOTE];
  }

  #see(lease: LeaseObject): Seen {
    const id = replicaIdOf(lease);
    const { resourceVersion } = lease.metadata;
    const [known, heard] = [this.#seen.get(id), this.#heard.get(id)];
    if (known && known.lease.metadata.resourceVersion === resourceVersion) return known;
    // Prevents: an expiry by another's clock.
    const since = heard && heard.version === resourceVersion ? heard.at : performance.now();
    return { lease, note: noteOn(lease) ?? known?.note, since };
  }

  /** An edit may lengthen a Lease, but cannot shorten it. */
  #expiryOf({ lease, since }: Seen): number {
    return since + Math.max(this.#durationMs(), (lease.spec?.leaseDurationSeconds ?? 0) * 1000);
  }
}
