import { isDeepStrictEqual } from "node:util";
import { declarationsOf } from "../definitions/declarations.js";
import type { Controller } from "../definitions/types.js";
import { InputError } from "../input/validation.js";
import { canAllHold, parseLabelSelector } from "../kube/selectors.js";

/** Of two controllers with one finalizer on one object, the first to finish would cut the other's clean-up short. */
export function checkFinalizers(controllers: readonly Controller[]): void {
  const finalizing = controllers.filter(({ finalizer }) => finalizer);
  for (const [index, one] of finalizing.entries()) {
    const other = finalizing
      .slice(0, index)
      .find((each) => each.finalizer === one.finalizer && overlap(each, one));
    if (other)
      throw new InputError(
        `the controllers "${other.name}" and "${one.name}" can put the finalizer "${one.finalizer}" on the same ` +
          `object, which would go when only one has cleaned up. Give one of them another finalizer.`,
      );
  }
}

/** Whether they can reconcile the same object. Field selectors that differ, and CRDs that are yet to come, cannot be judged. */
function overlap(a: Controller, b: Controller): boolean {
  if ((a.clusters ?? "host") !== (b.clusters ?? "host")) return false;
  const [first, second] = [declarationsOf(a), declarationsOf(b)];
  const [one, other] = [first.primary[0], second.primary[0]];
  if (!one || !other) return isDeepStrictEqual(first.each, second.each);
  const labels = [one, other].flatMap(({ labelSelector = "" }) => parseLabelSelector(labelSelector));
  const fieldsDiffer = one.fieldSelector && other.fieldSelector && one.fieldSelector !== other.fieldSelector;
  return one.name === other.name && !fieldsDiffer && canAllHold(labels);
}
