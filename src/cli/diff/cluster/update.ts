// A dry run starts from what is stored. So a second write is made here first, and the server then checks the sum of both.
import { throughJson } from "../../../input/json.js";
import { MERGE_PATCH } from "../../../kube/client/endpoint.js";
import type { KubeObject, UntypedObject } from "../../../kube/objects.js";
import type { ApiRequest } from "../../../kube/transport.js";
import { fieldChanges } from "../report/fields.js";
import type { Server } from "./creation.js";
import { changesBetween, checkPreconditions, edited, isApply, serversOwn, withMetadata } from "./edits.js";
import { isStored, type Planned } from "./planned.js";

export interface Updated extends Pick<Planned, "appliers" | "unchecked"> {
  readonly after: KubeObject;
  /** The stored version that the server started from, if it was asked. */
  readonly basis?: string | undefined;
}

/** What a PATCH or a PUT would make of an object that exists by then. */
export async function update(
  server: Server,
  planned: Planned,
  request: ApiRequest,
  part: "main" | "status",
): Promise<Updated> {
  const current = planned.after as UntypedObject;
  const manager = isApply(request) && String(request.query?.fieldManager);
  const applier = (planned.appliers[part] ?? manager) === manager && manager;
  const appliers = { ...planned.appliers, [part]: applier };
  if (current === planned.before) {
    const after = await server.send(request);
    return { after, appliers, basis: after.metadata.resourceVersion };
  }

  const wanted = edited(current, request);
  checkPreconditions(wanted.metadata, current);
  const { managedFields = current.metadata.managedFields } = wanted.metadata;
  const joined = (written: UntypedObject): UntypedObject => {
    if (part === "status") return { ...current, status: written.status };
    return planned.appliers.status === undefined ? written : { ...written, status: current.status };
  };
  if (!isStored(planned)) {
    const after = withMetadata(joined(wanted), { ...serversOwn(current), managedFields });
    const isNews = fieldChanges(current, after).length > 0;
    return {
      after,
      appliers,
      unchecked: planned.unchecked ?? (isNews ? "it is changed again after it is made" : undefined),
    };
  }

  const { before } = planned;
  // An apply replaces all that its manager has applied before, so the server's own answer is right.
  const sum = applier
    ? { ...request, body: withMetadata(request.body as KubeObject, { resourceVersion: undefined }) }
    : writeOf(before, throughJson(withMetadata(wanted, serversOwn(before))), request);
  const answer = (await server.send(sum)) as UntypedObject;
  const { deletionTimestamp } = current.metadata;
  const after = withMetadata(joined(answer), { deletionTimestamp, ...(!applier && { managedFields }) });
  return { after, appliers, basis: answer.metadata.resourceVersion };
}

/** One write from `before` to `wanted`, that needs the same right as `request`. */
function writeOf(before: KubeObject, wanted: UntypedObject, request: ApiRequest): ApiRequest {
  const query = { fieldManager: request.query?.fieldManager };
  if (request.method === "PUT") return { ...request, query, body: wanted };
  return {
    ...request,
    query,
    headers: { "content-type": MERGE_PATCH },
    body: changesBetween(before, wanted),
  };
}
