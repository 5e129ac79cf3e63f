/** One replica's work on some shards of a controller, or on all of one that it runs whole. */
export interface Work {
  readonly replica;
  readonly name: string;
  readonly by: "name" | "namespace" | "whole";
  readonly shards: Set<number>;
  readonly term;
  /** The replica that has since begun on one of its keys. */
  supersededBy?: string;
}

/** Any two shards of different ways have keys in common. */
const overlap = (a: Work, b: Work) =>
  a.name === b.name && (a.by !== b.by || [...a.shards].some((shard) => b.shards.has(shard)));

/** Knows who works on what, and judges each beginning and each write. */
export class Witness {
  readonly #all = new Set<Work>();
  readonly #world;

  constructor(world) {
    this.#world = world;
  }

  /** The work that could write at this moment, if its replica were to wake. */
  get open(): Work[] {
    const { clock } = this.#world;
    return [...this.#all].filter(
      ({ replica, term }) =>
        replica.state !== "gone" && !term.ended.aborted && clock.timeOf(replica) <= term.until,
    );
  }

  begin(work: Work): Work {
    const { replica, name, by, shards } = work;
    this.#world.note(`${replica.name} begins on ${shards.size} shards of ${name} (${by})`);
    this.#all.add(work);
    const { open } = this;
    if (!open.includes(work)) return work;
    for (const other of this.#all) {
      if (
        other.replica === replica ||
        !overlap(work, other) ||
        this.#world.ousting?.excuses(other.replica, replica)
      )
        continue;
      other.supersededBy = replica.name;
      if (open.includes(other))
        this.#world.violated(`keys of ${name} are open to both ${other.replica.name} and ${replica.name}`);
    }
    return work;
  }

  end(work: Work, shards: readonly number[]): void {
    this.#world.note(`${work.replica.name} ends on ${shards.length} shards of ${work.name}`);
    for (const shard of shards) work.shards.delete(shard);
    if (work.shards.size === 0) this.#all.delete(work);
  }

  /** As a controller's client does. */
  write({ replica, name, term, supersededBy }: Work): void {
    try {
      term.check();
    } catch {
      return;
    }
    // By the server's account, and with room for a clock that is slow.
    if (this.#world.clock.now - replica.renewedAt > replica.timing.renewDeadlineMs / replica.speed)
      this.#world.violated(`${replica.name} wrote for ${name} after its renew deadline`);
    if (supersededBy)
      this.#world.violated(`${replica.name} wrote for ${name} after ${supersededBy} took over`);
  }

  writeAll(replica): void {
    for (const work of [...this.#all]) if (work.replica === replica) this.write(work);
  }
}
