import type {
  ExplainedError,
  ExplainedObject,
  ExplainedReconcile,
  ExplainedWait,
} from "../../definitions/explanation.js";
import {
  describeCauses,
  describeLoopWriter,
  describeRead,
  describeRequest,
  describeWrite,
  objectName,
} from "./causes.js";
import { rowName } from "./rows.js";
import { counted, joined } from "./text.js";
import { ageOf, formatAge, formatDuration } from "./time.js";

export type Fact = readonly [label: string, text: string];

/** One reconcile, or several in a row that went the same way. */
export interface Episode {
  /** The id of its latest reconcile. */
  readonly id: string;
  readonly headline: string;
  readonly failed: boolean;
  readonly facts: readonly Fact[];
}

/** What one controller knows of one object, in words. */
export interface Story {
  readonly facts: readonly Fact[];
  /** The newest first. */
  readonly episodes: readonly Episode[];
}

const STEPS = {
  reconcile: "reconcile",
  finalize: "finalize",
  deleted: "the deleted hook",
  addFinalizer: "adding the finalizer",
};

const ENDINGS = {
  success: "succeeded in",
  requeue: "succeeded in",
  waiting: "ended as waiting after",
  error: "failed after",
  timeout: "timed out after",
};

const EFFECT_ENDINGS = { success: "done", error: "failed", running: "has not ended" };

/** Beside a story, many controllers that have nothing to do with the object are noise. */
const MOST_OTHERS = 3;

/** The entries about one name. */
export interface Findings {
  /** Those that have a story. */
  readonly known: readonly ExplainedObject[];
  /** The controllers for which another replica holds it. They are named however many they are. */
  readonly elsewhere: readonly Fact[];
  /** The controllers that lack it, and why. Those with the same reason share a line. */
  readonly others: readonly Fact[];
  /** How many lack it, if they are not worth naming. */
  readonly unnamed: number;
}

export function sortOut(objects: readonly ExplainedObject[]): Findings {
  const known = objects.filter(isKnown);
  const unknown = objects.filter((object) => !isKnown(object));
  const elsewhere = reasonsOf(unknown.filter((object) => object.elsewhere));
  const lacking = unknown.filter((object) => !object.elsewhere);
  return known.length > 0 && lacking.length > MOST_OTHERS
    ? { known, elsewhere, others: [], unnamed: lacking.length }
    : { known, elsewhere, others: reasonsOf(lacking), unnamed: 0 };
}

function reasonsOf(objects: readonly ExplainedObject[]): Fact[] {
  return [...new Set(objects.map(({ message }) => message))].map((reason) => {
    const [first = "", ...more] = objects.filter(({ message }) => message === reason).map(controllerOf);
    return [joined(" and ", first, more.length > 1 ? `${more.length} more` : more[0]), reason];
  });
}

/** An object that has gone may still have a history. */
function isKnown({ state, reconciles }: ExplainedObject): boolean {
  return reconciles.length > 0 || (state !== "notCached" && state !== "notRunning");
}

export function controllerOf(object: ExplainedObject): string {
  return rowName(object.controller, object);
}

/** As in `shop/web (widgets.example.com, controller webapp)`. */
export function titleOf(object: ExplainedObject): string {
  return `${objectName(object)} (${joined(", ", object.resource, `controller ${controllerOf(object)}`)})`;
}

/** What is wrong, in one line for a list. */
export function gistOf(object: ExplainedObject): string {
  if (isHangingDeletion(object)) return object.message;
  if (!object.problem && object.wait) return describeWait(object.wait);
  return (object.problem === "failing" && object.error) || describeProblem(object) || object.message;
}

function describeWait({ reason, message }: ExplainedWait): string {
  return joined(": ", reason, message);
}

function isHangingDeletion({ problem, state, wait }: ExplainedObject): boolean {
  return problem === "stuck" && (state === "leftBehind" || (wait !== undefined && state !== "working"));
}

export function storyOf(object: ExplainedObject, now: number): Story {
  const { problem, failingSince, message, filtered = [], reconciles, shard, replica } = object;
  const facts = present([
    [problem ?? "", describeProblem(object)],
    ...errorFacts(object),
    ["since", failingSince ? `${ageOf(failingSince, now)} ago, at ${failingSince}` : ""],
    ...childFacts(reconciles.find(({ children }) => children)),
    ["shard", replica ? `${shard}, held by the replica ${replica}` : ""],
    ["now", message],
    ["next", describeNext(object, now)],
    ...filtered.map(({ at, fields }): Fact => {
      const change = joined(" of ", "a change", fields.join(", "));
      return ["ignored", `${ageOf(at, now)} ago, the controller's filter dropped ${change}`];
    }),
    [
      "history",
      isKnown(object) && object.state !== "leftBehind" && reconciles.length === 0
        ? describeNoHistory(object)
        : "",
    ],
  ]);
  return { facts, episodes: groupAlike(reconciles).map((alike) => episodeOf(alike, object, now)) };
}

function describeNoHistory({ nextCauses }: ExplainedObject): string {
  return nextCauses?.some(({ type }) => type === "listed" || type === "created")
    ? "none, as it has not been reconciled yet"
    : "none is kept, as there is room only for the latest reconciles of all objects";
}

