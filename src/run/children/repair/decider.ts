// Whether a child needs a repair, and which. Nothing here changes the cluster.
import { isDeepStrictEqual } from "node:util";
import { appliedTo, MARK_PREFIX, unfinishedMark } from "../../../kube/child-marks.js";
import type { Preconditions } from "../../../kube/client/conditional.js";
import type { Endpoint } from "../../../kube/client/endpoint.js";
import { messageWithoutValues, withPreface } from "../../../kube/client/sent-values.js";
import { ApiError, hasCode } from "../../../kube/errors.js";
import type { KubeObject, OwnerReference } from "../../../kube/objects.js";
import { countOf, isNoDefault } from "./assigned.js";
import { contentOf, Draft, patchBetween } from "./draft.js";
import { nameOf } from "./field-sets.js";
import { Managers } from "./managers.js";
import { faultsOf, isForSize, searchSparingPods } from "./search.js";
import { Trials } from "./trials.js";

export interface Subject {
  readonly at: Endpoint;
  readonly wanted: KubeObject;
  readonly shape: string;
  /** The reference that a new child would get. */
  readonly owner: OwnerReference | undefined;
}

export type Decision =
  | { readonly action: "apply" }
  | { readonly action: "patch"; readonly patch: object }
  /** The entry is valid, but the child cannot be changed into it. */
  | { readonly action: "replace"; readonly fields: readonly string[]; readonly error: ApiError };

export class Decider {
  readonly trials: Trials;
  readonly #options: Subject;
  readonly #controller: string;
  #fresh: Promise<KubeObject | undefined> | undefined;

  constructor(options: Subject) {
    this.#options = options;
    this.#controller = options.at.options.fieldManager;
    this.trials = new Trials(options.at, options.wanted, options.owner);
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

  /** Throws the server's refusal if not even a replacement would help. */
  async decide(child: KubeObject, applied: KubeObject | ApiError): Promise<Decision> {
    const { trials } = this;
    const { at, wanted } = this.#options;
    const isRefused = applied instanceof ApiError;
    // Nothing of others' is put in question for an entry that is at fault itself.
    if (isRefused && (isForSize(applied) || hasCode(await trials.whyNotCreatable(child), 422))) throw applied;
    const fresh = await this.#freshBeside(child);
    const draft = this.#draft(child, fresh);
    const patchOf = (content: Record<string, unknown>): object => patchBetween(contentOf(child), content);
    const best = await searchSparingPods(child, draft, async (dropped) => {
      const patch = patchOf(draft.contentWithout(dropped));
      const answer = await trials.patch({ ...patch, metadata: this.metadataFor(child) });
      return answer instanceof ApiError
        ? { refusal: answer }
        : { result: answer, stuck: draft.stuckIn(answer) };
    });
    const content = draft.contentWithout(best.dropped);
    if (best.refusal) {
      const isForTheEntry = best.refusal.code === 422 && (isRefused || draft.withFate("goes").length > 0);
      if (!isForTheEntry) throw best.refusal;
      await this.#requireCreatable(child, best.refusal);
      const fields: string[] = [];
      for (const fault of new Set(faultsOf(best)))
        fields.push(...(await trials.narrow(fault, child, content)));
      return { action: "replace", fields, error: best.refusal };
    }
    // Without a new child to compare with, what has come back may be a default.
    const stuck = best.stuck.filter(
      ({ path, value }) => fresh || isNoDefault(at.served, nameOf(path), value),
    );
    if (stuck.length > 0) {
      const fields = stuck.map(({ path }) => nameOf(path));
      const message = `the server keeps the old value of ${fields.join(" and ")}, which a new object would not have`;
      const error = new ApiError({ code: 422, reason: "Invalid", message });
      await this.#requireCreatable(child, error);
      return { action: "replace", fields, error };
    }
    const isApplyEnough =
      !isRefused &&
      isDeepStrictEqual(contentOf(applied), contentOf(best.result)) &&
      !new Managers(applied, this.#controller).sharesFieldsOf(wanted);
    return isApplyEnough ? { action: "apply" } : { action: "patch", patch: patchOf(content) };
  }

  /** Without both causes, a child that says `replace` would seem to fail for no reason. */
  async #requireCreatable(child: KubeObject, refusal: ApiError): Promise<void> {
    const obstacle = await this.trials.whyNotCreatable(child);
    if (!obstacle) return;
    const preface = `it cannot be changed, and a new one would be refused (${messageWithoutValues(obstacle)}). The change: `;
    throw withPreface(refusal, preface);
  }

  #draft(child: KubeObject, fresh: KubeObject | undefined): Draft {
    const { at, wanted, shape } = this.#options;
    const managers = new Managers(child, this.#controller);
    const [holders, knowsHolders] = [managers.holders(shape), managers.areInOneVersion];
    const markedShape = appliedTo(child, this.#controller)?.shape;
    return new Draft({ child, holders, wanted, markedShape, served: at.served, fresh, knowsHolders });
  }

  #freshBeside(child: KubeObject): Promise<KubeObject | undefined> {
    this.#fresh ??= this.trials.fresh(child);
    return this.#fresh;
  }

  /** A policy may want a label along with the content. The mark has the next call finish what this one does not. */
  metadataFor(child: KubeObject, preconditions?: Preconditions): object {
    const { wanted } = this.#options;
    const { name, labels, annotations } = wanted.metadata;
    return {
      ...preconditions,
      labels,
      annotations: { ...annotations, [MARK_PREFIX + this.#controller]: unfinishedMark(name) },
      managedFields: new Managers(child, this.#controller).tidied(wanted),
    };
  }
}
