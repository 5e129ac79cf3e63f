import { defer, distinctUntilChanged, finalize, map, mergeMap, type Observable } from "rxjs";
import type { Problem } from "../cache/informer.js";
import type { Cluster } from "../cluster/cluster.js";
import type { Source } from "../cluster/source.js";
import type { ConditionContext } from "../definitions/context.js";
import { freeze, type KeyLike, type KubeObject, keyOf } from "../kube/objects.js";
import { checkResourceRef, type ResourceRef, toResource } from "../kube/resource.js";
import { allOf, selectName } from "../kube/selectors.js";
import { idIn } from "../run/reads/cache-reader.js";
import { followSource } from "./follow-source.js";

/** The `observe` of a condition. Each call caches one object, and `onProblem` says if any cannot be read. */
export function createObserve(
  cluster: Cluster,
  user: string,
  onProblem: (problem: Problem | undefined) => void,
): ConditionContext["observe"] {
  /** Of each subscription. */
  const problems = new Map<object, Problem | undefined>();
  const report = (): void => onProblem([...problems.values()].find(Boolean));
  const observe = (ref: ResourceRef, like: KeyLike): Observable<KubeObject | undefined> =>
    defer(() => {
      if (typeof ref === "string") checkResourceRef(ref, "observe()");
      const { namespace, name } = keyOf(like);
      const whole = toResource(ref);
      const resource = { ...whole, fieldSelector: allOf(whole.fieldSelector, selectName(name)) };
      return followSource({ cluster, user, resource, namespaces: namespace ? [namespace] : [] }).pipe(
        mergeMap((source) => {
          const id = idIn(source, like);
          problems.set(resource, problemOf(source));
          report();
          return source.absent || source.listed ? [source.get(id)] : [];
        }),
        distinctUntilChanged(),
        map(freeze),
        finalize(() => {
          problems.delete(resource);
          report();
        }),
      );
    });
  return observe as ConditionContext["observe"];
}

/** A kind that is served in none of the accepted versions may have the object. */
function problemOf(source: Source): Problem | undefined {
  const isOutOfReach = source.known && !source.absent && !source.served;
  return isOutOfReach ? { reason: "ListFailed", message: source.excuse } : source.problem;
}
