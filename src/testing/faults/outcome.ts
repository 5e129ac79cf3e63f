import { isUtf8 } from "node:buffer";
import { isRecord } from "../../input/validation.js";
import { MARK_PREFIX } from "../../kube/child-marks.js";
import { idOf, type KubeObject } from "../../kube/objects.js";

/** What a play has led to: for each kind its objects by their keys, and under `outside` the state outside the cluster. */
export type Outcome = Record<string, unknown>;

export const OUTSIDE = "outside";
/** Stands for the play's namespace. */
export const NAMESPACE = "NAMESPACE";

const TIME = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)/g;
const IN_SPEC = /^\w+\.spec\./;
const UID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g;

/** They say how an object came about, or the server picks them from so few that two plays can agree by chance. */
const INCIDENTAL = [
  ...["uid", "resourceVersion", "generation", "managedFields"].map((field) => `metadata.${field}`),
  `metadata.annotations.${MARK_PREFIX}*`,
  ...["clusterIP", "clusterIPs", "healthCheckNodePort", "ports.*.nodePort"].map(
    (field) => `Service.spec.${field}`,
  ),
];

/** A test for the paths, such as `Job.spec.template`, that are to be left out. A pattern need not name a kind. */
export function ignoring(patterns: readonly string[]): (path: string) => boolean {
  const sources = [...INCIDENTAL, ...patterns].map((pattern) =>
    pattern.replace(/[^\w*]/g, "\\$&").replaceAll("*", ".*"),
  );
  const ignored = new RegExp(`^(\\w+\\.)?(${sources.join("|")})$`);
  return (path) => ignored.test(path);
}

/**
 * Leaves out or renames all that is known to differ from play to play. Across a restart within one play, the times in a spec
 * are kept: a new one in a pod's template restarts the pods.
 */
export function outcomeOf(
  { objects, outside }: { readonly objects: readonly KubeObject[]; readonly outside: unknown },
  namespace: string,
  isIgnored: (path: string) => boolean,
  { keepsTimesInSpec = false } = {},
): Outcome {
  const owners = new Map(
    objects.map(({ kind, metadata }) => [metadata.uid, `<the UID of ${kind} ${metadata.name}>`]),
  );
  const withTimes = (text: string): string =>
    text.replace(UID, (uid) => owners.get(uid) ?? uid).replaceAll(namespace, NAMESPACE);
  const plainText = (text: string): string => withTimes(text).replace(TIME, "<a time>");

  function plain(value: unknown, path: string): unknown {
    if (isIgnored(path)) return undefined;
    if (typeof value === "string")
      return keepsTimesInSpec && IN_SPEC.test(path) ? withTimes(value) : plainText(value);
    if (value instanceof Date) return "<a time>";
    if (value instanceof Uint8Array) return Buffer.from(value).toString("hex");
    if (value instanceof Map) return plain(Object.fromEntries(value), path);
    if (value instanceof Set || Array.isArray(value))
      return [...value].map((item, index) => plain(item, `${path}.${index}`));
    if (!isRecord(value)) return typeof value === "function" ? undefined : value;
    const entries = Object.entries(value).map(([key, field]) => [
      plainText(key),
      plain(field, `${path}.${key}`),
    ]);
    return Object.fromEntries(entries.filter(([, field]) => field !== undefined));
  }

  const kinds: Record<string, Outcome> = {};
  for (const object of objects) {
    const { apiVersion, kind = "", metadata } = object;
    if (isIgnored(kind)) continue;
    const isKindOfTwoGroups = objects.some((other) => other.kind === kind && other.apiVersion !== apiVersion);
    const key = `${plainText(idOf(metadata))}${isKindOfTwoGroups ? ` in ${apiVersion}` : ""}`;
    kinds[kind] = { ...kinds[kind], [key]: plain(comparable(object), kind) };
  }
  return { ...kinds, [OUTSIDE]: plain(outside, OUTSIDE) };
}

/** The object with its conditions by their types, with generations as current or behind, and with a Secret's values as text. */
function comparable(object: KubeObject): unknown {
  const { kind, metadata, status, data } = object as KubeObject & Record<string, unknown>;
  const judged = (part: Record<string, unknown>): Record<string, unknown> => ({
    ...part,
    observedGeneration:
      part.observedGeneration && (part.observedGeneration === metadata.generation ? "current" : "behind"),
  });
  const byType = (conditions: unknown): unknown =>
    Array.isArray(conditions) && conditions.every(isRecord)
      ? Object.fromEntries(conditions.map((condition) => [condition.type, judged(condition)]))
      : conditions;
  const decoded = (values: Record<string, unknown>): object =>
    Object.fromEntries(Object.entries(values).map(([key, value]) => [key, textOf(`${value ?? ""}`)]));
  return {
    ...object,
    metadata: { ...metadata, finalizers: metadata.finalizers?.toSorted() },
    status: isRecord(status) ? { ...judged(status), conditions: byType(status.conditions) } : status,
    data: kind === "Secret" && isRecord(data) ? decoded(data) : data,
  };
}

function textOf(base64: string): string {
  const bytes = Buffer.from(base64, "base64");
  return isUtf8(bytes) ? bytes.toString() : base64;
}
