import { DEFINITIONS, RESOURCES } from "./state.js";

/** The ways to the server that can go wrong apart from each other. */
export const LANES = [DEFINITIONS, "one CRD", "discovery", ...RESOURCES] as const;

/**
 * `slow` holds answers and events, and `lagging` events alone. `late` is `slow` with lists that arrive even
 * after they were aborted, as one does that had been read just before.
 */
export const FAULTS = ["slow", "lagging", "late", "failing", "unwatchable", "forbidden", "warming"] as const;
export type Fault = (typeof FAULTS)[number];

/** Longer than any wait between two lists or watches. */
export const RETRY_MS = 16_000;
/** The time in which a restore of etcd must be noticed and made up for. */
const RESTORE_MS = 60_000;

export class Lane {
  fault: Fault | undefined;
  /** Answers and events that are on their way, the oldest first. */
  held: { readonly to: object; deliver(): void }[] = [];
  /** When a watch last delivered an event. */
  lastEventAt = Number.NEGATIVE_INFINITY;
  #retriedBy = 0;
  /** After a restore, any trouble may have kept it from being noticed. */
  #leastMs = 0;

  /** Whether everyone has had all answers, and the time to try again after each error. */
  get calm(): boolean {
    return !this.fault && this.held.length === 0 && performance.now() >= this.#retriedBy;
  }

  disturb(forMs = RETRY_MS): void {
    this.#retriedBy = Math.max(this.#retriedBy, performance.now() + Math.max(forMs, this.#leastMs));
  }

  noteRestore(): void {
    this.#leastMs = RESTORE_MS;
    this.disturb();
  }

  /** Answers can overtake each other. The events of one watch cannot. */
  deliver(choice = 0): void {
    const { to } = this.held[choice % this.held.length] ?? {};
    const index = this.held.findIndex((each) => each.to === to);
    if (index < 0) return;
    // A failure is over only when the watch that follows this answer has lasted a second.
    if (this.#retriedBy > 0) this.disturb(1100);
    this.held.splice(index, 1)[0]?.deliver();
  }

  heal(): void {
    this.fault = undefined;
    this.flush();
  }

  flush(): void {
    while (this.held.length > 0) this.deliver();
  }
}
