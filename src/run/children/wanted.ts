import { hash } from "node:crypto";
import type { Child } from "../../definitions/children.js";
import { throughJson, toJson } from "../../input/json.js";
import { isRecord } from "../../input/validation.js";
import { isBuiltIn } from "../../kube/built-in.js";
import { KEPT_FOR, keeperName, MARK_PREFIX } from "../../kube/child-marks.js";
import type { KubeObject, UntypedObject } from "../../kube/objects.js";
import { type Resource, toResource } from "../../kube/resource.js";

/** An object that was read and is listed again has these. They would change its digest with every write. */
const SERVERS_OWN = {
  uid: undefined,
  resourceVersion: undefined,
  generation: undefined,
  creationTimestamp: undefined,
  managedFields: undefined,
};

/** What is applied for an entry, but for the annotation that describes it. It shares nothing with the entry. */
export function wantedOf(
  { resource, object, keep }: Child,
  namespace: string | undefined,
  { controller, owner }: { readonly controller: string; readonly owner: KubeObject },
): KubeObject {
  const content = throughJson(object) as UntypedObject;
  const { metadata } = content;
  const labels = withoutMarks(metadata.labels);
  const annotations = withoutMarks(metadata.annotations);
  labels[MARK_PREFIX + controller] = keep ? "kept" : "owned";
  if (keep) annotations[KEPT_FOR] = keeperNameOf(owner);
  Object.assign(metadata, SERVERS_OWN, { namespace, labels, annotations });
  return asApplied(toResource(resource).name, content) as KubeObject;
}

export function keeperNameOf({ apiVersion = "", kind = "", metadata: { name } }: KubeObject): string {
  return keeperName({ apiVersion, kind, name });
}

/** What tells whether a child still is as its entry says. */
export interface Contents {
  /** The order of keys makes no difference. */
  readonly digest: string;
  /** A Secret's values, which are compared instead: its annotations are less well guarded than its data. */
  readonly secrets: Readonly<Record<string, unknown>>;
}

export function contentsOf(wanted: KubeObject, { name, metadataOnly }: Resource): Contents {
  const { data } = wanted as UntypedObject;
  const hides = name === "secrets" && !metadataOnly && isRecord(data);
  const digested = hides ? { ...wanted, data: Object.keys(data).sort() } : wanted;
  return { digest: shortDigest(digested, true), secrets: hides ? data : {} };
}

/** A digest that is the same for entries that differ in nothing but their values. */
export function shapeDigest(wanted: KubeObject): string {
  return shortDigest(wanted, false);
}

/** Children carry it, so the text must stay as it is. Each call of `ctx.children` makes it for each entry. */
function shortDigest(wanted: KubeObject, hasValues: boolean): string {
  // 12 letters are 72 bits.
  return hash("sha256", toJson([canonical(wanted, hasValues)]), "base64url").slice(0, 12);
}

function canonical(value: unknown, hasValues: boolean): unknown {
  if (value === null || value === undefined) return value;
  if (typeof value !== "object") return hasValues ? value : 0;
  if (Array.isArray(value)) return value.map((item) => canonical(item, hasValues));
  const record = value as Record<string, unknown>;
  const keys = Object.keys(record).filter((key) => record[key] !== undefined);
  return { keys: keys.sort(), values: keys.map((key) => canonical(record[key], hasValues)) };
}

/** An owner that is itself a child has marks, and its labels and annotations are often passed on whole. */
function withoutMarks(given: Record<string, string> | undefined): Record<string, string> {
  const rest = { ...given };
  for (const key in rest) if (key.startsWith(MARK_PREFIX) || key === KEPT_FOR) delete rest[key];
  return rest;
}

function asApplied(resource: string, content: Record<string, unknown>): object {
  if (resource === "secrets") return withoutStringData(content);
  const { spec } = content;
  if (!isRecord(spec)) return content;
  // A listed Job that went when it had finished would be made again, and so run again.
  if (resource === "jobs.batch") return { ...content, spec: { ...spec, ttlSecondsAfterFinished: undefined } };
  // A null would take the count from an autoscaler, and set the default.
  return spec.replicas === null && isBuiltIn(resource)
    ? { ...content, spec: { ...spec, replicas: undefined } }
    : content;
}

/** The server would record `stringData` as ours and store `data`, so neither drift nor a removed key would show. */
function withoutStringData({ stringData, ...content }: Record<string, unknown>): object {
  if (!isRecord(stringData)) return { ...content, stringData };
  const encoded = Object.entries(stringData).map(([key, value]) => [
    key,
    typeof value === "string" ? Buffer.from(value).toString("base64") : value,
  ]);
  return { ...content, data: { ...(content.data as object), ...Object.fromEntries(encoded) } };
}
