// Which fields differ between two versions of an object, as a person would name them.
import { isDeepStrictEqual } from "node:util";
import { isRecord } from "../../../input/validation.js";
import { KEPT_FOR, MARK_PREFIX } from "../../../kube/child-marks.js";
import type { KubeObject } from "../../../kube/objects.js";

export interface FieldChange {
  /** As in `spec.template.spec.containers[app].image`. An item goes by its name or its type, if each has one. */
  readonly path: string;
  /** Unset if the field is new. */
  readonly from?: unknown;
  /** Unset if the field goes. */
  readonly to?: unknown;
}

const TIMESTAMP = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/;
const ITEM_KEYS = ["name", "type"];
/** The rest of the metadata says which object it is, or is the server's bookkeeping. */
const METADATA = ["labels", "annotations", "finalizers", "ownerReferences"] as const;

export function fieldChanges(before: KubeObject | undefined, after: KubeObject): FieldChange[] {
  return compare(before && contentOf(before), contentOf(after), "");
}

/** An object without what is no change. A time in its `spec` or its `data` stays, as something acts on that. */
function contentOf(object: KubeObject): object {
  const {
    apiVersion: _version,
    kind: _kind,
    metadata,
    status,
    ...rest
  } = object as KubeObject & { status?: unknown };
  const own = Object.fromEntries(METADATA.map((field) => [field, metadata[field]]));
  for (const field of ["labels", "annotations"] as const) {
    const entries = Object.entries(metadata[field] ?? {});
    own[field] = Object.fromEntries(
      entries.filter(([key]) => !key.startsWith(MARK_PREFIX) && key !== KEPT_FOR),
    );
  }
  return { ...rest, metadata: timeless(own), status: timeless(status) };
}

function timeless(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(timeless);
  if (!isRecord(value)) return value;
  const kept = Object.entries(value).filter(
    ([key, inner]) => key !== "observedGeneration" && !(typeof inner === "string" && TIMESTAMP.test(inner)),
  );
  return Object.fromEntries(kept.map(([key, inner]) => [key, timeless(inner)]));
}

function compare(from: unknown, to: unknown, path: string): FieldChange[] {
  if (isDeepStrictEqual(from ?? undefined, to ?? undefined)) return [];
  const [before, after] = [from ?? {}, to ?? {}];
  // In a spec, `{}` can mean something, as in `emptyDir: {}`.
  const isBare = path.startsWith("spec.") && isDeepStrictEqual(before, after);
  if (isRecord(before) && isRecord(after) && !isBare) {
    const [old, now] = [new Map(Object.entries(before)), new Map(Object.entries(after))];
    const keys = [...new Set([...old.keys(), ...now.keys()])].sort();
    return keys.flatMap((key) => compare(old.get(key), now.get(key), pathTo(path, key)));
  }
  const [old, now] = [from ?? [], to ?? []];
  return (Array.isArray(old) && Array.isArray(now) && compareLists(old, now, path)) || [{ path, from, to }];
}

/** Nothing if the lists are best shown whole. */
function compareLists(from: unknown[], to: unknown[], path: string): FieldChange[] | undefined {
  const key = ITEM_KEYS.find((each) => namesIn(from, each) && namesIn(to, each));
  if (!key) {
    if (from.length !== to.length || ![...from, ...to].every(isRecord)) return undefined;
    return from.flatMap((item, index) => compare(item, to[index], `${path}[${index}]`));
  }
  const [old, now] = [namesIn(from, key), namesIn(to, key)] as [string[], string[]];
  const changes = [...new Set([...old, ...now])].flatMap((name): FieldChange[] => {
    const [was, is] = [from[old.indexOf(name)], to[now.indexOf(name)]];
    return was && is
      ? compare(was, is, `${path}[${name}]`)
      : [{ path: `${path}[${name}]`, from: was, to: is }];
  });
  const [oldOrder, newOrder] = [
    old.filter((name) => now.includes(name)),
    now.filter((name) => old.includes(name)),
  ];
  // A new order of containers or variables restarts pods. That of conditions means nothing.
  const isReordered = key === "name" && !isDeepStrictEqual(oldOrder, newOrder);
  return isReordered ? [...changes, { path: `${path}[*].name`, from: old, to: now }] : changes;
}

/** Nothing unless this field tells all the items apart. */
function namesIn(items: readonly unknown[], key: string): string[] | undefined {
  const names = items.map((item) => isRecord(item) && item[key]).filter((name) => typeof name === "string");
  return new Set(names).size === items.length ? names : undefined;
}

function pathTo(path: string, key: string): string {
  if (!/^[\w-]+$/.test(key)) return `${path}[${JSON.stringify(key)}]`;
  return path ? `${path}.${key}` : key;
}
