// The questions that a repair puts to the server. Each is a dry run.
import { randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { isRecord } from "../../../input/validation.js";
import { APPLY_PATCH, Endpoint, MERGE_PATCH, unlessNotFound } from "../../../kube/client/endpoint.js";
import { ApiError, hasCode } from "../../../kube/errors.js";
import type { KubeObject, OwnerReference } from "../../../kube/objects.js";
import { withoutAllocationsOf } from "./assigned.js";
import { contentOf } from "./draft.js";
import { REPAIRER } from "./managers.js";

/** What validation, a policy, a webhook or a quota says no with. */
const REFUSALS = [400, 403, 409, 422];
const RANDOM_LETTERS = 6;

export class Trials {
  readonly #at: Endpoint;
  readonly #wanted: KubeObject;
  readonly #owner: OwnerReference | undefined;

  constructor(
    { options, resource, served }: Endpoint,
    wanted: KubeObject,
    owner: OwnerReference | undefined,
  ) {
    this.#at = new Endpoint(options, { ...resource, metadataOnly: false }, served, true);
    this.#wanted = wanted;
    this.#owner = owner;
  }

  /** The whole child. If it has no `managedFields`, it gets those that its next apply would begin with. */
  async read(): Promise<KubeObject | undefined> {
    const at = this.#at;
    const { name, namespace } = this.#wanted.metadata;
    const child = await at.readToPatch({ name, namespace }).catch(unlessNotFound);
    if (!child || child.metadata.managedFields) return child;
    const metadata = { name, namespace, uid: child.metadata.uid };
    // A policy may deny the child as it is. Its answer to the entry may be yes, and if not, can be redacted.
    const tracked = await this.#apply({ metadata }).catch((error: unknown) => {
      if (!hasCode(error, ...REFUSALS)) throw error;
      return this.#apply({ ...this.#wanted, metadata: { ...this.#wanted.metadata, ...metadata } });
    });
    const managedFields = tracked.metadata.managedFields?.filter(({ manager }) => manager !== REPAIRER);
    return { ...child, metadata: { ...child.metadata, managedFields } };
  }

  /** What a new child would be. Nothing if none can be made under another name, as when a quota is used up. */
  async fresh(child: KubeObject): Promise<KubeObject | undefined> {
    // A name of the same length meets the same limits.
    const stem = child.metadata.name.slice(0, -RANDOM_LETTERS) || "x";
    const answer = await this.#create(child, stem + randomBytes(RANDOM_LETTERS / 2).toString("hex"));
    return answer instanceof ApiError ? undefined : answer;
  }

  /** Why the entry could not be made if the child were gone. The server finds the name taken only after all else. */
  async whyNotCreatable(child: KubeObject): Promise<ApiError | undefined> {
    const answer = await this.#create(child, child.metadata.name);
    return answer instanceof ApiError && answer.reason !== "AlreadyExists" ? answer : undefined;
  }

  patch(body: object): Promise<KubeObject | ApiError> {
    const path = this.#at.pathOf(this.#wanted.metadata);
    const query = { fieldManager: REPAIRER };
    return this.#at.write({ method: "PATCH", path, query, body }, MERGE_PATCH).catch(asRefusal);
  }

  /** The fields that may not change, where the server blames only a whole `spec`, as it does for a StatefulSet. */
  async narrow(fault: string, child: KubeObject, content: Record<string, unknown>): Promise<string[]> {
    const [before, after] = [contentOf(child)[fault], content[fault]];
    if (fault !== "spec" || !isRecord(before) || !isRecord(after)) return [fault];
    const fields: string[] = [];
    for (const key of Object.keys({ ...before, ...after })) {
      if (isDeepStrictEqual(before[key], after[key])) continue;
      const answer = await this.patch({ spec: { ...before, [key]: after[key] ?? null } });
      if (hasCode(answer, 422)) fields.push(`spec.${key}`);
    }
    return fields.length > 0 ? fields : [fault];
  }

  #apply(object: KubeObject): Promise<KubeObject> {
    const at = this.#at;
    const query = { fieldManager: REPAIRER, force: "true" };
    return at.write(
      { method: "PATCH", path: at.pathOf(object.metadata), query, body: at.typed(object) },
      APPLY_PATCH,
    );
  }

  #create(child: KubeObject, name: string): Promise<KubeObject | ApiError> {
    const at = this.#at;
    const object = withoutAllocationsOf(child, this.#wanted, at.served);
    const ownerReferences = this.#owner && [this.#owner];
    const body = at.typed({ ...object, metadata: { ownerReferences, ...object.metadata, name } });
    return at.write({ method: "POST", path: at.collectionOf(body.metadata), body }).catch(asRefusal);
  }
}

function asRefusal(error: unknown): ApiError {
  if (hasCode(error, ...REFUSALS)) return error;
  throw error;
}
