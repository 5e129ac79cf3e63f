import { isDeepStrictEqual } from "node:util";
import { RecentMap } from "../../async/recent-map.js";
import { digestOf } from "../../input/digest.js";
import type { StatusChange } from "./status-changes.js";

const REMEMBERED = 10_000;

/**
 * What the server made of the status values that it did not store as they were sent: it prunes, adds
 * defaults and rewrites. This goes by value and never by field alone, as Go leaves out a 0 but not a 3.
 */
export class StoredForms {
  readonly #digests = new RecentMap<string, string>(REMEMBERED);

  learn(change: StatusChange, stored: unknown): void {
    if (isDeepStrictEqual(change.value, stored)) return;
    this.#digests.set(digestOf(change), digestOf(stored));
  }

  /** Whether the change is known to end as what is stored already. */
  isNoChange(change: StatusChange, stored: unknown): boolean {
    return this.#digests.size > 0 && this.#digests.get(digestOf(change)) === digestOf(stored);
  }
}
