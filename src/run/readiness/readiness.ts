import type { Source } from "../../cluster/source.js";
import type { KubeObject, UntypedObject } from "../../kube/objects.js";
import { whyNotByRules } from "./rules.js";

/** The user's own check, in place of the rules. */
export type ReadyCheck = (object: UntypedObject) => unknown;

/** Why a child or a reference is not ready, or `undefined` if it is. Throws whatever `ready` throws. */
export function whyNotReady(
  { resource }: Source,
  object: KubeObject,
  ready?: ReadyCheck,
): string | undefined {
  if (!ready) return resource.metadataOnly ? undefined : whyNotByRules(resource.name, object);
  const answer = ready(object as UntypedObject);
  if (!(answer instanceof Promise)) return answer ? undefined : 'its "ready" function says no';
  // A rejection that nobody awaits would end the process.
  answer.catch(() => {});
  throw new TypeError('"ready" must answer at once, and not with a promise');
}
