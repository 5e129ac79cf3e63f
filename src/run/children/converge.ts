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

/** Applies each wave in turn, and then prunes. */
export async function converge(
  list: readonly Alternatives[],
  { controller, kinds, owner }: Listing,
  writer: ChildWriter,
  isListCurrent: () => Promise<boolean>,
): Promise<Converged> {
  const failures: Failure[] = [];
  const staying: ChildResult[] = [];
  const results = new Map<Entry, ChildResult>();
  /** The entries that are ready, and not merely for lack of news. Only those replace an alternative. */
  const confirmed = new Set<Entry>();
  const choices = list.map(choose);
  const stateOf = (entry: Entry): ChildState => (results.get(entry) as ChildResult).state;
  const hasSameAvailability = ({ source, availability }: Entry): boolean =>
    kinds.availabilityIn(source) === availability;
  // What is made now would hold up a foreground deletion, and what an orphaning one has let go is not ours.
  const isOwnerGoing = Boolean(owner.metadata.deletionTimestamp);

  async function settle(entry: Entry, awaitedWave: number | undefined): Promise<ChildResult> {
    const { source, availability } = entry;
    const existing = availability === "available" ? writer.existing(entry) : undefined;
    const result = (state: ChildState, message: string): ChildResult =>
      resultOf(entry, state, message, existing);
    if (isSkipped(entry))
      return result(
        "skipped",
        `its kind is ${availability === "absent" ? "not installed" : "being uninstalled"}`,
      );
    if (availability === "unreadable") return result("waiting", source.excuse);
    if (isOwnerGoing) return result("waiting", "its owner is being deleted");
    if (awaitedWave !== undefined) return result("waiting", `wave ${awaitedWave} is not ready`);
    const failed = (error: unknown, message: string): ChildResult => {
      failures.push({ source, object: entry.wanted, verb: "apply", error });
      return { ...result("failed", message), ...(error instanceof ApiError && { error }) };
    };
    let object: KubeObject;
    try {
      object = freeze(
        existing?.metadata.deletionTimestamp ? existing : await writer.ensure(entry, isListCurrent),
      );
    } catch (error) {
      return failed(error, messageWithoutValues(error));
    }
    if (object.metadata.deletionTimestamp)
      return resultOf(entry, "waiting", "it is being deleted, and is then made again", object);
    try {
      const { state, why } = judgeReadiness(source, object, entry.ready);
      if (state === "confirmed") confirmed.add(entry);
      return resultOf(entry, why ? "progressing" : "ready", why, object);
    } catch (error) {
      // The message goes into a condition, which more people can read than the log.
      return failed(error, "its readiness check threw an error, which is in the operator's log");
    }
  }

  async function settleChoice(
    { chosen, replaced }: Choice<Entry>,
    awaitedWave: number | undefined,
  ): Promise<void> {
    results.set(chosen, await settle(chosen, awaitedWave));
    if (chosen.availability !== "available") return;
    // What stays is kept up to date. It is not made again, though.
    for (const entry of replaced) {
      const stays = entry.keep || !confirmed.has(chosen);
      if (stays && writer.existing(entry)) staying.push(await settle(entry, awaitedWave));
    }
  }

  function unlisted(): [Source, KubeObject][] {
    const listed = new Set(list.flat().map(({ id }) => id));
    for (const { chosen, replaced } of choices)
      if (confirmed.has(chosen)) for (const { id, keep } of replaced) if (!keep) listed.delete(id);
    const found: [Source, KubeObject][] = [];
    for (const source of kinds.owned) {
      if (kinds.availabilityIn(source) !== "available") continue;
      for (const object of writer.candidates(source))
        if (!listed.has(childId(source, object)) && isPrunable(object, owner, controller))
          found.push([source, object]);
    }
    return found;
  }

  async function prune(): Promise<void> {
    let isCurrent: Promise<boolean> | undefined;
    await forEach(unlisted(), async ([source, object]) => {
      try {
        // A kind that has come or gone during this call brings another.
        isCurrent ??= isListCurrent().then((answer) => answer && list.flat().every(hasSameAvailability));
        if (await isCurrent) await writer.delete(source, object);
      } catch (error) {
        failures.push({ source, object, verb: "delete", error });
      }
    });
  }

  let awaitedWave: number | undefined;
  for (const wave of new Set(choices.map(({ chosen }) => chosen.wave).sort((a, b) => a - b))) {
    const members = choices.filter(({ chosen }) => chosen.wave === wave);
    await forEach(members, (choice) => settleChoice(choice, awaitedWave));
    if (!members.every(({ chosen }) => isDone(stateOf(chosen)))) awaitedWave ??= wave;
  }
  const children = choices.map(({ chosen }) => results.get(chosen) as ChildResult);
  if (!isOwnerGoing && failures.length === 0 && mayPrune(children.map(({ state }) => state))) await prune();
  return { children, staying, failures };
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
