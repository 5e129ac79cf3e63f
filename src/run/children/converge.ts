import type { Source } from "../../cluster/source.js";
import type { ChildResult } from "../../definitions/children.js";
import type { ChildState } from "../../definitions/explanation.js";
import { messageWithoutValues } from "../../kube/client/sent-values.js";
import { ApiError } from "../../kube/errors.js";
import { freeze, type KubeObject, type UntypedObject } from "../../kube/objects.js";
import { judgeReadiness } from "../readiness/readiness.js";
import { childId } from "./child-id.js";
import type { Alternatives, Entry, Listing } from "./entries.js";
import { type Choice, choose, isDone, isPrunable, isSkipped, mayPrune } from "./plan.js";
import type { Failure } from "./report.js";
import type { ChildWriter } from "./writer.js";

/** Of one owner's requests. */
const AT_ONCE = 8;

export interface Converged {
  readonly children: readonly ChildResult[];
  /** The alternatives that have been replaced, and stay for now. */
  readonly staying: readonly ChildResult[];
  readonly failures: readonly Failure[];
}

/** One call of `ctx.children`: applies each wave in turn, and then prunes. */
export class Convergence {
  readonly #list: readonly Alternatives[];
  readonly #listing: Listing;
  readonly #writer: ChildWriter;
  readonly #isListCurrent: () => Promise<boolean>;
  readonly #choices: readonly Choice<Entry>[];
  readonly #failures: Failure[] = [];
  readonly #staying: ChildResult[] = [];
  readonly #results = new Map<Entry, ChildResult>();
  /** The entries that are ready, and not merely for lack of news. Only those replace an alternative. */
  readonly #confirmed = new Set<Entry>();
  /** The first wave that is not ready. */
  #awaitedWave: number | undefined = undefined;

  constructor(
    list: readonly Alternatives[],
    listing: Listing,
    writer: ChildWriter,
    isListCurrent: () => Promise<boolean>,
  ) {
    this.#list = list;
    this.#listing = listing;
    this.#writer = writer;
    this.#isListCurrent = isListCurrent;
    this.#choices = list.map(choose);
  }

