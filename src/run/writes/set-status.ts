import { isDeepStrictEqual } from "node:util";
import { definitionOf } from "../../definitions/crd/definition.js";
import { InputError, isRecord } from "../../input/validation.js";
import { ATTEMPTS, endpointOf, MERGE_PATCH } from "../../kube/client/endpoint.js";
import { conditionsIn, statusOf } from "../../kube/client/merge-conditions.js";
import type { CachedKind, ClientOptions } from "../../kube/client/options.js";
import { hasCode } from "../../kube/errors.js";
import { idOf, isNewer, type KubeObject } from "../../kube/objects.js";
import { changesOf, partOf, patchOf } from "./status-changes.js";
import type { StoredForms } from "./stored-forms.js";

/** `ctx.setStatus` for one call of a hook. */
export class StatusWriter {
  readonly #options: ClientOptions;
  readonly #primary: CachedKind;
  readonly #handed: KubeObject;
  readonly #storedForms: () => StoredForms;
  /** The server's last answer to this writer. */
  #answered: KubeObject | undefined;
  /** What the call's last write to the object produced, by whichever method. */
  #written: { readonly resourceVersion?: string } = {};
  /** The types of the conditions that this call has set. */
  #ownConditions: Set<string> | undefined;
  #last: Promise<unknown> | undefined;

  constructor(
    options: ClientOptions,
    primary: CachedKind,
    handed: KubeObject,
    storedForms: () => StoredForms,
  ) {
    this.#options = options;
    this.#primary = primary;
    this.#handed = handed;
    this.#storedForms = storedForms;
  }

  /** Calls take effect in the order in which they are made. */
  async set(fields: unknown): Promise<void> {
    const wanted = this.#withoutPassedOn(checked(fields));
    const write = (): Promise<void> => this.#write(wanted);
    const done = this.#last?.then(write, write) ?? write();
    this.#last = done;
    return done;
  }

  /** To be told of each of the call's writes to the reconciled kind. */
  noteWrite({ metadata: { uid, resourceVersion } }: KubeObject): void {
    if (uid === this.#handed.metadata.uid && !isNewer(this.#written, { resourceVersion }))
      this.#written = { resourceVersion };
  }

  /** A condition that is given just as it was handed, as `setCondition` leaves the others, may be another's and stale. */
  #withoutPassedOn(fields: Record<string, unknown>): Record<string, unknown> {
    const given = conditionsIn(fields);
    if (!given) return fields;
    this.#ownConditions ??= new Set();
    const own = this.#ownConditions;
    const handed = conditionsIn(statusOf(this.#handed)) ?? [];
    const conditions = given.filter(
      (each) =>
        own.has(each.type) ||
        !each.lastTransitionTime ||
        !handed.some((other) => isDeepStrictEqual(each, other)),
    );
    for (const { type } of conditions) own.add(type);
    return { ...fields, conditions };
  }

  async #write(fields: Record<string, unknown>): Promise<void> {
    // By name alone, to be answered with the status even if the cache has none.
    const at = await endpointOf(this.#options, { name: this.#primary.resource.name });
    const { hasStatusSubresource } = at.served;
    const isDefinedHere = definitionOf(this.#primary.resource) !== undefined;
    const key = this.#handed.metadata;
    let current = this.#newestKnown();
    for (let attempt = 1; ; attempt++) {
      current ??= await at.reread(key);
      this.#answered = current;
      const forms = this.#storedForms();
      const facts = {
        status: statusOf(current),
        generation: key.generation,
        hasStatusSubresource,
        isDefinedHere,
      };
      const changes = changesOf(fields, facts);
      if (changes.every((change) => forms.isNoChange(change, partOf(facts.status, change)))) return;
      const metadata = { uid: key.uid, resourceVersion: current.metadata.resourceVersion };
      const body = { metadata, status: patchOf(changes, facts) };
      const edited = changes.flatMap((change) => ("condition" in change ? [change.condition] : []));
      try {
        const request = { method: "PATCH", path: at.statusPathOf(key), body } as const;
        this.#answered = await at.write(request, MERGE_PATCH, { edited });
        for (const change of changes) forms.learn(change, partOf(statusOf(this.#answered), change));
        return;
      } catch (error) {
        if (!hasCode(error, 409) || attempt === ATTEMPTS) throw error;
        current = undefined;
      }
    }
  }

  /** The newest whole copy of the object, unless the call has written a later version. */
  #newestKnown(): KubeObject | undefined {
    const { metadata } = this.#handed;
    const isWhole = !this.#primary.resource.metadataOnly;
    let newest = this.#answered ?? (isWhole ? this.#handed : undefined);
    if (!newest) return undefined;
    const cached = isWhole ? this.#primary.get(idOf(metadata)) : undefined;
    if (cached && cached.metadata.uid === metadata.uid && isNewer(cached.metadata, newest.metadata))
      newest = cached;
    const { resourceVersion = newest.metadata.resourceVersion } = this.#written;
    const isCurrent =
      resourceVersion === newest.metadata.resourceVersion || isNewer(newest.metadata, this.#written);
    return isCurrent ? newest : undefined;
  }
}

/** `ctx.setStatus` where a hook has no object. */
export async function refuseSetStatus(): Promise<never> {
  throw new InputError(
    "ctx.setStatus needs the object of a reconcile or finalize, and this hook has none. Use client.patchStatus.",
  );
}

/** The fields as JSON would carry them, and safe from later changes by the caller. */
function checked(fields: unknown): Record<string, unknown> {
  if (!isRecord(fields))
    throw new InputError("ctx.setStatus takes the status's fields, as in { ready: true }");
  const isCondition = (each: unknown): boolean =>
    isRecord(each) && typeof each.type === "string" && typeof each.status === "string";
  // `null` would remove the conditions of other writers too.
  const { conditions = [] } = fields;
  if (Array.isArray(conditions) && conditions.every(isCondition)) return JSON.parse(JSON.stringify(fields));
  throw new InputError(
    'ctx.setStatus: "conditions" must be a list, as in [{ type: "Ready", status: "True", reason }]',
  );
}
