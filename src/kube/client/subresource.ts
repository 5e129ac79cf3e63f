import {
  boolean,
  type Check,
  fields,
  InputError,
  isRecord,
  must,
  oneOf,
  recordOf,
} from "../../input/validation.js";
import { isBuiltInGroup } from "../built-in.js";
import { ApiError, ResourceUnavailableError } from "../errors.js";
import type { KubeObject } from "../objects.js";
import { failureOf } from "../request-summary.js";
import { writeConditionally } from "./conditional.js";
import { type Endpoint, findServed, type Identity, JSON_PATCH, MERGE_PATCH } from "./endpoint.js";
import { checkOperations, type Operations, setting, touchedBy } from "./json-patch.js";
import type { ClientRequest } from "./options.js";
import { summarize } from "./summarize.js";
import type { SubresourceOptions } from "./types.js";

/** These take nothing but a POST. */
const CREATED = ["eviction", "token", "binding"];

type Body = { metadata?: Partial<Identity>; deleteOptions?: { preconditions?: object } };

export async function callSubresource(
  at: Endpoint,
  key: Identity,
  name: string,
  how: SubresourceOptions = {},
): Promise<unknown> {
  const subject = `subresource of ${at.served.name}:`;
  subresourceName(name, `${subject} the name`);
  fields(optionChecks)(how, subject);
  const { body, query, method = CREATED.includes(name) ? "POST" : body ? "PATCH" : "GET" } = how;
  if (body && method === "GET") throw new InputError(`${subject} a GET has no body. Use "query".`);
  if (Array.isArray(body)) {
    if (method !== "PATCH") throw new InputError(`${subject} only a PATCH takes an array as its body`);
    checkOperations(body, `${subject} body`);
  }
  const request = { method, path: `${at.pathOf(key)}/${name}`, query, body };
  try {
    if (method === "GET") return await at.send({ ...request, isText: name === "log" });
    // The subresources of a custom resource ignore the UID of a patch, but do check its resourceVersion.
    const needsPin = key.uid && method === "PATCH" && !isBuiltInGroup(at.served.group);
    return await (needsPin ? writePinned(at, key, request) : write(at, key, request));
  } catch (error) {
    // The server's 404 is the same as for a kind that has gone.
    if (!(error instanceof ResourceUnavailableError)) throw error;
    if ("message" in (await findServed(at.options, at.resource, true))) throw error;
    const message = `${at.served.name} has no subresource "${name}"`;
    throw failureOf(summarize(at.served, request), new ApiError({ code: 404, reason: "NotFound", message }));
  }
}

function write(at: Endpoint, key: Identity, request: ClientRequest, pin?: string): Promise<KubeObject> {
  const { name, uid } = key;
  if (Array.isArray(request.body)) {
    const operations: Operations = request.body;
    // The caller's own resourceVersion comes later, and so wins.
    const body = setting([...setting([], { resourceVersion: pin }), ...operations], { uid });
    const notes = { through: key, touched: touchedBy(body) };
    return at.writeSubresource({ ...request, body }, JSON_PATCH, notes);
  }
  const given = (request.body ?? {}) as Body;
  const body = { ...given, metadata: { name, resourceVersion: pin, ...given.metadata, ...(uid && { uid }) } };
  if (uid && request.path.endsWith("/eviction"))
    body.deleteOptions = {
      ...given.deleteOptions,
      preconditions: { ...given.deleteOptions?.preconditions, uid },
    };
  const type = request.method === "PATCH" ? MERGE_PATCH : undefined;
  return at.writeSubresource({ ...request, body }, type, { through: key });
}

/** Writes on condition of a version that is known to be the key's object's, and not a namesake's. */
async function writePinned(at: Endpoint, key: Identity, request: ClientRequest): Promise<KubeObject> {
  const read = (): Promise<KubeObject> => at.reread(key, request.path);
  return writeConditionally({
    seen: key.resourceVersion ? { metadata: key } : await read(),
    read,
    write: (_, { resourceVersion }) => write(at, key, request, resourceVersion),
    signal: at.options.signal,
  });
}

const subresourceName = must(
  'one word, such as "scale"',
  (name) => typeof name === "string" && /^[a-z][-a-z0-9]*$/i.test(name),
);
const scalar = must("a string, a number or a boolean", (value) => Object(value) !== value && value !== null);

const optionChecks: Record<keyof SubresourceOptions, Check> = {
  method: oneOf("GET", "POST", "PUT", "PATCH"),
  dryRun: boolean,
  body(body, path) {
    if (!isRecord(body) && !Array.isArray(body)) throw new InputError(`${path} must be an object`);
  },
  query(query, path) {
    recordOf(scalar)(query, path);
    const { follow } = query as Record<string, unknown>;
    if (follow)
      throw new InputError(`${path}: "follow" would never be answered. Ask again with "sinceTime".`);
  },
};
