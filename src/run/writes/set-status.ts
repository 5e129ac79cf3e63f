import type { Clock } from "../../async/clock.js";
import type { Source } from "../../cluster/source.js";
import { definitionOf } from "../../definitions/crd/definition.js";
import { throughJson } from "../../input/json.js";
import { InputError, isRecord } from "../../input/validation.js";
import { type Preconditions, writeConditionally } from "../../kube/client/conditional.js";
import { type Endpoint, endpointOf, MERGE_PATCH } from "../../kube/client/endpoint.js";
import { conditionsIn, isPassedOn, statusOf } from "../../kube/client/merge-conditions.js";
import type { ClientOptions } from "../../kube/client/options.js";
import { idOf, isNewer, type KubeObject } from "../../kube/objects.js";
import type { Turn } from "../explain/turn.js";
import type { RunOptions } from "../options.js";
import type { Ledger } from "./ledger.js";
import { isBehind } from "./own-write.js";
import { changesOf, partOf, patchOf } from "./status-changes.js";

/** `ctx.setStatus` for one call of a hook. */
export class StatusWriter {
  readonly #options: ClientOptions;
  readonly #primary: Source;
  readonly #clock: Clock;
  readonly #handed: KubeObject;
  readonly #turn: Turn;
  readonly #ledger: Ledger;
  /** The server's last answer to this writer. */
  #answered: KubeObject | undefined;
  /** The types of the conditions that this call has set. */
  #ownConditions: Set<string> | undefined;
  #last: Promise<unknown> | undefined;

  constructor(
    options: ClientOptions,
    { kinds, clock }: RunOptions,
    handed: KubeObject,
    turn: Turn,
    ledger: Ledger,
  ) {
    this.#options = options;
    this.#primary = kinds.primary;
    this.#clock = clock;
    this.#handed = handed;
    this.#turn = turn;
    this.#ledger = ledger;
  }

  /** Calls take effect in the order in which they are made. `reserved` is the controller's `condition`. */
  async set(reserved: string | undefined, fields: unknown): Promise<void> {
    const wanted = this.#withoutPassedOn(checked(fields));
    if (reserved && conditionsIn(wanted)?.some(({ type }) => type === reserved))
      throw new InputError(
        `ctx.setStatus: oncrd keeps the condition "${reserved}", as the controller's "condition" says. ` +
          "Leave it out, and use ctx.wait to make it false.",
      );
    const write = (): Promise<void> => this.#write(wanted);
    const done = this.#last?.then(write, write) ?? write();
    this.#last = done;
    return done;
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
    const forms = this.#ledger.storedForms;
    const facts = {
      status: statusOf(current),
      generation: this.#handed.metadata.generation,
      hasStatusSubresource: at.served.hasStatusSubresource,
      isDefinedHere: definitionOf(this.#primary.resource) !== undefined,
    };
    const changes = changesOf(fields, facts);
    if (changes.every((change) => forms.isNoChange(change, partOf(facts.status, change)))) return;
    const body = { metadata, status: patchOf(changes, facts, this.#clock.now()) };
    const edited = changes.flatMap((change) => ("condition" in change ? [change.condition] : []));
    const request = { method: "PATCH", path: at.statusPathOf(current.metadata), body } as const;
    this.#answered = await at.write(request, MERGE_PATCH, { edited });
    for (const change of changes) forms.learn(change, partOf(statusOf(this.#answered), change));
  }

  /** The newest whole copy of the object, unless a write of ours may have replaced it. */
  #newestKnown(): KubeObject | undefined {
    const { resource } = this.#primary;
    const id = idOf(this.#handed.metadata);
    const inCache = this.#primary.get(id);
    const cached = inCache?.metadata.uid === this.#handed.metadata.uid ? inCache : undefined;
    let newest = this.#answered ?? (resource.metadataOnly ? undefined : this.#handed);
    if (newest && cached && isNewer(cached.metadata, newest.metadata))
      newest = resource.metadataOnly ? undefined : cached;
    const write = this.#ledger.unshownWrite(this.#primary, id);
    if (write && newest && !isBehind(newest, write)) return newest;
    if (write) {
      const { object, tells } = write.answer ?? {};
      const isUsable = tells === "all" && object?.metadata.uid === this.#handed.metadata.uid;
      return isUsable && object?.apiVersion === this.#handed.apiVersion ? object : undefined;
    }
    // A write that has taken the object out of the selector is in neither the ledger nor the cache.
    return cached || !this.#turn.writes ? newest : undefined;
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
