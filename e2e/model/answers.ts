import { ApiError } from "../../src/kube/errors.js";
import type { ApiRequest } from "../../src/kube/transport.js";
import { resourceVersionOf, revisionIn } from "../support/revisions.js";
import { type Change, CRDS, DEFINITIONS, isSelected, RESOURCES, type State, type Stored } from "./state.js";

/** What a path names. */
export interface Target {
  readonly resource: string;
  readonly version: string;
  readonly name: string | undefined;
}

export function targetOf(path: string): Target | undefined {
  const [, group, version = "", plural, name] =
    /^\/(?:api|apis\/([^/]+))\/(v\d)\/(\w+)(?:\/(.+))?$/.exec(path) ?? [];
  if (!plural) return undefined;
  return { resource: group && plural !== DEFINITIONS ? `${plural}.${group}` : plural, version, name };
}

export function checkServed(state: State, { resource, version }: Target): void {
  if (resource !== DEFINITIONS && !state.versionsOf(resource).includes(version))
    throw new ApiError({ code: 404 });
}

/** What a healthy API server answers now. */
export function answer(state: State, request: ApiRequest): unknown {
  const { method, path, body } = request;
  const target = targetOf(path);
  if (!target) return path === "/readyz" ? "ok" : discovery(state, path);
  checkServed(state, target);
  const { resource, name } = target;
  const { objects } = state.of(resource);
  if (method === "POST") return shaped(request, create(state, resource, body as Stored));
  if (!name) return list(state, resource, request);
  const object = objects.get(name);
  if (!object) throw new ApiError({ code: 404, reason: "NotFound", details: { name } });
  if (method === "DELETE") {
    state.delete(resource, name);
    const lingering = objects.get(name);
    const apiVersion = path.split("/").slice(2, -2).join("/");
    if (lingering) return { ...lingering, apiVersion, kind: resource };
    return { kind: "Status", metadata: {}, details: { name, uid: object.metadata.uid } };
  }
  if (method !== "PATCH") return resource === DEFINITIONS ? definition(object) : shaped(request, object);
  const patch = body as Stored;
  const { uid = object.metadata.uid, resourceVersion = object.metadata.resourceVersion } =
    patch.metadata ?? {};
  if (uid !== object.metadata.uid || resourceVersion !== object.metadata.resourceVersion)
    throw new ApiError({ code: 409, reason: "Conflict" });
  return shaped(request, state.put(resource, name, patch));
}

function create(state: State, resource: string, object: Stored): Stored {
  const { name } = object.metadata;
  if (state.of(resource).objects.has(name)) throw new ApiError({ code: 409, reason: "AlreadyExists" });
  return state.put(resource, name, object);
}

function list(state: State, resource: string, request: ApiRequest): object {
  const { query = {} } = request;
  const collection = state.of(resource);
  const revision =
    query.resourceVersionMatch === "Exact" ? revisionIn(query.resourceVersion) : state.revision;
  if (revision < collection.oldest) throw new ApiError({ code: 410, reason: "Expired" });
  if (revision > state.revision)
    throw new ApiError({ code: 504, reason: "Timeout", message: "Too large resource version" });
  const items = [...collection.at(revision).values()].filter((each) =>
    isSelected(each, query.labelSelector, query.fieldSelector),
  );
  if (query.limit === 1) return table(items.slice(0, 1), revision);
  if (resource === DEFINITIONS) return table(items, revision);
  const metadata = { resourceVersion: resourceVersionOf(revision) };
  return { metadata, items: items.map((each) => shaped(request, each)) };
}

/** An object whole, or its metadata alone if the request asks for that. */
function shaped({ headers }: ApiRequest, object: Stored): Stored {
  return headers?.accept?.includes("PartialObjectMetadata") ? { metadata: object.metadata } : object;
}

/** A change as a watch with these selectors shows it, if it does. */
export function eventOf(resource: string, request: ApiRequest, change: Change): object | undefined {
  const { query = {} } = request;
  const [was, is] = [change.previous, change.current].map((object) =>
    isSelected(object, query.labelSelector, query.fieldSelector),
  );
  if (!was && !is) return undefined;
  const object = (is ? change.current : change.previous) as Stored;
  const metadata = { ...object.metadata, resourceVersion: resourceVersionOf(change.revision) };
  return {
    type: was && is ? "MODIFIED" : is ? "ADDED" : "DELETED",
    object:
      resource === DEFINITIONS ? table([object], change.revision) : shaped(request, { ...object, metadata }),
  };
}

function table(objects: readonly Stored[], revision: number): object {
  return {
    metadata: { resourceVersion: resourceVersionOf(revision) },
    rows: objects.map(({ metadata }) => ({ cells: [metadata.name] })),
  };
}

function definition({ metadata, versions = [], established }: Stored): object {
  return {
    metadata,
    spec: {
      scope: "Cluster",
      names: { kind: metadata.name },
      versions: versions.map((name, index) => ({ name, served: true, storage: index === 0 })),
    },
    status: { conditions: established ? [{ type: "Established", status: "True" }] : null },
  };
}

function discovery(state: State, path: string): object {
  const names = RESOURCES.filter((name) => (path === "/apis") === CRDS.some((crd) => crd === name));
  return {
    items: names.map((name) => {
      const [resource, ...group] = name.split(".");
      const resources = [{ resource, scope: "Cluster", responseKind: { kind: name } }];
      const versions = state.versionsOf(name).toSorted().toReversed();
      return {
        metadata: { name: group.join(".") },
        versions: versions.map((version) => ({ version, resources })),
      };
    }),
  };
}
