import type { Source } from "../../cluster/source.js";
import type { ChildResult } from "../../definitions/children.js";
import type { ChildState } from "../../definitions/explanation.js";
import { messageWithoutValues } from "../../kube/client/sent-values.js";
import { freeze, type KubeObject, type UntypedObject } from "../../kube/objects.js";
import type { Alternatives, Entry, Listing } from "./entries.js";
import { type Choice, choose, isDone, isPrunable, isSkipped, mayPrune } from "./plan.js";
import { whyNotReady } from "./readiness.js";
import type { Failure } from "./report.js";
import type { ChildWriter } from "./writer.js";

/** Of one owner's requests. */
const AT_ONCE = 8;

export interface Converged {
  readonly children: readonly ChildResult[];
  readonly failures: readonly Failure[];
}

/** Applies each wave in turn, and then prunes. */
export async function converge(
  list: readonly Alternatives[],
  { controller, kinds, owner }: Listing,
  writer: ChildWriter,
): Promise<Converged> {
  const failures: Failure[] = [];
  const results = new Map<Entry, ChildResult>();
  const choices = list.map(choose);
  const stateOf = (entry: Entry): ChildState => (results.get(entry) as ChildResult).state;
  // What is made now would hold up a foreground deletion, and what an orphaning one has let go is not ours.
  const isOwnerGoing = Boolean(owner.metadata.deletionTimestamp);

  async function settle(entry: Entry, heldBy: number | undefined): Promise<ChildResult> {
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
    if (heldBy !== undefined) return result("waiting", `wave ${heldBy} is not ready`);
    if (existing?.metadata.deletionTimestamp)
      return result("waiting", "it is being deleted, and is then made again");
    try {
      const object = freeze(await writer.ensure(entry));
      const why = whyProgressing(entry, object);
      return resultOf(entry, why ? "progressing" : "ready", why, object);
    } catch (error) {
      failures.push({ source, object: entry.wanted, verb: "apply", error });
      return result("failed", messageWithoutValues(error));
    }
  }

  async function settleChoice(
    { chosen, replaced }: Choice<Entry>,
    heldBy: number | undefined,
  ): Promise<void> {
    results.set(chosen, await settle(chosen, heldBy));
    if (stateOf(chosen) === "ready" || chosen.availability !== "available") return;
    // It still does the work, so it is kept up to date. It is not made again, though.
    for (const entry of replaced) if (writer.existing(entry)) await settle(entry, heldBy);
  }

  function unlisted(): [Source, KubeObject][] {
    const listed = new Set(list.flat().map(({ id }) => id));
    for (const { chosen, replaced } of choices)
      if (stateOf(chosen) === "ready") for (const { id } of replaced) listed.delete(id);
    return kinds.owned
      .filter(({ resource }) => kinds.availability(resource) === "available")
      .flatMap((source) =>
        [...writer.candidates(source)]
          .filter(([id, object]) => !listed.has(id) && isPrunable(object, owner, controller))
          .map(([, object]): [Source, KubeObject] => [source, object]),
      );
  }

  let heldBy: number | undefined;
  for (const wave of new Set(choices.map(({ chosen }) => chosen.wave).sort((a, b) => a - b))) {
    const members = choices.filter(({ chosen }) => chosen.wave === wave);
    await forEach(members, (choice) => settleChoice(choice, heldBy));
    if (!members.every(({ chosen }) => isDone(stateOf(chosen)))) heldBy ??= wave;
  }
  const children = choices.map(({ chosen }) => results.get(chosen) as ChildResult);
  if (!isOwnerGoing && mayPrune(children.map(({ state }) => state))) {
    await forEach(unlisted(), ([source, object]) =>
      writer
        .delete(source, object)
        .catch((error) => void failures.push({ source, object, verb: "delete", error })),
    );
  }
  return { children, failures };
}

function whyProgressing({ source: { resource }, ready }: Entry, object: KubeObject): string | undefined {
  if (!ready) return resource.metadataOnly ? undefined : whyNotReady(resource.name, object);
  const answer: unknown = ready(object as UntypedObject);
  if (answer instanceof Promise) throw new TypeError('"ready" must answer at once, and not with a promise');
  return answer ? undefined : 'its entry\'s "ready" is false';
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
async function forEach<T>(items: readonly T[], work: (item: T) => Promise<void>): Promise<void> {
  const rest = items.values();
  async function worker(): Promise<void> {
    for (const item of rest) await work(item);
  }
  await Promise.all(Array.from({ length: Math.min(AT_ONCE, items.length) }, worker));
}
