import type { Source } from "../../cluster/source.js";
import type { ChildResult, ChildrenResult } from "../../definitions/children.js";
import type { ExplainedChild } from "../../definitions/explanation.js";
import { clip, firstFew } from "../../input/text.js";
import { messageWithoutValues } from "../../kube/client/sent-values.js";
import type { KubeObject } from "../../kube/objects.js";
import { isDone } from "./plan.js";

/** A condition's message may have 32 KiB. */
const MOST_NAMED = 20;
const REASON_BYTES = 1000;
const MOST_IN_HISTORY = 20;
const REPLACED =
  'it is being replaced by an earlier entry of its anyOf, once a status or a "ready" function shows that to work';

export interface Failure {
  readonly source: Source;
  readonly object: KubeObject;
  readonly verb: "apply" | "delete";
  readonly error: unknown;
}

export function resultFor(children: readonly ChildResult[]): ChildrenResult {
  const open = children.filter(({ state }) => !isDone(state));
  const failed = open.filter(({ state }) => state === "failed");
  const ready = open.length === 0;
  const lines = [...new Set([...failed, ...open])].map(
    ({ resource, name, message = "" }) => `${resource} "${name}": ${clip(message, REASON_BYTES)}`,
  );
  const condition = {
    type: "Ready",
    status: ready ? "True" : "False",
    reason: ready ? "ChildrenReady" : failed.length > 0 ? "ChildFailed" : "ChildrenNotReady",
    message: firstFew(lines, MOST_NAMED),
  } as const;
  return { ready, condition, children };
}

/** Fails the reconcile whose children it names. `errors` has what each one threw. */
export class ChildrenError extends AggregateError {
  override readonly name = "ChildrenError";

  constructor(failures: readonly Failure[]) {
    const errors = failures.map(({ error }) => error);
    const lines = failures.map(
      ({ source, object, verb, error }) =>
        `cannot ${verb} ${source.resource.name} "${object.metadata.name}": ${clip(messageWithoutValues(error), REASON_BYTES)}`,
    );
    // Sorted, so that the same failures read the same whichever answer came first.
    super(errors, firstFew(lines.sort(), MOST_NAMED));
  }
}

/** What a history keeps. The other states' messages are made of the child's fields, or are in the turn's error. */
export function explainChildren(
  children: readonly ChildResult[],
  staying: readonly ChildResult[],
): ExplainedChild[] {
  const explain = ({ resource, name, state, message }: ChildResult, otherwise?: string): ExplainedChild => ({
    resource,
    name,
    state,
    message: state === "waiting" || state === "skipped" ? message : otherwise,
  });
  return [...children.map((each) => explain(each)), ...staying.map((each) => explain(each, REPLACED))]
    .sort((a, b) => Number(a.state === "ready") - Number(b.state === "ready"))
    .slice(0, MOST_IN_HISTORY);
}
