import { ApiError, hasCode } from "../kube/errors.js";
import { splitName } from "../kube/resource.js";
import type { Transport } from "../kube/transport.js";
import type { Entry, ServedEntry } from "./entry.js";

/** Kubernetes 1.29 serves only the beta. */
const ACCEPT = ["v2", "v2beta1"]
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`)
  .join(",");

const STALE = 'the aggregated API of its group is not answering. See "kubectl get apiservices".';

interface GroupList {
  items?: {
    metadata?: { name?: string };
    versions?: {
      version: string;
      freshness?: string;
      resources?: {
        resource: string;
        scope: string;
        responseKind?: { kind?: string };
        subresources?: { subresource: string }[];
      }[];
    }[];
  }[];
}

/** What `/api` or `/apis` answered. */
interface Document {
  readonly etag: string | undefined;
  readonly entries: ReadonlyMap<string, ServedEntry>;
  /** Groups whose own server is not answering. */
  readonly staleGroups: ReadonlySet<string>;
}

/** What aggregated discovery showed at one time. It needs no rights, and covers built-in and aggregated APIs. */
export class Discovery {
  readonly #documents: readonly Document[];
  /** A server that is starting answers 200 with no CRDs, so an absence counts only if it was ready. */
  readonly complete: boolean;
  readonly entries: readonly (readonly [name: string, entry: ServedEntry])[];

  constructor(documents: readonly Document[] = [], complete = false) {
    this.#documents = documents;
    this.complete = complete;
    this.entries = documents.flatMap(({ entries }) => [...entries]);
  }

  /** Whether the group belongs to an aggregated API whose own server is not answering. */
  isStale(group: string): boolean {
    return this.#documents.some(({ staleGroups }) => staleGroups.has(group));
  }

  /** Whether it can be trusted to lack nothing of this group. */
  covers(group: string): boolean {
    return this.complete && !this.isStale(group);
  }

  get(name: string): Entry {
    const { group } = splitName(name);
    const entry = this.#documents[group ? 1 : 0]?.entries.get(name);
    if (entry) return entry;
    if (this.isStale(group)) return { state: "unknown", cause: STALE };
    return this.complete ? { state: "absent", noCRD: false } : { state: "unknown" };
  }

  /** Asks again. Resolves with this same object if nothing has changed. */
  async refreshed(transport: Transport, signal: AbortSignal): Promise<Discovery> {
    const read = (known: readonly Document[]): Promise<Document[]> =>
      Promise.all(
        ["/api", "/apis"].map((path, index) => readDocument(transport, path, known[index], signal)),
      );
    const seen = this.complete ? await read(this.#documents) : this.#documents;
    if (this.complete && seen.every((document, index) => document === this.#documents[index])) return this;
    const ready = await transport.request({ path: "/readyz", headers: { accept: "*/*" }, signal }).then(
      () => true,
      (error) => (error instanceof ApiError ? false : Promise.reject(error)),
    );
    // Read after the check, as what was read before it may date from before the server was ready.
    return new Discovery(await read(seen), ready);
  }
}

async function readDocument(
  transport: Transport,
  path: string,
  known: Document | undefined,
  signal: AbortSignal,
): Promise<Document> {
  let etag: string | undefined;
  try {
    const list = await transport.request<GroupList>({
      path,
      headers: { accept: ACCEPT, ...(known?.etag && { "if-none-match": known.etag }) },
      onResponse: ({ headers }) => {
        etag = headers.etag;
      },
      signal,
    });
    if (!Array.isArray(list.items)) throw new Error(`${path} did not answer with aggregated discovery`);
    return { etag, ...summarize(list) };
  } catch (error) {
    if (known && hasCode(error, 304)) return known;
    throw error;
  }
}

function summarize({ items = [] }: GroupList): Omit<Document, "etag"> {
  const entries = new Map<string, ServedEntry>();
  const staleGroups = new Set<string>();
  for (const { metadata, versions = [] } of items) {
    const group = metadata?.name ?? "";
    // Versions come in the server's order of preference.
    for (const { version, freshness, resources = [] } of versions) {
      if (freshness === "Stale") staleGroups.add(group);
      for (const { resource, scope, responseKind, subresources } of resources) {
        const name = group ? `${resource}.${group}` : resource;
        const hasStatusSubresource = Boolean(
          subresources?.some(({ subresource }) => subresource === "status"),
        );
        entries.set(name, {
          state: "served",
          incarnation: "discovered",
          kind: responseKind?.kind ?? "",
          namespaced: scope === "Namespaced",
          terminating: false,
          versions: [...(entries.get(name)?.versions ?? []), { name: version, hasStatusSubresource }],
        });
      }
    }
  }
  return { entries, staleGroups };
}
