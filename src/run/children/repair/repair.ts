// Brings a child to where an apply of its entry ends as a new child would. docs/internals/repair.md has the steps.
import { isDeepStrictEqual } from "node:util";
import { type Preconditions, writeConditionally } from "../../../kube/client/conditional.js";
import { MERGE_PATCH } from "../../../kube/client/endpoint.js";
import type { ApiError } from "../../../kube/errors.js";
import type { KubeObject } from "../../../kube/objects.js";
import { Decider, type Decision, type Subject } from "./decider.js";
import { contentOf } from "./draft.js";
import { inVersion, Managers, REPAIRER } from "./managers.js";

export interface RepairOptions extends Subject {
  /** Throws unless the owner may write to this object. */
  checkOwnership(child: KubeObject): Promise<void>;
}

/** `child` is the version that was found to be beyond repair. */
export type Impasse = Extract<Decision, { action: "replace" }> & { readonly child: KubeObject };

export class Repair {
  readonly #options: RepairOptions;
  readonly #decider: Decider;

  constructor(options: RepairOptions) {
    this.#options = options;
    this.#decider = new Decider(options);
  }

  isCalledFor(tried: KubeObject, seen: KubeObject | undefined): Promise<boolean> {
    return this.#decider.isCalledFor(tried, seen);
  }

  /** `applied` is what came of the apply: the answer to its dry run, or its refusal. */
  async run(applied: KubeObject | ApiError): Promise<Impasse | undefined> {
    const { at, wanted } = this.#options;
    let last: { basis: object; decision: Decision } | undefined;
    const outcome = await this.#conditionally(async (child, preconditions) => {
      // Deciding takes several requests, and a child whose status never rests must still be repaired.
      const basis = basisOf(child);
      if (!last || !isDeepStrictEqual(last.basis, basis))
        last = { basis, decision: await this.#decider.decide(child, applied) };
      const { decision } = last;
      if (decision.action === "apply") return undefined;
      if (decision.action === "replace") return { impasse: { ...decision, child } };
      const metadata = this.#decider.metadataFor(child, preconditions);
      return { patched: await this.#send({ ...decision.patch, metadata }) };
    });
    if (!outcome?.patched) return outcome?.impasse;
    await this.#conditionally((child, preconditions) => {
      const managedFields = new Managers(child, at.options.fieldManager).tidied(wanted);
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
    const read = (): Promise<KubeObject | undefined> => this.#decider.trials.read();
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
