import { distinctUntilChanged, Observable } from "rxjs";
import { childOf, release } from "../async/signals.js";
import type { Cluster } from "../cluster/cluster.js";
import { Source } from "../cluster/source.js";
import type { Controller } from "../definitions/types.js";
import { idOf, type KubeObject } from "../kube/objects.js";
import type { Resource } from "../kube/resource.js";
import { hasFinalizer } from "../run/hooks/finalizer.js";

/**
 * For a controller that cannot finalize, as no version that it accepts is served: emits what to say of the
 * deletions that hang on it, or `undefined` while none does. Metadata is the same in every version.
 */
export function followStranded(
  cluster: Cluster,
  { name: user, finalizer, finalizeOnLeave }: Controller,
  { name, versions, labelSelector }: Resource,
): Observable<string | undefined> {
  const remedy = `To release them, have the CRD serve ${versions?.join(" or ") ?? "a version"} again, or run a build that accepts a served version. To skip their clean-up, remove the finalizer with "kubectl edit".`;
  const waits = (object: KubeObject | undefined): boolean => hasFinalizer(object, finalizer);

  return new Observable<string | undefined>((subscriber) => {
    const stop = childOf();
    let waiting = new Set<string>();

    function emit(): void {
      const entry = cluster.catalog.peek(name);
      const uncounted = !source.listed && source.settled && entry.state === "served" && entry.terminating;
      const { size } = waiting;
      const subject =
        size === 1 ? "1 object waits" : size > 1 ? `${size} objects wait` : uncounted && "Objects may wait";
      subscriber.next(subject ? `${subject} for its finalizer "${finalizer}". ${remedy}` : undefined);
    }

    function recount(): void {
      waiting = new Set(
        source
          .all()
          .filter(waits)
          .map(({ metadata }) => idOf(metadata)),
      );
      emit();
    }

    // A field selector may mean nothing in another version, so it is left out.
    const resource = { name, metadataOnly: true, ...(!finalizeOnLeave && { labelSelector }) };
    const source = new Source(
      { cluster, user, resource, deletingOnly: true, onHealth: recount },
      stop.signal,
    );
    source.listen((id, _, current) => {
      if (waits(current)) waiting.add(id);
      else waiting.delete(id);
      emit();
    }, stop.signal);
    recount();
    return () => release(stop);
  }).pipe(distinctUntilChanged());
}
