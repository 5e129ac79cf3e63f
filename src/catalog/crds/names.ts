import { type Failure, listAndWatch } from "../../cache/list-watch.js";
import { type Revision, revisionOf } from "../../kube/objects.js";
import { listPages, type Page } from "../../kube/pages.js";
import { retryingLaterPages } from "../../kube/retries.js";
import type { Transport } from "../../kube/transport.js";
import type { Logger } from "../../telemetry/logger.js";
import { CRDS_PATH } from "./fetch.js";

interface Table extends Page {
  readonly rows?: readonly { readonly cells: readonly unknown[] }[] | null;
}

export interface NameChange {
  readonly deleted: boolean;
  readonly revision: Revision;
}

export interface NameListener {
  readonly log?: Logger | undefined;
  /** Whether a fetch has seen a change whose event has yet to come. */
  isAhead?(): boolean;
  /** Every name, after each list. The set is kept up to date from then on. */
  onList(names: ReadonlySet<string>, revision: Revision): void;
  onChange(name: string, change: NameChange): void;
  onFailure(failure: Failure | undefined): void;
}

/**
 * Follows the names of CRDs. It asks for a Table with no objects, in which a CRD takes 200 bytes:
 * even its metadata can hold the whole schema, in kubectl's last-applied annotation.
 */
export function watchCrdNames(
  transport: Transport,
  labelSelector: string | undefined,
  listener: NameListener,
  signal: AbortSignal,
): Promise<void> {
  const request = {
    path: CRDS_PATH,
    query: { includeObject: "None", labelSelector },
    headers: { accept: "application/json;as=Table;g=meta.k8s.io;v=v1" },
  };
  const namesIn = ({ rows }: Table): string[] => rows?.map(({ cells }) => String(cells[0])) ?? [];
  let names = new Set<string>();
  return listAndWatch<Table>(
    transport,
    {
      async list() {
        const listed: string[] = [];
        const version = await listPages<Table>(
          retryingLaterPages(transport),
          { ...request, signal },
          (page) => listed.push(...namesIn(page)),
        );
        names = new Set(listed);
        if (!signal.aborted) listener.onList(names, revisionOf(version));
        return version;
      },
      watch: request,
      log: listener.log,
      isAhead: listener.isAhead,
      onEvent({ type, object }) {
        if (type === "BOOKMARK") return;
        const deleted = type === "DELETED";
        for (const name of namesIn(object)) {
          if (deleted) names.delete(name);
          else names.add(name);
          listener.onChange(name, { deleted, revision: revisionOf(object.metadata.resourceVersion) });
        }
      },
      onFailure: listener.onFailure,
    },
    signal,
  );
}
