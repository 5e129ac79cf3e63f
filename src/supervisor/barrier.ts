import { Subject } from "rxjs";
import { onAbort, subscribe } from "../async/signals.js";
import type { Report } from "../definitions/report.js";
import type { CachedKinds } from "../run/reads/cached-kinds.js";
import { notReady } from "./plan.js";

/** Holds each controller of a group back until the caches of all have synced. */
export class Barrier {
  readonly changed$ = new Subject<void>();
  readonly #members: Map<string, CachedKinds | undefined>;

  constructor(names: readonly string[]) {
    this.#members = new Map(names.map((name) => [name, undefined]));
  }

  join(name: string, kinds: CachedKinds, signal: AbortSignal): void {
    if (!this.#members.has(name)) return;
    this.#members.set(name, kinds);
    onAbort(signal, () => this.#members.set(name, undefined));
    subscribe(kinds.changed$, signal, () => this.changed$.next());
    this.changed$.next();
  }

  /** Set while another member has not synced; with a report if it cannot. */
  laggard(own: string): { failing?: Report } | undefined {
    const others = [...this.#members].filter(([name, kinds]) => name !== own && !kinds?.ready);
    for (const [name, kinds] of others) {
      if (kinds?.obstacle) return { failing: notReady(name, { state: "starting", ...kinds.obstacle }) };
    }
    return others.length > 0 ? {} : undefined;
  }
}
