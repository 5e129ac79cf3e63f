import { InputError, oneOf, wholeNumber } from "../../input/validation.js";
import { hasCode, isObjectNotFound, ResourceUnavailableError } from "../errors.js";
import type { KubeObject } from "../objects.js";
import type { Resource } from "../resource.js";
import type { Served } from "../served.js";
import { endpointOf, findServed, type Identity } from "./endpoint.js";
import type { ClientOptions, Unavailable } from "./options.js";
import type { DeleteOptions } from "./types.js";

export async function remove(
  options: ClientOptions,
  resource: Resource,
  key: Identity,
  how?: DeleteOptions,
): Promise<void> {
  const body = bodyOf(resource, key, how ?? {});
  const isKindGone = (found: Served | Unavailable): boolean => "absent" in found && found.absent;
  if (isKindGone(await findServed(options, resource))) return;
  const at = await endpointOf(options, resource, how);
  try {
    const query = at.isDryRun ? { dryRun: "All" } : undefined;
    const request = { method: "DELETE", path: at.pathOf(key), query, body } as const;
    const observer = options.observe?.(at.served, request);
    const answer = await at.send<KubeObject & { details?: { uid?: string } }>(request, observer);
    if (at.isDryRun) return;
    const lingers = answer.metadata?.deletionTimestamp !== undefined;
    const uid = answer.details?.uid ?? answer.metadata?.uid;
    observer?.wrote(lingers ? answer : { metadata: { ...key, uid } }, !lingers);
  } catch (error) {
    // The conflict is with a namesake, so the object that was meant has gone.
    if (isObjectNotFound(error) || (key.uid && hasCode(error, 409) && error.message.includes(key.uid)))
      return;
    if (!(error instanceof ResourceUnavailableError && isKindGone(await findServed(options, resource, true))))
      throw error;
  }
}

/** The API's DeleteOptions. */
function bodyOf({ name }: Resource, { uid, resourceVersion: read }: Identity, how: DeleteOptions): object {
  const { ifUnchanged, propagation = "Background", gracePeriodSeconds, dryRun } = how;
  const subject = `delete of ${name}:`;
  // Other unknown options are ignored, but ignoring the API's own name would delete what was meant to stay.
  if ("propagationPolicy" in how)
    throw new InputError(`${subject} unknown option "propagationPolicy". Write "propagation".`);
  if (ifUnchanged && !read)
    throw new InputError(`${subject} "ifUnchanged" needs a resourceVersion. Pass the object.`);
  oneOf("Background", "Foreground", "Orphan")(propagation, `${subject} "propagation"`);
  if (gracePeriodSeconds !== undefined) wholeNumber(0)(gracePeriodSeconds, `${subject} "gracePeriodSeconds"`);
  const resourceVersion = ifUnchanged ? read : undefined;
  return {
    propagationPolicy: propagation,
    gracePeriodSeconds,
    preconditions: uid || resourceVersion ? { uid, resourceVersion } : undefined,
    // The server ignores the query of a delete that has a body.
    dryRun: dryRun ? ["All"] : undefined,
  };
}