function describeProblem(object: ExplainedObject): string {
  const { problem, failures = 1, loop, reconciles } = object;
  const [latest] = reconciles;
  if (problem === "failing") return `its last ${failures === 1 ? "call" : counted(failures, "call")} failed`;
  if (isHangingDeletion(object)) return "its deletion hangs";
  if (problem === "stuck")
    return joined(" after ", "a call has not returned", latest && formatDuration(latest.durationMs));
  if (problem !== "looping") return "";
  if (!loop) return "the controller's own writes keep causing the next reconcile";
  const effect = loop.fields.length > 0 ? `changes ${loop.fields.join(", ")}` : "makes an event";
  return `each reconcile causes the next, as "${describeRequest(loop.write)}" ${effect}${describeLoopWriter(loop)}`;
}

function describeNext({ nextAt, nextCauses = [], state }: ExplainedObject, now: number): string {
  const why = describeCauses(nextCauses).join("; and ");
  if (!nextAt && !why) return "";
  const waitMs = Date.parse(nextAt ?? "") - now;
  const soon = state === "working" ? "after this call" : "as soon as it gets its turn";
  const when = state !== "queued" && waitMs > 0 ? `in ${formatAge(Math.ceil(waitMs / 1000) * 1000)}` : soon;
  return joined(", because ", when, why);
}

/** The newest first. */
type Alike = [ExplainedReconcile, ...ExplainedReconcile[]];

/** A loop or a run of retries would otherwise fill the screen with copies. */
function groupAlike(reconciles: readonly ExplainedReconcile[]): Alike[] {
  const courseOf = (reconcile: ExplainedReconcile): string => {
    const { step, outcome, causes, reads, wait, writes, omittedWrites, effects, error } = reconcile;
    return JSON.stringify([step, outcome, causes, reads, wait, writes, omittedWrites, effects, error]);
  };
  const groups: Alike[] = [];
  for (const reconcile of reconciles) {
    const group = groups.at(-1);
    if (group && courseOf(group[0]) === courseOf(reconcile)) group.push(reconcile);
    else groups.push([reconcile]);
  }
  return groups;
}

function episodeOf([latest, ...earlier]: Alike, object: ExplainedObject, now: number): Episode {
  const { id, at, step, outcome, durationMs, causes, writes, omittedWrites, error, traceId } = latest;
  const { reads = [], omittedReads, effects = [], omittedEffects, wait } = latest;
  const ending =
    outcome === "running"
      ? "began, and has not ended"
      : `${ENDINGS[outcome] ?? outcome} ${formatDuration(durationMs)}`;
  const repeats = earlier.length > 0 && `like the ${earlier.length === 1 ? "one" : earlier.length} before it`;
  return {
    id,
    headline: joined(
      ", ",
      `${ageOf(at, now)} ago`,
      `${STEPS[step] ?? step} ${ending}`,
      describeRequeue(latest),
      repeats,
    ),
    failed: outcome === "error" || outcome === "timeout",
    facts: present([
      ...describeCauses(causes).map((cause): Fact => ["because", cause]),
      ...reads.map((read): Fact => ["read", describeRead(read)]),
      ["read", omittedReads ? `and ${counted(omittedReads, "more time")}` : ""],
      ["waits", wait ? describeWait(wait) : ""],
      ...writes.map((write): Fact => ["wrote", describeWrite(write)]),
      ["wrote", omittedWrites ? `and ${counted(omittedWrites, "more time")}` : ""],
      ["wrote", writes.length + effects.length === 0 && outcome !== "running" ? "nothing" : ""],
      ...effects.map(({ name, outcome }): Fact => ["effect", `${name}: ${EFFECT_ENDINGS[outcome]}`]),
      ["effect", omittedEffects ? `and ${omittedEffects} more` : ""],
      ...errorFacts(error && error === object.error ? { error: "as above" } : latest),
      ["log", joined(" ", `reconcileID=${id}`, traceId && `trace=${traceId}`)],
    ]),
  };
}

function describeRequeue({ outcome, requeueAfterMs }: ExplainedReconcile): string {
  if (outcome !== "requeue") return "";
  if (requeueAfterMs === undefined) return "and asked for a requeue";
  return `and asked to run again ${requeueAfterMs > 0 ? `in ${formatDuration(requeueAfterMs)}` : "at once"}`;
}

function childFacts({ children = [], omittedChildren }: Partial<ExplainedReconcile> = {}): Fact[] {
  const lines = children.map(({ resource, name, state, message }) =>
    joined(": ", `${resource} ${name} ${state === "failed" ? "has" : "is"} ${state}`, message),
  );
  return [...lines, omittedChildren ? `and ${omittedChildren} more` : ""].map((line) => ["child", line]);
}

function errorFacts({ error = "", errorCauses = [] }: ExplainedError): Fact[] {
  return [["error", error], ...errorCauses.map((cause): Fact => ["caused by", cause])];
}

function present(facts: readonly Fact[]): Fact[] {
  return facts.filter(([, text]) => text);
}
