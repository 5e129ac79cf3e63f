import { DEFINITIONS, RESOURCES, type State, type Stored } from "./state.js";

/**
 * Revisions that the rest of the cluster uses up once the snapshot is taken. A restored server therefore
 * does not creep past a revision that a watch holds, which no client could notice.
 */
const BUSY_REVISIONS = 1_000_000;

/** A scenario's one snapshot of etcd, which can be restored once. */
export class Backup {
  readonly #state: State;
  #snapshot: { revision: number; objects: Map<string, Map<string, Stored>> } | undefined;
  restoredAt: number | undefined;
  #lost: { from: number; to: number } | undefined;

  constructor(state: State) {
    this.#state = state;
  }

  get wasRestored(): boolean {
    return this.#lost !== undefined;
  }

  get canRestore(): boolean {
    return this.#snapshot !== undefined && !this.wasRestored;
  }

  /** Whether the restore has undone the change that had this revision. */
  hasLost(revision: number): boolean {
    return this.#lost !== undefined && revision >= this.#lost.from && revision <= this.#lost.to;
  }

  take(): void {
    if (this.#snapshot) return;
    const state = this.#state;
    const objects = new Map(
      [...RESOURCES, DEFINITIONS].map((name) => [name, new Map(state.of(name).objects)]),
    );
    this.#snapshot = { revision: state.revision, objects };
    state.revision += BUSY_REVISIONS;
  }

  /** With `caughtUp`, other clients have taken the revision past all that was lost before we get to ask. */
  restore(caughtUp: boolean): void {
    if (!this.#snapshot) return;
    const state = this.#state;
    const { revision, objects } = this.#snapshot;
    this.restoredAt = performance.now();
    this.#lost = { from: revision + BUSY_REVISIONS, to: state.revision };
    state.revision = caughtUp ? state.revision + 1 : revision;
    for (const [name, saved] of objects) state.of(name).revert(saved, revision);
  }
}
