import { ApiError, hasCode } from "../../kube/errors.js";
import { splitName } from "../../kube/resource.js";
import type { Entry, ServedEntry } from "../entry.js";
import { type Group, type Summary, summarize } from "./document.js";
import { type LegacyIndex, type Poll, type Readings, readVersions, summarizeReadings } from "./legacy.js";

/** Kubernetes 1.29 serves only the beta, and some other servers only the legacy form. */
const ACCEPT = [
  ...["v2", "v2beta1"].map(
    (version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`,
  ),
  "application/json",
].join(",");

/** What `/api` or `/apis` answered. */
interface Document extends Summary {
  readonly etag?: string | undefined;
  /** Set if it was put together from legacy discovery. */
  readonly readings?: Readings;
}

/** Of a server with no core group, and of one that has ceased to show its own. */
const NO_CORE: Document = summarize([]);
const LOST_CORE: Document = { ...NO_CORE, staleGroups: new Map([["", "discovery of /api failed with 404"]]) };

/** What discovery showed at one time. It needs no rights, and covers built-in and aggregated APIs. */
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

  /** Whether the group is not answering, as when an aggregated API's own server is down. */
  isStale(group: string): boolean {
    return this.#documents.some(({ staleGroups }) => staleGroups.has(group));
  }

  /** Whether it can be trusted to lack nothing of this group. */
  covers(group: string): boolean {
    return this.complete && !this.isStale(group);
  }

  get(name: string): Entry {
    const { group } = splitName(name);
    const document = this.#documents[group ? 1 : 0];
    const entry = document?.entries.get(name);
    if (entry) return entry;
    const cause = document?.staleGroups.get(group);
    if (cause) return { state: "unknown", cause };
    return this.complete ? { state: "absent", noCRD: false } : { state: "unknown" };
  }

  /** Asks again. Resolves with this same object if nothing has changed. */
  async refreshed(poll: Poll): Promise<Discovery> {
    const read = (known: readonly (Document | undefined)[]): Promise<Document[]> =>
      Promise.all(["/api", "/apis"].map((path, index) => readDocument(path, known[index], poll)));
    const seen = this.complete ? await read(this.#documents) : this.#documents;
    if (this.complete && seen.every((document, index) => document === this.#documents[index])) return this;
    const readiness = await askReadiness(poll);
    const wasDoubtful = !this.complete && readiness !== "unready";
    // Read after the check, as what was read before it may date from before the server was ready.
    // An ETag has the server confirm a document. Legacy readings are reused unasked, so only trusted ones may be.
    const documents = await read(
      seen.map((document, index) =>
        !document.readings ? document : wasDoubtful ? undefined : this.#documents[index],
      ),
    );
    // A server that is not kube-apiserver may have no /readyz. In front of one that is, a proxy may hide it.
    const isLegacy = documents.some(({ readings }) => readings);
    return new Discovery(documents, readiness === "ready" || (readiness === "notServed" && isLegacy));
  }
}

async function askReadiness({ transport, signal }: Poll): Promise<"ready" | "unready" | "notServed"> {
  try {
    await transport.request({ path: "/readyz", headers: { accept: "*/*" }, signal });
    return "ready";
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return error.code === 404 ? "notServed" : "unready";
  }
}

async function readDocument(path: string, known: Document | undefined, poll: Poll): Promise<Document> {
  let etag: string | undefined;
  let answer: LegacyIndex & { items?: Group[] };
  try {
    answer = await poll.transport.request({
      path,
      headers: { accept: ACCEPT, ...(known?.etag && { "if-none-match": known.etag }) },
      onResponse: ({ headers }) => {
        etag = headers.etag;
      },
      signal: poll.signal,
    });
  } catch (error) {
    if (known && hasCode(error, 304)) return known;
    if (path === "/api" && hasCode(error, 404)) return known && known !== NO_CORE ? LOST_CORE : NO_CORE;
    throw error;
  }
  if (Array.isArray(answer.items)) return { etag, ...summarize(answer.items) };
  if ((path === "/api" ? answer.versions : answer.groups) === undefined)
    throw new Error(
      `${path} did not answer with discovery. Is the server's address that of a Kubernetes API?`,
    );
  const readings = await readVersions(answer, known?.readings, poll);
  return readings === known?.readings ? known : { readings, ...summarizeReadings(readings) };
}
