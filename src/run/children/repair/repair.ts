// Brings a child to where an apply of its entry ends as a new child would. docs/internals/repair.md has the steps.
import { isDeepStrictEqual } from "node:util";
import { MARK_PREFIX, unfinishedMark } from "../../../kube/child-marks.js";
import { type Preconditions, writeConditionally } from "../../../kube/client/conditional.js";
import { type Endpoint, MERGE_PATCH } from "../../../kube/client/endpoint.js";
import { ApiError, hasCode } from "../../../kube/errors.js";
import type { KubeObject, OwnerReference } from "../../../kube/objects.js";
import { countOf, isNeverAssigned } from "./assigned.js";
import { contentOf, Draft, patchBetween } from "./draft.js";
import { nameOf } from "./field-sets.js";
import { inVersion, Managers, REPAIRER } from "./managers.js";
import { faultsOf, search } from "./search.js";
import { Trials } from "./trials.js";

export interface RepairOptions {
  readonly at: Endpoint;
  readonly wanted: KubeObject;
  readonly shape: string;
  /** The reference that a new child would get. */
  readonly owner: OwnerReference | undefined;
  /** Throws unless the owner may write to this object. */
  checkOwnership(child: KubeObject): Promise<void>;
}

/** The entry is valid, but this version of the child cannot be changed into it. */
export interface Impasse {
  readonly child: KubeObject;
  readonly fields: readonly string[];
  readonly error: ApiError;
}

/** With neither, an apply is all that it takes. */
interface Decision {
  readonly patch?: object;
  readonly impasse?: Omit<Impasse, "child">;
}

export class Repair {
  readonly #options: RepairOptions;
  readonly #controller: string;
  readonly #trials: Trials;
  #fresh: Promise<KubeObject | undefined> | undefined;

  constructor(options: RepairOptions) {
    this.#options = options;
    this.#controller = options.at.options.fieldManager;
    this.#trials = new Trials(options.at, options.wanted, options.owner);
  }

