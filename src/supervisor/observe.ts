import { Observable } from "rxjs";
import { childOf } from "../async/signals.js";
import type { Problem } from "../cache/informer.js";
import type { Cluster } from "../cluster/cluster.js";
import { Source } from "../cluster/source.js";
import type { ConditionContext } from "../definitions/context.js";
import { freeze, type KeyLike, type KubeObject, keyOf } from "../kube/objects.js";
import { checkResourceRef, type ResourceRef, toResource } from "../kube/resource.js";
import { allOf, selectName } from "../kube/selectors.js";
import { idIn } from "../run/reads/cache-reader.js";

/** The `observe` of a condition. Each call caches one object, and `onProblem` says if any cannot be read. */
export function createObserve(
  cluster: Cluster,
  user: string,
  onProblem: (problem: Problem | undefined) => void,
): ConditionContext["observe"] {
  const sources = new Set<Source>();
  const report = (): void => onProblem([...sources].map(problemOf).find(Boolean));
  const observe = (ref: ResourceRef, like: KeyLike): Observable<KubeObject | undefined> =>
    new Observable((subscriber) => {
      if (typeof ref === "string") checkResourceRef(ref, "observe()");
      const { namespace, name } = keyOf(like);
      const whole = toResource(ref);
      const resource = { ...whole, fieldSelector: allOf(whole.fieldSelector, selectName(name)) };
      const stop = childOf();
      let last: KubeObject | undefined | null = null;

      function emit(): void {
        try {
          const id = idIn(source, like);
          report();
          if (!source.absent && !source.listed) return;
          const object = source.get(id);
          if (object === last) return;
          last = object;
          subscriber.next(freeze(object));
        } catch (error) {
          subscriber.error(error);
        }
      }

      const namespaces = namespace ? [namespace] : [];
      const source = new Source({ cluster, user, resource, namespaces, onHealth: emit }, stop.signal);
      source.listen(emit, stop.signal);
      sources.add(source);
      subscriber.add(() => {
        stop.abort("ConditionFalse");
        sources.delete(source);
        report();
      });
      emit();
    });
  return observe as ConditionContext["observe"];
}

/** A kind that is served in none of the accepted versions may have the object. */
function problemOf(source: Source): Problem | undefined {
  const isOutOfReach = source.known && !source.absent && !source.served;
  return isOutOfReach ? { reason: "ListFailed", message: source.excuse } : source.problem;
}
