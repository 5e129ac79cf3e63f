import { ApiError } from "../../src/kube/errors.js";
import type { ApiRequest } from "../../src/kube/transport.js";
import { resourceVersionOf } from "../support/revisions.js";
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
export function answer(state: State, { method, path, query = {}, body }: ApiRequest): unknown {
  const target = targetOf(path);
  if (!target) return path === "/readyz" ? "ok" : discovery(state, path);
  checkServed(state, target);
  const { resource, name } = target;
  const { objects } = state.of(resource);
  if (!name) {
    const items = [...objects.values()].filter((each) =>
      isSelected(each, query.labelSelector, query.fieldSelector),
    );
    if (query.limit === 1) return table(items.slice(0, 1), state.revision);
    return resource === DEFINITIONS
      ? table(items, state.revision)
      : { metadata: { resourceVersion: resourceVersionOf(state.revision) }, items };
  }
  const object = objects.get(name);
  if (!object) throw new ApiError({ code: 404, reason: "NotFound", details: { name } });
  if (method !== "PATCH") return resource === DEFINITIONS ? definition(object) : object;
  const patch = body as Stored;
  const { uid = object.metadata.uid, resourceVersion = object.metadata.resourceVersion } =
    patch.metadata ?? {};
  if (uid !== object.metadata.uid || resourceVersion !== object.metadata.resourceVersion)
    throw new ApiError({ code: 409, reason: "Conflict" });
  return state.put(resource, name, patch);
}

/** A change as a watch with these selectors shows it, if it does. */
export function eventOf(resource: string, { query = {} }: ApiRequest, change: Change): object | undefined {
  const [was, is] = [change.previous, change.current].map((object) =>
    isSelected(object, query.labelSelector, query.fieldSelector),
  );
  if (!was && !is) return undefined;
  const object = (is ? change.current : change.previous) as Stored;
  const metadata = { ...object.metadata, resourceVersion: resourceVersionOf(change.revision) };
  return {
    type: was && is ? "MODIFIED" : is ? "ADDED" : "DELETED",
    object: resource === DEFINITIONS ? table([object], change.revision) : { ...object, metadata },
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
