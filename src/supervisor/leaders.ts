import type { Observable } from "rxjs";
import { childOf, subscribe } from "../async/signals.js";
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

/** A term that is also lost when a leader takes up this work. It is for one run, after which `over` must fire. */
export function untilLeaderComes(term: Term, leaders: Leaders, work: Work, over: AbortSignal): Term {
  const end = childOf(term.ended, over);
  subscribe(leaders.changed$, end.signal, () => {
    if (leaders.obstacle(work)) end.abort("LeaseLost");
  });
  return { ended: end.signal, check: () => term.check() };
}
