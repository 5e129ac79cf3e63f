import { NEVER, type Observable } from "rxjs";
import { childOf, release, subscribe } from "../async/signals.js";
import type { Report } from "../definitions/report.js";
import type { Served } from "../kube/served.js";
import type { Term } from "../run/lifetime.js";

/** A controller or a leader task. */
export interface Work {
  readonly name: string;
  /** The kind that a controller reconciles. */
  readonly served?: Pick<Served, "name" | "namespaced">;
}

/** The deployed leaders, whose controllers and tasks a process without election leaves to them. */
export interface Leaders {
  /** Why this process must not do this work, if so. */
  obstacle(work: Work): Report | undefined;
  readonly changed$: Observable<unknown>;
}

/** The term of one run, which is also lost when a leader takes up this work. End it once the run is over. */
export function untilLeaderComes(
  term: Term,
  leaders: Leaders | undefined,
  work: Work,
): Term & { end(): void } {
  const lost = childOf(term.ended);
  subscribe(leaders?.changed$ ?? NEVER, lost.signal, () => {
    if (leaders?.obstacle(work)) lost.abort("LeaseLost");
  });
  return { ended: lost.signal, check: () => term.check(), end: () => release(lost) };
}