  /** Whether the answer to a dry run of the apply leaves any doubt. `seen` is the child as the cache has it. */
  async isCalledFor(tried: KubeObject, seen: KubeObject | undefined): Promise<boolean> {
    const { at, wanted } = this.#options;
    if (new Managers(tried, this.#controller).sharesFieldsOf(wanted)) return true;
    const [listed, before, after] = [wanted, seen, tried].map((each) => countOf(at.served, each));
    if (listed === undefined && before !== after) return true;
    if (this.#draft(tried, undefined).extras.every(({ holder }) => holder === "others")) return false;
    const fresh = await this.#freshBeside(tried);
    const draft = this.#draft(tried, fresh);
    return !fresh || draft.withFate("goes").length + draft.withFate("leftover").length > 0;
  }

  /** `applied` is what came of the apply: the answer to its dry run, or its refusal. */
  async run(applied: KubeObject | ApiError): Promise<Impasse | undefined> {
    let last: { basis: object; decision: Decision } | undefined;
    const outcome = await this.#conditionally(async (child, preconditions) => {
      // Deciding takes several requests, and a child whose status never rests must still be repaired.
      const basis = basisOf(child);
      if (!last || !isDeepStrictEqual(last.basis, basis))
        last = { basis, decision: await this.#decide(child, applied) };
      const { patch, impasse } = last.decision;
      if (!patch) return { impasse: impasse && { ...impasse, child } };
      return { patched: await this.#send({ ...patch, metadata: this.#metadataFor(child, preconditions) }) };
    });
    if (!outcome?.patched) return outcome?.impasse;
    await this.#conditionally((child, preconditions) => {
      const managedFields = new Managers(child, this.#controller).tidied(this.#options.wanted);
      return this.#send({ metadata: { ...preconditions, managedFields } });
    }, outcome.patched);
    return undefined;
  }

  /**
   * An entry of `managedFields` in a version that the CRD has dropped fails every apply. The error names only one such
   * version, and a patch that left another would erase all entries. Resolves with whether that was the cause.
   */
  async mendVersions(error: ApiError): Promise<boolean> {
    const { apiVersion } = this.#options.at.served;
    const blamed = /invalid group\/version: ([\w./-]+)/.exec(error.message)?.[1];
    if (!blamed) return false;
    const mended = await this.#conditionally(async ({ metadata: { managedFields = [] } }, preconditions) => {
      if (!managedFields.some((entry) => entry.apiVersion === blamed)) return undefined;
      return this.#send({
        metadata: { ...preconditions, managedFields: inVersion(managedFields, apiVersion) },
      });
    });
    return mended !== undefined;
  }

  async #decide(child: KubeObject, applied: KubeObject | ApiError): Promise<Decision> {
    // Nothing of others' is put in question for an entry that is at fault itself.
    if (applied instanceof ApiError && hasCode(await this.#trials.whyNotCreatable(child), 422)) throw applied;
    const fresh = await this.#freshBeside(child);
    const draft = this.#draft(child, fresh);
    const patchOf = (content: Record<string, unknown>): object => patchBetween(contentOf(child), content);
    const best = await search(draft.withFate("leftover"), draft.withFate("stays"), async (dropped) => {
      const patch = patchOf(draft.contentWithout(dropped));
      const answer = await this.#trials.patch({ ...patch, metadata: this.#metadataFor(child) });
      return answer instanceof ApiError
        ? { refusal: answer }
        : { result: answer, stuck: draft.stuckIn(answer) };
    });
    const content = draft.contentWithout(best.dropped);
    if (best.refusal) {
      if (best.refusal.code !== 422 || (await this.#trials.whyNotCreatable(child))) throw best.refusal;
      const fields: string[] = [];
      for (const fault of new Set(faultsOf(best)))
        fields.push(...(await this.#trials.narrow(fault, child, content)));
      return { impasse: { fields, error: best.refusal } };
    }
    // Without a new child to compare with, what has come back may be a default.
    const { served } = this.#options.at;
    const stuck = best.stuck.filter(
      ({ path, value }) => fresh || isNeverAssigned(served, nameOf(path), value),
    );
    if (stuck.length > 0) {
      const message = "the server keeps the old value, which a new object would not have";
      const error = new ApiError({ code: 422, reason: "Invalid", message });
      if (await this.#trials.whyNotCreatable(child)) throw error;
      return { impasse: { fields: stuck.map(({ path }) => nameOf(path)), error } };
    }
    const isApplyEnough =
      !(applied instanceof ApiError) &&
      isDeepStrictEqual(contentOf(applied), contentOf(best.result)) &&
      !new Managers(applied, this.#controller).sharesFieldsOf(this.#options.wanted);
    return isApplyEnough ? {} : { patch: patchOf(content) };
  }

  #draft(child: KubeObject, fresh: KubeObject | undefined): Draft {
    const { at, wanted, shape } = this.#options;
    const managers = new Managers(child, this.#controller);
    const [holders, knowsHolders] = [managers.holders(shape), managers.areInOneVersion];
    return new Draft({ child, holders, wanted, served: at.served, fresh, knowsHolders });
  }

  #freshBeside(child: KubeObject): Promise<KubeObject | undefined> {
    this.#fresh ??= this.#trials.fresh(child);
    return this.#fresh;
  }

  /** A policy may want a label along with the content. The mark has the next call finish what this one does not. */
  #metadataFor(child: KubeObject, preconditions?: Preconditions): object {
    const { wanted } = this.#options;
    const { name, labels, annotations } = wanted.metadata;
    return {
      ...preconditions,
      labels,
      annotations: { ...annotations, [MARK_PREFIX + this.#controller]: unfinishedMark(name) },
      managedFields: new Managers(child, this.#controller).tidied(wanted),
    };
  }

  #send(body: object): Promise<KubeObject> {
    const { at, wanted } = this.#options;
    const query = { fieldManager: REPAIRER };
    return at.write({ method: "PATCH", path: at.pathOf(wanted.metadata), query, body }, MERGE_PATCH);
  }

  /** Nothing if the child has gone or is going. */
  async #conditionally<T>(
    write: (child: KubeObject, preconditions: Preconditions) => Promise<T>,
    seen?: KubeObject,
  ): Promise<T | undefined> {
    const { at, checkOwnership } = this.#options;
    const read = (): Promise<KubeObject | undefined> => this.#trials.read();
    async function writeIfOurs(
      child: KubeObject | undefined,
      preconditions: Preconditions,
    ): Promise<T | undefined> {
      if (!child || child.metadata.deletionTimestamp) return undefined;
      await checkOwnership(child);
      return write(child, preconditions);
    }
    return writeConditionally({
      seen: seen ?? (await read()),
      read,
      write: writeIfOurs,
      signal: at.options.signal,
    });
  }
}

/** What a decision depends on. */
function basisOf(child: KubeObject): object {
  const { uid, managedFields = [] } = child.metadata;
  const claims = managedFields
    .filter(({ subresource }) => subresource !== "status")
    .map(({ fieldsV1 }) => fieldsV1);
  return { uid, claims, content: contentOf(child) };
}
