import { choose, type Entry, type NotServed } from "../catalog/entry.js";
import { matchesGroup } from "../catalog/queries.js";
import { definitionOf } from "../definitions/crd/definition.js";
import type { Alternatives, Declarations } from "../definitions/declarations.js";
import type { Report, StopReason } from "../definitions/report.js";
import type { Each } from "../definitions/types.js";
import { firstFew } from "../input/text.js";
import type { Resource } from "../kube/resource.js";
import { labelRequirements, matchesLabels } from "../kube/selectors.js";
import { isSameServed, type Served } from "../kube/served.js";
import type { Pins } from "../run/reads/cached-kinds.js";
import { isBlocked, type OwnReport } from "./blocked.js";

/** What is known at one moment. */
export interface Facts {
  readonly entries: ReadonlyMap<string, Entry>;
  /** Set unless the `when` condition holds. */
  readonly condition?: Report | undefined;
  /** What the controller's group requires, or why the group cannot run. */
  readonly group?: Requirement | undefined;
}

export type Requirement = { readonly met: ReadonlyMap<Resource, Served> } | { readonly unmet: Obstacle };

export type Obstacle = OwnReport & Pick<NotServed, "stuck">;

export type Plan =
  | { readonly action: "wait"; readonly why: Report }
  | { readonly action: "finalize"; readonly why: Report; readonly pins: Pins }
  | { readonly action: "run"; readonly pins: Pins };

/** What a controller should be doing. */
export function plan(declarations: Declarations, hasFinalizer: boolean, facts: Facts): Plan {
  const primary = firstServed(declarations.primary, facts.entries);
  if ("reason" in primary) {
    const why: Obstacle = { state: "waiting", ...primary };
    if (isPending(why)) return { action: "wait", why };
    const others = unserved(declarations.required.map((each) => firstServed(each, facts.entries)));
    return { action: "wait", why: together([why, ...others]) ?? why };
  }
  const own = requirement(declarations.required, facts);
  const group = facts.group ?? { met: new Map() };
  const mismatch = declarations.each && mismatchOf(declarations.each, primary.served.name, facts.entries);
  if (!mismatch && "met" in own && "met" in group) {
    return { action: "run", pins: { primary, required: new Map([...own.met, ...group.met]) } };
  }
  const why = firmest([
    mismatch,
    ...[own, group].map((each) => ("unmet" in each ? each.unmet : undefined)),
  ]) as Obstacle;
  // An answer that is only moments away is not worth a run of its own.
  if (!hasFinalizer || isPending(why)) return { action: "wait", why };
  return { action: "finalize", why, pins: { primary, required: new Map() } };
}

/** Whether all of these are served and the condition holds. */
export function requirement(required: readonly Alternatives[], { entries, condition }: Facts): Requirement {
  const choices = required.map((alternatives) => firstServed(alternatives, entries));
  const unmet = firmest([together(unserved(choices)), condition]);
  if (unmet) return { unmet };
  return {
    met: new Map(choices.flatMap((choice) => ("served" in choice ? [[choice.resource, choice.served]] : []))),
  };
}

/** The first obstacle that will not pass in a moment, or else the first. */
function firmest(obstacles: readonly (Obstacle | undefined)[]): Obstacle | undefined {
  return obstacles.find((each) => each && !isPending(each)) ?? obstacles.find(Boolean);
}

/** The firmest obstacle, with the messages of all that will not pass in a moment, or the first `most` of them. */
export function together(
  obstacles: readonly (Obstacle | undefined)[],
  most = Number.POSITIVE_INFINITY,
): Obstacle | undefined {
  const first = firmest(obstacles);
  const messages = [
    ...new Set(obstacles.flatMap((each) => (each?.message && !isPending(each) ? [each.message] : []))),
  ];
  if (!first || messages.length < 2) return first;
  return { ...first, message: firstFew(messages, most) };
}

function isPending({ reason, stuck }: Obstacle): boolean {
  return reason === "ClusterUnknown" && !stuck;
}

