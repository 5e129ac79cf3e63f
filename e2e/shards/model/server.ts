import { ApiError } from "../../../src/kube/errors.js";
import { resourceVersionOf, revisionIn } from "../../support/revisions.js";

export const LEADER = "operator";

const refusal = (code, name) => new ApiError({ code, details: { name } });

function matches(lease, { labelSelector, fieldSelector }) {
  if (!lease) return false;
  if (fieldSelector) return fieldSelector === `metadata.name=${lease.metadata.name}`;
  const [label, value] = labelSelector?.split("=") ?? [];
  return !label || lease.metadata.labels?.[label] === value;
}

/** The Leases of one namespace, kept as kube-apiserver keeps them. What it returns is never changed. */
export class Server {
  readonly leases = new Map();
  /** The one at index N made revision N + 1. */
  readonly changes = [];
  readonly #watchers = new Set<(change) => void>();

  get holder(): string | undefined {
    return this.leases.get(LEADER)?.spec.holderIdentity;
  }

  /** Throws an `ApiError`. */
  answer(verb: string, name: string | undefined, { query = {}, body }) {
    if (verb === "list") {
      const items = [...this.leases.values()].filter((lease) => matches(lease, query));
      return { metadata: { resourceVersion: resourceVersionOf(this.changes.length) }, items };
    }
    const stored = this.leases.get(name);
    if (verb === "create" || verb === "update") {
      const { uid, resourceVersion } = body.metadata;
      if (verb === "create" ? stored : uid && uid !== stored?.metadata.uid) throw refusal(409, name);
      if (stored && !resourceVersion) throw refusal(422, name);
      if (stored && resourceVersion !== stored.metadata.resourceVersion) throw refusal(409, name);
      return this.store(name, body);
    }
    if (!stored) throw refusal(404, name);
    if (verb === "get") return stored;
    for (const [field, value] of Object.entries(body?.preconditions ?? {}))
      if (stored.metadata[field] !== value) throw refusal(409, name);
    this.store(name, undefined);
    return {};
  }

  /** Writes or deletes without any condition. A write that changes nothing makes no revision. */
  store(name: string, content) {
    const [before, text] = [this.leases.get(name), JSON.stringify(content)];
    if (text === JSON.stringify(before)) return before;
    const [after, resourceVersion] = [text && JSON.parse(text), resourceVersionOf(this.changes.length + 1)];
    if (after) {
      Object.assign(after.metadata, {
        resourceVersion,
        uid: before?.metadata.uid ?? `uid-${resourceVersion}`,
      });
      this.leases.set(name, after);
    } else this.leases.delete(name);
    const change = { name, before, after, resourceVersion };
    this.changes.push(change);
    for (const watcher of this.#watchers) watcher(change);
    return after;
  }

  /** Returns a function that ends it. */
  watch(query, onEvent): () => void {
    const watcher = ({ before, after, resourceVersion }) => {
      const [was, is] = [matches(before, query), matches(after, query)];
      if (is) onEvent({ type: was ? "MODIFIED" : "ADDED", object: after });
      else if (was)
        onEvent({
          type: "DELETED",
          object: { ...before, metadata: { ...before.metadata, resourceVersion } },
        });
    };
    for (const change of this.changes.slice(revisionIn(query.resourceVersion))) watcher(change);
    this.#watchers.add(watcher);
    return () => this.#watchers.delete(watcher);
  }
}
