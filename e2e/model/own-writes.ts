import { revisionIn } from "../support/revisions.js";
import type { Role } from "./cast.js";
import { finds, isList, type Read } from "./plans.js";
import type { Stored } from "./state.js";
import type { World } from "./world.js";

interface Written {
  readonly kind: string;
  readonly name: string;
  readonly revision: number;
  /** Set if the promise for this write ends. */
  readonly promisedUntil?: number | undefined;
}

/** The oracle's account of each controller's writes whose answers have arrived. */
export class OwnWrites {
  readonly #world: World;
  readonly #written = new Map<string, Written[]>();
  /** The revision of each delete that has found its object, under its ticket. */
  readonly #deletes = new Map<number, number>();
  #tickets = 0;

  constructor(world: World) {
    this.#world = world;
  }

  /** A number that no other write has. */
  nextTicket(): number {
    return ++this.#tickets;
  }

  /** A controller that is added again is another controller. */
  forget(name: string): void {
    this.#written.delete(name);
  }

  of({ name }: Role): Written[] {
    const written = this.#written.get(name) ?? [];
    this.#written.set(name, written);
    return written;
  }

  /** A delete names no field manager, and its answer no revision. So it carries its ticket as its grace period. */
  onDelete(body: unknown, object: Stored | undefined): void {
    if (!object) return;
    const { deletionTimestamp, resourceVersion } = object.metadata;
    const revision = deletionTimestamp ? revisionIn(resourceVersion) : this.#world.state.revision + 1;
    this.#deletes.set((body as { gracePeriodSeconds: number }).gracePeriodSeconds, revision);
  }

  revisionOfDelete(ticket: number): number | undefined {
    return this.#deletes.get(ticket);
  }

  /** A read must show each object as it was at some time since each of the writes that came `before` it. */
  checkRead(role: Role, read: Read, found: readonly Stored[], before: readonly Written[]): void {
    const { check, server, state } = this.#world;
    const [verb, kind, which] = read;
    if (server.backup.wasRestored && !server.isCalm(kind)) return;
    const { past } = state.of(kind);
    for (const { name, revision, promisedUntil } of before.filter((each) => each.kind === kind)) {
      if ((!isList(verb) && name !== which) || server.backup.hasLost(revision)) continue;
      if (promisedUntil !== undefined && performance.now() >= promisedUntil) continue;
      const since = past
        .slice(past.findIndex((change) => change.revision === revision))
        .filter(({ previous, current }) => (current ?? previous)?.metadata.name === name);
      const shown = found.find(({ metadata }) => metadata.name === name);
      const isFresh = since.some(({ current }) =>
        shown ? current && describe([current]) === describe([shown]) : !finds(role, read, current),
      );
      check(
        isFresh,
        15,
        `${role.name} got [${describe(found)}] from ${read.join(" ")}, which is older than its write ${revision} to ${name}`,
      );
    }
  }
}

/** With each value, so that a stub or a version's metadata cannot pass for the object. */
export function describe(objects: readonly Stored[]): string {
  return objects
    .map(({ metadata, value }) => `${metadata.name} at ${revisionIn(metadata.resourceVersion)} with ${value}`)
    .join(", ");
}
