import { ApiError } from "oncrd";
import { of } from "rxjs";
import { conditionally } from "../../../src/kube/client/conditional-writer.js";
import { resourceVersionOf } from "../../support/revisions.js";

export const KINDS = [
  { apiVersion: "v1", kind: "ConfigMap", name: "configmaps" },
  { apiVersion: "v1", kind: "Secret", name: "secrets" },
  { apiVersion: "apps/v1", kind: "Deployment", name: "deployments.apps" },
  { apiVersion: "v1", kind: "PersistentVolumeClaim", name: "persistentvolumeclaims" },
];
export const HOME = "ops";
export const NAMESPACES = [HOME, "prod"];

const FIELDS = ["apiVersion", "kind", "metadata", "data", "name", "namespace", "labels", "annotations"];

export const idOf = ({ kind, metadata }) => `${kind}/${metadata.namespace ?? HOME}/${metadata.name}`;

export const isClaim = (id) => id.startsWith("PersistentVolumeClaim/");

/** As much of an API server, behind a client, as stacks use. It refuses the typos that a real one does. */
export function simulateCluster(onDelete: (id: string, stack: string | undefined) => void) {
  const objects = new Map();
  let revision = 0;
  const kindOf = (resource) => KINDS.find(({ name }) => name === resource.name).kind;
  const keyOf = (resource, key) => idOf({ kind: kindOf(resource), metadata: key.metadata ?? key });
  const refuse = (code, message) => Promise.reject(new ApiError({ code, message }));

  function store(resource, metadata) {
    const object = {
      kind: kindOf(resource),
      metadata: { ...metadata, resourceVersion: resourceVersionOf(++revision) },
    };
    object.metadata.uid = objects.get(idOf(object))?.metadata.uid ?? `uid-${revision}`;
    objects.set(idOf(object), object);
    return object;
  }

  const client = {
    conditionally: (...call) => conditionally(client, new AbortController().signal, ...call),
    get: async (resource, key) => objects.get(keyOf(resource, key)),
    list: async (resource, { namespace, labels = {} }) =>
      [...objects.values()].filter(
        ({ kind, metadata }) =>
          kind === kindOf(resource) &&
          metadata.namespace === namespace &&
          Object.entries(labels).every(([key, value]) => metadata.labels?.[key] === value),
      ),
    create: async (resource, { metadata }) =>
      typeof resource === "string" ? { status: { userInfo: { username: "me" } } } : store(resource, metadata),
    async apply(resource, object) {
      const { uid: _, resourceVersion, ...metadata } = object.metadata;
      const stored = objects.get(keyOf(resource, object));
      if (stored && stored.metadata.resourceVersion !== resourceVersion) return refuse(409, "changed");
      const fields = Object.keys({ ...object, ...metadata });
      if (fields.some((field) => !FIELDS.includes(field))) return refuse(500, "field not declared in schema");
      if (!NAMESPACES.includes(metadata.namespace)) return refuse(404, "no such namespace");
      if (!/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/.test(metadata.name)) return refuse(422, "invalid name");
      return store(resource, metadata);
    },
    async patch(resource, key, patch) {
      const { metadata } = objects.get(keyOf(resource, key));
      if (patch.metadata.resourceVersion !== metadata.resourceVersion) return refuse(409, "changed");
      const merged = (field) => ({ ...metadata[field], ...patch.metadata[field] });
      return store(resource, { ...metadata, labels: merged("labels"), annotations: merged("annotations") });
    },
    async delete(resource, object, { ifUnchanged }) {
      const id = keyOf(resource, object);
      if (ifUnchanged && objects.has(id) && objects.get(id) !== object) return refuse(409, "changed");
      const set = object.metadata.labels["applyset.kubernetes.io/part-of"];
      const parent = [...objects.values()].find(
        ({ metadata }) => metadata.labels["applyset.kubernetes.io/id"] === set,
      );
      if (objects.delete(id)) onDelete(id, parent?.metadata.name.replace("oncrd-stack-", ""));
    },
  };

  function served({ kind, apiVersion, group }) {
    const isMeant = (each) =>
      apiVersion ? each.apiVersion === apiVersion : each.apiVersion.slice(0, -3) === group;
    const found = KINDS.find((each) => each.kind === kind && isMeant(each));
    return of(found && { name: found.name, namespaced: true });
  }

  return {
    client,
    served,
    ids: () => [...objects.keys()].sort(),
    isMember: (id) => Boolean(objects.get(id).metadata.labels["applyset.kubernetes.io/part-of"]),
  };
}
