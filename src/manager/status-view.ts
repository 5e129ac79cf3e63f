import { isDeepStrictEqual } from "node:util";
import type { Informer } from "../cache/informer.js";
import type { Store } from "../cache/store.js";
import { withoutUndefined } from "../input/without-undefined.js";
import type { Inspector } from "../run/explain/inspector.js";
import type {
  ControllerStatus,
  InformerStatus,
  Outage,
  RowWithHistory,
  ShardStatus,
  Status,
  UnhandledRejections,
} from "../supervisor/status.js";

export interface ShownInformer {
  /** With no objects, as their count is no change of the status. */
  readonly status: InformerStatus;
  readonly store: Store;
}

/** The status, made of parts that stay the same objects until they change. Users get only copies of them. */
export interface StatusView {
  readonly leader: boolean;
  readonly shards: ShardStatus | undefined;
  readonly controllers: readonly ControllerStatus[];
  /** For each of those. Their counts are no change of the status. */
  readonly inspectors: readonly (Inspector | undefined)[];
  readonly informers: readonly ShownInformer[];
  readonly outages: readonly Outage[];
  readonly unhandledRejections: UnhandledRejections | undefined;
  readonly departed?: readonly RowWithHistory[] | undefined;
}

export function showInformer({ spec, store, users }: Informer, cluster: string | undefined): ShownInformer {
  const { served, resource, namespace } = spec;
  const status = withoutUndefined({
    resource: served.name,
    version: served.version,
    namespace,
    labelSelector: resource.labelSelector,
    fieldSelector: resource.fieldSelector,
    metadataOnly: resource.metadataOnly || undefined,
    deletingOnly: spec.deletingOnly,
    cluster,
    objects: 0,
    users: [...new Set([...users].map(({ name }) => name))].sort(),
  });
  return { status, store };
}

export function isSameView(a: StatusView, b: StatusView): boolean {
  return (
    a.leader === b.leader &&
    isDeepStrictEqual(a.shards, b.shards) &&
    a.controllers.length === b.controllers.length &&
    a.informers.length === b.informers.length &&
    isSame(a.outages, b.outages) &&
    a.controllers.every((row, index) => isSame(row, b.controllers[index])) &&
    a.informers.every(({ status }, index) => isSame(status, b.informers[index]?.status))
  );
}

function isSame(a: object, b: object | undefined): boolean {
  return a === b || isDeepStrictEqual(a, b);
}

/** A document that its receiver may change. */
export function documentOf({
  leader,
  shards,
  controllers,
  inspectors,
  informers,
  outages,
  unhandledRejections,
  departed,
}: StatusView): Status {
  return {
    leader,
    ...(shards && { shards: { ...shards } }),
    controllers: controllers.map((row, index) => {
      const own = row.missing ? { ...row, missing: [...row.missing] } : { ...row };
      const objects = inspectors[index]?.counts;
      return objects ? Object.assign(own, { objects }) : own;
    }),
    informers: informers.map(({ status, store }) => ({
      ...status,
      objects: store.objects.size,
      users: [...status.users],
    })),
    ...(outages.length > 0 && { outages: outages.map((outage) => ({ ...outage })) }),
    ...(unhandledRejections && { unhandledRejections: { ...unhandledRejections } }),
    ...(departed?.length && { departed }),
  };
}
