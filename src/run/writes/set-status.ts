import { definitionOf } from "../../definitions/crd/definition.js";
import { throughJson } from "../../input/json.js";
import { InputError, isRecord } from "../../input/validation.js";
import { type Preconditions, writeConditionally } from "../../kube/client/conditional.js";
import { type Endpoint, endpointOf, MERGE_PATCH } from "../../kube/client/endpoint.js";
import { conditionsIn, isPassedOn, statusOf } from "../../kube/client/merge-conditions.js";
import type { CachedKind, ClientOptions } from "../../kube/client/options.js";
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

  /** `setCondition` passes on the conditions that it does not set. */
  #withoutPassedOn(fields: Record<string, unknown>): Record<string, unknown> {
    const given = conditionsIn(fields);
    if (!given) return fields;
    this.#ownConditions ??= new Set();
    const own = this.#ownConditions;
    const handed = conditionsIn(statusOf(this.#handed)) ?? [];
    const conditions = given.filter(
      (each) => own.has(each.type) || !each.lastTransitionTime || !isPassedOn(each, handed),
    );
    for (const { type } of conditions) own.add(type);
    return { ...fields, conditions };
  }

  async #write(fields: Record<string, unknown>): Promise<void> {
    // By name alone, to be answered with the status even if the cache has none.
    const at = await endpointOf(this.#options, { name: this.#primary.resource.name });
    const read = (): Promise<KubeObject> => at.reread(this.#handed.metadata);
    await writeConditionally({
      seen: this.#newestKnown() ?? (await read()),
      read,
      write: (current, preconditions) => this.#patch(at, fields, current, preconditions),
      signal: this.#options.signal,
    });
  }

  /** Sends what the fields change in `current`, if anything. */
  async #patch(
    at: Endpoint,
    fields: Record<string, unknown>,
    current: KubeObject,
    metadata: Preconditions,
  ): Promise<void> {
    this.#answered = current;
    const forms = this.#storedForms();
    const facts = {
      status: statusOf(current),
      generation: this.#handed.metadata.generation,
      hasStatusSubresource: at.served.hasStatusSubresource,
      isDefinedHere: definitionOf(this.#primary.resource) !== undefined,
    };
    const changes = changesOf(fields, facts);
    if (changes.every((change) => forms.isNoChange(change, partOf(facts.status, change)))) return;
    const body = { metadata, status: patchOf(changes, facts) };
    const edited = changes.flatMap((change) => ("condition" in change ? [change.condition] : []));
    const request = { method: "PATCH", path: at.statusPathOf(current.metadata), body } as const;
    this.#answered = await at.write(request, MERGE_PATCH, { edited });
    for (const change of changes) forms.learn(change, partOf(statusOf(this.#answered), change));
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
  if (Array.isArray(conditions) && conditions.every(isCondition)) return throughJson(fields);
  throw new InputError(
    'ctx.setStatus: "conditions" must be a list, as in [{ type: "Ready", status: "True", reason }]',
  );
}
