import { MERGE_PATCH, unlessNotFound } from "../../../kube/client/endpoint.js";
import { ApiError, hasCode } from "../../../kube/errors.js";
import type { KubeObject, ObjectMeta } from "../../../kube/objects.js";
import type { ApiRequest } from "../../../kube/transport.js";
import { create, type Server } from "./creation.js";
import { changesBetween, checkPreconditions, isApply, isGoing, mergePatched, withMetadata } from "./edits.js";
import { isStored, type Planned } from "./planned.js";
import { pathOf, type Target } from "./target.js";
import { update } from "./update.js";

/** Others may change an object between our read and the dry run, and their change must not be shown as ours. */
const TRIES = 5;
const GONE = { after: undefined, isDeleted: true };

/** One write. `target` is the object that it concerns, and `subresource` what it is sent to. */
export interface Write {
  readonly target: Target;
  readonly subresource: string | undefined;
  readonly request: ApiRequest;
}

export interface Outcome {
  readonly planned: Planned;
  /** What the server would answer. */
  readonly answer: object;
}

/** What a write would do after the earlier ones. Throws what the server would refuse it with. */
export async function planWrite(
  server: Server,
  write: Write,
  earlier: Planned | undefined,
): Promise<Outcome> {
  const { target, subresource, request } = write;
  const isDelete = request.method === "DELETE" || subresource === "eviction";
  const isCreate = request.method === "POST" && !isDelete;
  const planned = earlier ?? untouched(target, isCreate ? undefined : await read(server, write));
  if (isDelete) return planDelete(server, write, planned);
  if (!planned.after) {
    if (!isCreate && !(isApply(request) && !subresource)) throw notFound(target);
    const created = await create(server, target, request, planned.before);
    return { planned: { ...planned, ...created, appliers: {} }, answer: created.after as KubeObject };
  }
  if (isCreate) throw refusal(409, "AlreadyExists", "already exists", target);
  return planUpdate(server, write, planned);
}

async function planUpdate(server: Server, write: Write, earlier: Planned): Promise<Outcome> {
  const { subresource, request } = write;
  // The sum of several writes is sent as a PUT with the stored version, which must be the latest.
  const isSumByPut = request.method === "PUT" && isStored(earlier) && earlier.after !== earlier.before;
  let live = isSumByPut ? await read(server, write) : undefined;
  let planned = earlier;
  for (let tries = 1; ; tries++) {
    if (live) planned = rebased(planned, live);
    const { after, basis, ...notes } = await update(
      server,
      planned,
      request,
      subresource === "status" ? "status" : "main",
    );
    const isOvertaken = basis && basis !== planned.before?.metadata.resourceVersion && tries < TRIES;
    live = isOvertaken ? await read(server, write) : undefined;
    if (live) continue;
    const isLetGo = isGoing(after) && !isGoing(planned.after as KubeObject);
    return { planned: { ...planned, ...notes, after, ...(isLetGo && GONE) }, answer: after };
  }
}

async function planDelete(server: Server, { target, request }: Write, planned: Planned): Promise<Outcome> {
  const { before, after } = planned;
  if (!after) throw notFound(target);
  const body = request.body as { preconditions?: Partial<ObjectMeta>; gracePeriodSeconds?: number };
  if (after !== before) checkPreconditions(body.preconditions, after);
  if (isStored(planned))
    await server.send(
      after === before ? request : { ...request, body: { ...body, preconditions: undefined } },
    );
  // A Pod that is terminating goes with or without this write.
  if (after.metadata.deletionTimestamp && body.gracePeriodSeconds === undefined)
    return { planned, answer: after };
  const marked = withMetadata(after, { deletionTimestamp: new Date().toISOString() });
  const status = { kind: "Status", status: "Success", details: { uid: after.metadata.uid } };
  if (isGoing(marked)) return { planned: { ...planned, ...GONE }, answer: status };
  return { planned: { ...planned, after: marked }, answer: request.method === "DELETE" ? marked : status };
}

function untouched(target: Target, stored: KubeObject | undefined): Planned {
  return { target, before: stored, after: stored, appliers: {} };
}

/** The same changes, on a newer version of the stored object. */
function rebased(planned: Planned, live: KubeObject): Planned {
  if (planned.after === planned.before) return untouched(planned.target, live);
  const after = mergePatched(live, changesBetween(planned.before, planned.after)) as KubeObject;
  return { ...planned, before: live, after };
}

/** The right to write does not bring the right to get. */
async function read(server: Server, { target, request }: Write): Promise<KubeObject | undefined> {
  const { signal, method, path } = request;
  try {
    return await server.send({ path: pathOf(target), signal }).catch(unlessNotFound);
  } catch (error) {
    if (!hasCode(error, 403) || method === "PUT") throw error;
    if (method !== "PATCH") return { metadata: { namespace: target.namespace, name: target.name as string } };
    const headers = { "content-type": MERGE_PATCH };
    return server.send({ method, path, headers, body: {}, signal }).catch(unlessNotFound);
  }
}

export function notFound(target: Target): ApiError {
  return refusal(404, "NotFound", "not found", target);
}

function refusal(code: number, reason: string, words: string, { resource, name }: Target): ApiError {
  const details = { name, kind: resource.split(".")[0] };
  return new ApiError({ code, reason, message: `${resource} "${name}" ${words}`, details });
}