  async run(): Promise<Converged> {
    const choices = this.#choices;
    for (const wave of new Set(choices.map(({ chosen }) => chosen.wave).sort((a, b) => a - b))) {
      const members = choices.filter(({ chosen }) => chosen.wave === wave);
      await forEach(members, (choice) => this.#settleChoice(choice));
      if (!members.every((choice) => isDone(this.#resultFor(choice).state))) this.#awaitedWave ??= wave;
    }
    const children = choices.map((choice) => this.#resultFor(choice));
    const isDue =
      !this.#isOwnerGoing && this.#failures.length === 0 && mayPrune(children.map(({ state }) => state));
    const unlisted = isDue ? this.#unlisted() : [];
    if (unlisted.length > 0) await this.#prune(unlisted);
    return { children, staying: this.#staying, failures: this.#failures };
  }

  /** What is made now would hold up a foreground deletion, and what an orphaning one has let go is not ours. */
  get #isOwnerGoing(): boolean {
    return Boolean(this.#listing.owner.metadata.deletionTimestamp);
  }

  #resultFor({ chosen }: Choice<Entry>): ChildResult {
    return this.#results.get(chosen) as ChildResult;
  }

  async #settleChoice({ chosen, replaced }: Choice<Entry>): Promise<void> {
    this.#results.set(chosen, await this.#settle(chosen));
    if (chosen.availability !== "available") return;
    // What stays is kept up to date. It is not made again, though.
    for (const entry of replaced) {
      const stays = entry.keep || !this.#confirmed.has(chosen);
      if (stays && this.#writer.existing(entry)) this.#staying.push(await this.#settle(entry));
    }
  }

  async #settle(entry: Entry): Promise<ChildResult> {
    const existing = entry.availability === "available" ? this.#writer.existing(entry) : undefined;
    const excuse = this.#whyNotApplied(entry);
    if (excuse) return resultOf(entry, isSkipped(entry) ? "skipped" : "waiting", excuse, existing);
    let object: KubeObject;
    try {
      object = freeze(
        existing?.metadata.deletionTimestamp
          ? existing
          : await this.#writer.ensure(entry, existing, this.#isListCurrent),
      );
    } catch (error) {
      return this.#failed(entry, existing, error, messageWithoutValues(error));
    }
    if (object.metadata.deletionTimestamp)
      return resultOf(entry, "waiting", "it is being deleted, and is then made again", object);
    try {
      const { state, why } = judgeReadiness(entry.source, object, entry.ready);
      if (state === "confirmed") this.#confirmed.add(entry);
      return resultOf(entry, why ? "progressing" : "ready", why, object);
    } catch (error) {
      // The message goes into a condition, which more people can read than the log.
      const message = "its readiness check threw an error, which is in the operator's log";
      return this.#failed(entry, existing, error, message);
    }
  }

  #whyNotApplied({ source, availability }: Entry): string | undefined {
    if (availability === "absent") return "its kind is not installed";
    if (availability === "terminating") return "its kind is being uninstalled";
    if (availability === "unreadable") return source.excuse;
    if (this.#isOwnerGoing) return "its owner is being deleted";
    return this.#awaitedWave === undefined ? undefined : `wave ${this.#awaitedWave} is not ready`;
  }

  #failed(entry: Entry, existing: KubeObject | undefined, error: unknown, message: string): ChildResult {
    this.#failures.push({ source: entry.source, object: entry.wanted, verb: "apply", error });
    return { ...resultOf(entry, "failed", message, existing), ...(error instanceof ApiError && { error }) };
  }

  #unlisted(): [Source, KubeObject][] {
    const { controller, kinds, owner } = this.#listing;
    const listed = new Set<string>();
    for (const alternatives of this.#list) for (const { id } of alternatives) listed.add(id);
    for (const { chosen, replaced } of this.#choices)
      if (this.#confirmed.has(chosen)) for (const { id, keep } of replaced) if (!keep) listed.delete(id);
    const found: [Source, KubeObject][] = [];
    for (const source of kinds.owned) {
      if (kinds.availabilityIn(source) !== "available") continue;
      for (const object of this.#writer.candidates(source))
        if (!listed.has(childId(source, object)) && isPrunable(object, owner, controller))
          found.push([source, object]);
    }
    return found;
  }

  async #prune(unlisted: readonly [Source, KubeObject][]): Promise<void> {
    const hasSameAvailability = ({ source, availability }: Entry): boolean =>
      this.#listing.kinds.availabilityIn(source) === availability;
    // A kind that has come or gone during this call brings another.
    const isCurrent = this.#isListCurrent().then(
      (answer) => answer && this.#list.flat().every(hasSameAvailability),
    );
    await forEach(unlisted, async ([source, object]) => {
      try {
        if (await isCurrent) await this.#writer.delete(source, object);
      } catch (error) {
        this.#failures.push({ source, object, verb: "delete", error });
      }
    });
  }
}

function resultOf(
  { source, wanted }: Entry,
  state: ChildState,
  message: string | undefined,
  object: KubeObject | undefined,
): ChildResult {
  return {
    resource: source.resource.name,
    name: wanted.metadata.name,
    state,
    ...(message && { message }),
    ...(object && { object: freeze(object as UntypedObject) }),
  };
}

/** `work` must not reject. */
function forEach<T>(items: readonly T[], work: (item: T) => Promise<void>): Promise<unknown> {
  if (items.length <= AT_ONCE) return Promise.all(items.map(work));
  const rest = items.values();
  async function worker(): Promise<void> {
    for (const item of rest) await work(item);
  }
  return Promise.all(Array.from({ length: AT_ONCE }, worker));
}