/** What a group shows for an obstacle of its own, or of one of its controllers. */
export function notReady(name: string, obstacle: Obstacle): OwnReport {
  const { state, message } = obstacle;
  return {
    state: "waiting",
    reason: isPending(obstacle) ? "ClusterUnknown" : "GroupNotReady",
    message: `${name} is ${state}${message ? `: ${message}` : ""}`,
    // A group has no row of its own on which to show that its condition threw.
    blocked: state === "failed" || isBlocked(obstacle),
  };
}

type Unserved = NotServed & Pick<OwnReport, "blocked">;

function firstServed(alternatives: Alternatives, entries: Facts["entries"]): Pins["primary"] | Unserved {
  const failed: Unserved[] = [];
  for (const resource of alternatives) {
    const choice = choose(resource, entries.get(resource.name) ?? { state: "unknown" });
    if (!("reason" in choice)) return { resource, served: choice };
    // A later alternative is not the first that is served until this one is known not to be.
    if (choice.reason === "ClusterUnknown") return choice;
    failed.push(withNextStep(choice, resource));
  }
  const reason = failed.find((each) => each.reason !== "CRDNotFound")?.reason ?? "CRDNotFound";
  const messages = failed.map(({ message }) => message).join("; ");
  const message = failed.length > 1 ? `any one of these is enough (${messages})` : messages;
  return { reason, message, ...(failed.some(({ blocked }) => blocked) && { blocked: true }) };
}

/** If the operator's own CRD lacks its version, a release is half done, and the objects that exist go unattended. */
function withNextStep(why: NotServed, resource: Resource): Unserved {
  if (why.reason !== "VersionNotServed" || !definitionOf(resource)) return why;
  return {
    ...why,
    message: `${why.message}. Install this release's CRD with "oncrd migrate"`,
    blocked: true,
  };
}

function unserved(choices: readonly (Pins["primary"] | Unserved)[]): Obstacle[] {
  return choices.filter((choice) => "reason" in choice).map((why) => ({ state: "waiting", ...why }));
}

function mismatchOf(
  { group, labels }: Each["each"],
  name: string,
  entries: Facts["entries"],
): Report | undefined {
  const entry = entries.get(name);
  const actual = entry?.state === "served" ? entry.labels : undefined;
  if (matchesGroup(group, name) && matchesLabels(labelRequirements(labels ?? {}), actual)) return undefined;
  return {
    state: "waiting",
    reason: "CRDChanged",
    message: `${name} no longer has the labels that "each" selects`,
  };
}

/** Why what was begun under one plan must end under the next, if it must. */
export function stopCause(
  begun: Exclude<Plan, { action: "wait" }>,
  next: Plan,
  entryOf: (name: string) => Entry,
): { reason: StopReason; message: string } | undefined {
  const servedOf = ({ primary, required }: Pins): Served[] => [primary.served, ...required.values()];
  const before = servedOf(begun.pins);
  const now = next.action === "wait" ? [] : servedOf(next.pins);
  const changed = before.find((served, index) => !isSameServed(served, now[index]));
  if (next.action === begun.action && !changed) return undefined;
  const deleted = before.find(({ name, incarnation }) => {
    const entry = entryOf(name);
    return entry.state !== "served" || entry.incarnation !== incarnation;
  });
  if (deleted) return { reason: "CRDDeleted", message: `${deleted.name} was deleted` };
  if (next.action === "run" && begun.action === "finalize")
    return { reason: "Restart", message: "it can run in full" };
  if (next.action === "run" || next.action === begun.action) {
    const use = now[before.indexOf(changed as Served)];
    return { reason: "CRDChanged", message: `it now uses ${use?.name} ${use?.version}` };
  }
  const { state, reason, message = "" } = next.why;
  if (reason === "GroupNotReady") return { reason: "GroupNotReady", message };
  const byCondition = state === "failed" || reason === "ConditionFalse" || reason === "Forbidden";
  return { reason: byCondition ? "ConditionFalse" : "CRDChanged", message };
}
