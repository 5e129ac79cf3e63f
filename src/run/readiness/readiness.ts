import type { Source } from "../../cluster/source.js";
import { isBuiltIn } from "../../kube/built-in.js";
import type { KubeObject, UntypedObject } from "../../kube/objects.js";
import { hasRule, whyBuiltInNotReady } from "./built-in.js";
import { judgeCustom } from "./custom.js";
import { ASSUMED, CONFIRMED, confirmedUnless, notReady, type Verdict } from "./verdict.js";

/** The user's own check, in place of the rules. */
export type ReadyCheck = (object: UntypedObject) => unknown;

/** Why a child or a reference is not ready, or `undefined` if it is. Throws whatever `ready` throws. */
export function whyNotReady(source: Source, object: KubeObject, ready?: ReadyCheck): string | undefined {
  return judgeReadiness(source, object, ready).why;
}

/** As `whyNotReady`, but it also tells whether anything shows that a ready object works. */
export function judgeReadiness(
  { resource, served }: Source,
  object: KubeObject,
  ready?: ReadyCheck,
): Verdict {
  if (object.metadata.deletionTimestamp) return notReady("it is being deleted");
  if (ready) return ask(ready, object);
  const { name, metadataOnly } = resource;
  if (!isBuiltIn(name)) return metadataOnly ? ASSUMED : judgeCustom(name, served ?? {}, object);
  if (metadataOnly) return hasRule(name) ? ASSUMED : CONFIRMED;
  return confirmedUnless(whyBuiltInNotReady(name, object));
}

function ask(ready: ReadyCheck, object: KubeObject): Verdict {
  const answer = ready(object as UntypedObject);
  if (!(answer instanceof Promise)) return answer ? CONFIRMED : notReady('its "ready" function says no');
  // A rejection that nobody awaits would end the process.
  answer.catch(() => {});
  throw new TypeError('"ready" must answer at once, and not with a promise');
}
