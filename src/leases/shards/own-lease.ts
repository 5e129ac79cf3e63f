import { hasCode } from "../../kube/errors.js";
import { type Lease, type LeaseObject, microTime, type Timing } from "../lease.js";
import type { ReportExchange } from "../reports/exchange.js";
import { NOTE, type Note, newId, REPLICA_OF, replicaLabel, replicaLeaseName, seal } from "./format.js";

/**
 * The Lease by which a follower shows that it lives, and says what it does. One that has gone may have been
 * evicted, so it is never made again: the replica takes another, with a new id.
 */
export class OwnLease {
  /** What the table knows this replica by. */
  readonly id = newId();
  /** When the last write that is known to have landed was sent. */
  renewedAt = Number.NEGATIVE_INFINITY;
  readonly #lease: Lease;
  readonly #label: string;
  readonly #timing: Timing;
  readonly #reports: ReportExchange;
  readonly #onTampering: (what: string) => void;
  /** `unsure` after a write that got no answer, which may still have landed. */
  #state: LeaseObject | "unmade" | "unsure" | "deleting" | "gone" = "unmade";

  constructor(leader: Lease, timing: Timing, reports: ReportExchange, onTampering: (what: string) => void) {
    this.#lease = leader.beside(replicaLeaseName(leader.name, this.id));
    this.#label = replicaLabel(leader.name);
    this.#timing = timing;
    this.#reports = reports;
    this.#onTampering = onTampering;
  }

  get mayExist(): boolean {
    return this.#state !== "unmade" && this.#state !== "gone";
  }

  /** Whether the Lease has this note already. */
  says(note: Note): boolean {
    return typeof this.#state !== "string" && this.#state.metadata.annotations?.[NOTE] === seal(note);
  }

  /** Resolves with true once the Lease has the note, or with false if it has gone. */
  async renew(note: Note, signal: AbortSignal): Promise<boolean> {
    const state = this.#state;
    if (state === "deleting" || state === "gone") return false;
    if (state !== "unsure" && (await this.#write(state === "unmade" ? undefined : state, note, signal)))
      return true;
    let current = await this.#lease.read(signal);
    if (typeof state !== "string")
      this.#onTampering(`the Lease ${this.#lease.name} was ${current ? "edited" : "deleted"}`);
    // A write that was given up on can land between the two.
    while (current && !(await this.#write(current, note, signal))) current = await this.#lease.read(signal);
    if (!current) this.#state = "gone";
    return current !== undefined;
  }

  /** This id gets no Lease from now on: the replica leads under it, or has nothing to do. */
  async delete(signal: AbortSignal): Promise<void> {
    this.renewedAt = Number.NEGATIVE_INFINITY;
    if (this.mayExist) {
      this.#state = "deleting";
      await this.#lease.delete(undefined, signal);
    }
    this.#state = "gone";
  }

  async #write(current: LeaseObject | undefined, note: Note, signal: AbortSignal): Promise<boolean> {
    const annotations = { ...current?.metadata.annotations, [NOTE]: seal(note) };
    const change = {
      spec: {
        holderIdentity: note.identity,
        leaseDurationSeconds: Math.ceil(this.#timing.leaseDurationMs / 1000),
        renewTime: microTime(),
      },
      labels: { [REPLICA_OF]: this.#label },
      annotations: { ...annotations, ...this.#reports.ownAnnotation(annotations) },
    };
    const sentAt = performance.now();
    this.#state = "unsure";
    const written = await this.#lease.write(current, change, signal, "PUT").catch((error) => {
      if (!current && hasCode(error, 403)) this.#state = "unmade";
      throw error;
    });
    if (written) [this.#state, this.renewedAt] = [written, sentAt];
    return written !== undefined;
  }
}
