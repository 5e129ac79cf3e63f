import { randomBytes } from "node:crypto";
import { hasCode } from "../../kube/errors.js";
import { type Lease, type LeaseObject, microTime, type Timing } from "../lease.js";
import { NOTE, type Note, REPLICA_OF, replicaLabel, replicaLeaseName, seal } from "./format.js";

/** The Lease by which a follower shows that it lives, and says what it does. */
export class OwnLease {
  /** What the table knows this replica by. A Lease that has gone may have been evicted, so its id is never used again. */
  id = newId();
  /** When the last write that is known to have landed was sent. */
  renewedAt = Number.NEGATIVE_INFINITY;
  readonly #leader: Lease;
  readonly #timing: Timing;
  readonly #onTampering: (what: string) => void;
  /** What our last write returned, while nothing says that it is outdated. */
  #written: LeaseObject | undefined;
  /** A write that got no answer may still have landed. */
  #mayExist = false;
  #isSpent = false;

  constructor(leader: Lease, timing: Timing, onTampering: (what: string) => void) {
    this.#leader = leader;
    this.#timing = timing;
    this.#onTampering = onTampering;
  }

  get mayExist(): boolean {
    return this.#mayExist;
  }

  /** Whether the Lease has this note already. */
  says(note: Note): boolean {
    return this.#written?.metadata.annotations?.[NOTE] === seal(note);
  }

  /** Resolves with false if the Lease has gone. `startAnew` then makes ready for another. */
  async renew(note: Note, signal: AbortSignal): Promise<boolean> {
    if (this.#isSpent) return false;
    const written = this.#written;
    if ((written || !this.#mayExist) && (await this.#write(written, note, signal))) return true;
    const current = await this.#lease.read(signal);
    if (written) this.#onTampering(`the Lease ${this.#lease.name} was ${current ? "edited" : "deleted"}`);
    if (current) await this.#write(current, note, signal);
    return current !== undefined;
  }

  startAnew(): void {
    this.id = newId();
    this.renewedAt = Number.NEGATIVE_INFINITY;
    [this.#written, this.#mayExist, this.#isSpent] = [undefined, false, false];
  }

  /** This id gets no Lease from now on: the replica leads under it, or has nothing to do. */
  async delete(signal: AbortSignal): Promise<void> {
    this.#isSpent = true;
    this.#written = undefined;
    this.renewedAt = Number.NEGATIVE_INFINITY;
    if (!this.#mayExist) return;
    // One try is enough, as a leader evicts whatever is not renewed.
    this.#mayExist = false;
    await this.#lease.delete(undefined, signal);
  }

  get #lease(): Lease {
    return this.#leader.beside(replicaLeaseName(this.#leader.name, this.id));
  }

  async #write(current: LeaseObject | undefined, note: Note, signal: AbortSignal): Promise<boolean> {
    const change = {
      spec: {
        holderIdentity: note.identity,
        leaseDurationSeconds: Math.ceil(this.#timing.leaseDurationMs / 1000),
        renewTime: microTime(),
      },
      labels: { [REPLICA_OF]: replicaLabel(this.#leader.name) },
      annotations: { [NOTE]: seal(note) },
    };
    const sentAt = performance.now();
    this.#mayExist = true;
    this.#written = undefined;
    this.#written = await this.#lease.write(current, change, signal, "PUT").catch((error) => {
      if (!current && hasCode(error, 403)) this.#mayExist = false;
      throw error;
    });
    if (this.#written) this.renewedAt = sentAt;
    return this.#written !== undefined;
  }
}

export function newId(): string {
  return randomBytes(5).toString("hex");
}
