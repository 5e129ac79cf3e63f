import { randomBytes, randomUUID } from "node:crypto";
import { fromJson, throughJson, toJson } from "../../../input/json.js";
import { hasCode } from "../../../kube/errors.js";
import type { KubeObject } from "../../../kube/objects.js";
import type { ApiRequest } from "../../../kube/transport.js";
import { withoutAllocationsOf } from "../../../run/children/repair/assigned.js";
import { isApply, withMetadata } from "./edits.js";
import type { Planned } from "./planned.js";
import { pathOf, type Target } from "./target.js";

const RANDOM_LETTERS = 12;

/** What the planning of a write may ask. */
export interface Server {
  /** A write is a dry run. */
  send(request: ApiRequest): Promise<KubeObject>;
  /** Whether an earlier write would have made an object of this name. */
  wouldHave(name: string): boolean;
}

type Created = Pick<Planned, "after" | "unchecked">;

/** What a POST or an apply would make. `namesake` is the stored object that would have been deleted by then. */
export async function create(
  server: Server,
  target: Target,
  request: ApiRequest,
  namesake: KubeObject | undefined,
): Promise<Created> {
  try {
    return {
      after: await (namesake ? createBeside(server, target, request, namesake) : server.send(request)),
    };
  } catch (error) {
    // Such as its Namespace, or a Pod's ServiceAccount.
    const missing = hasCode(error, 403, 404) && /"([^"]+)" not found/.exec(error.message)?.[1];
    if (!missing || !server.wouldHave(missing)) throw error;
    const after = asSent(request.body as KubeObject, target);
    return { after, unchecked: "it depends on an object that does not exist yet" };
  }
}

/** Only under another name does the server answer with the new object, and so with its defaults. */
async function createBeside(
  server: Server,
  target: Target,
  request: ApiRequest,
  namesake: KubeObject,
): Promise<KubeObject> {
  const { name } = namesake.metadata;
  const wanted = withMetadata(request.body as KubeObject, { resourceVersion: undefined });
  const body = withoutAllocationsOf(namesake, wanted, { name: target.resource });
  const alias = `${name.slice(0, -RANDOM_LETTERS) || "x"}${randomBytes(RANDOM_LETTERS / 2).toString("hex")}`;
  const collection = pathOf({ ...target, name: undefined });
  const path = isApply(request) ? pathOf({ ...target, name: alias }) : collection;
  try {
    const answer = await server.send({ ...request, path, body: withMetadata(body, { name: alias }) });
    const created = fromJson(toJson(answer).replaceAll(alias, name)) as KubeObject;
    if (body === wanted) return created;
    // The addresses and ports that it asks for will be free by then.
    return { ...created, ...{ spec: { ...specOf(created), ...specOf(throughJson(wanted)) } } };
  } catch (error) {
    if (!hasCode(error, 400, 403, 422)) throw error;
  }
  // A rule may want that very name. The server finds a name taken only after all its other checks.
  const query = { fieldManager: request.query?.fieldManager };
  await server
    .send({ ...request, method: "POST", path: collection, query, headers: {}, body })
    .catch((error) => {
      if (!hasCode(error, 409)) throw error;
    });
  return asSent(wanted, target);
}

function specOf(object: KubeObject): object | undefined {
  return (object as { spec?: object }).spec;
}

function asSent(body: KubeObject, { namespace }: Target): KubeObject {
  const { name = `${body.metadata.generateName}xxxxx` } = body.metadata;
  return throughJson(withMetadata(body, { namespace, name, uid: randomUUID(), generation: 1 }));
}
