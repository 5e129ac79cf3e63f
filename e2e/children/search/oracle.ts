// The rules of docs/reference/children.md, stated again. Nothing here comes from the product.
// An owner is a Secret that carries its list, and a child's `value` says whose entry it is from, as in "a/7".

export const CONTROLLER = "searcher";
export const listOf = (owner) => JSON.parse(atob(owner.data.list));
export const isOpen = (object) => object?.metadata.labels?.gate === "open";

const controllerOf = ({ metadata }) => metadata.ownerReferences?.find(({ controller }) => controller);
const keeperOf = ({ metadata }) => metadata.annotations?.["oncrd.dev/kept-for"]?.replace("Secret/", "");
const holderOf = (object) => controllerOf(object)?.name ?? keeperOf(object);
const wasApplied = ({ metadata }) => metadata.managedFields?.some(({ manager }) => manager === CONTROLLER);
const entriesIn = (owner) => listOf(owner).flatMap(({ entries }) => entries);
const isEntryOf =
  (kind, { metadata }) =>
  (entry) =>
    entry.kind === kind && entry.name === metadata.name;
const describe = (kind, { metadata }) => `${kind} ${metadata.namespace}/${metadata.name}`;

/** Throws unless one namespace is at rest. Returns the states that each owner's children must be reported in. */
export function judgeRest({ owners, children, hasRoutes }) {
  for (const { kind, object } of children) {
    const uid = controllerOf(object)?.uid;
    if (uid && !owners.some(({ metadata }) => metadata.uid === uid))
      throw new Error(`${describe(kind, object)} has outlived its owner`);
  }
  return new Map(
    owners
      .filter(({ data }) => data?.list)
      .map((owner) => [owner.metadata.name, statesOf(owner, children, hasRoutes)]),
  );
}

function statesOf(owner, children, hasRoutes) {
  const { name, uid, deletionTimestamp } = owner.metadata;
  if (deletionTimestamp) throw new Error(`${describe("owner", owner)} is still being deleted`);
  const find = (entry) => children.find(({ kind, object }) => isEntryOf(kind, object)(entry))?.object;
  const isServed = ({ kind }) => kind === "map" || hasRoutes;

  function stateOf(entry) {
    const object = find(entry);
    if (!object) throw new Error(`${describe("owner", owner)} lacks its ${entry.kind} ${entry.name}`);
    const holder = holderOf(object);
    if (holder ? holder !== name : !entry.adopt) return "failed";
    const isTied = entry.keep
      ? keeperOf(object) === name && !controllerOf(object)
      : controllerOf(object)?.uid === uid;
    if (!isTied) throw new Error(`${describe(entry.kind, object)} is not tied to ${name} as its entry says`);
    if (object.data?.value !== entry.value)
      throw new Error(`${describe(entry.kind, object)} lacks the value ${entry.value}`);
    return !entry.gated || isOpen(object) ? "ready" : "progressing";
  }

  const groups = listOf(owner).map(({ wave, entries }) => ({
    wave,
    entries: entries.filter(isServed),
  }));
  const staying = [];
  for (const group of groups.toSorted((a, b) => a.wave - b.wave)) {
    const [chosen, ...replaced] = group.entries;
    const isHeld = groups.some(
      ({ wave, state }) => wave < group.wave && !["ready", "skipped"].includes(state),
    );
    group.state = !chosen ? "skipped" : isHeld ? "waiting" : stateOf(chosen);
    if (!chosen || isHeld) continue;
    // A route never has a status, so only its entry's `ready` can show that it works.
    const replaces = group.state === "ready" && (chosen.gated || chosen.kind === "map");
    const rest = replaced.filter(({ keep }) => keep || !replaces);
    for (const entry of rest) {
      const object = find(entry);
      if (object && (controllerOf(object)?.uid === uid || keeperOf(object) === name)) stateOf(entry);
    }
    staying.push(chosen, ...rest);
  }
  const states = groups.map(({ state }) => state);
  if (states.includes("waiting") || states.includes("failed")) return states;
  for (const { kind, object } of children) {
    if (controllerOf(object)?.uid === uid && wasApplied(object) && !staying.some(isEntryOf(kind, object)))
      throw new Error(`${describe(kind, object)} has not been pruned`);
  }
  return states;
}

/**
 * Judges each change of one namespace by what was so at its revision, and returns how many were prunings.
 * `excused`: the UIDs that the scenario deleted. `since`: a revision by which the operator had seen every edit.
 */
export function judgeChanges(events, { excused, since }) {
  let prunings = 0;
  for (const { kind, type, object, revision } of events) {
    if (kind === "owner" || revision <= since) continue;
    const past = events.filter((each) => each.revision < revision);
    const what = describe(kind, object);
    if (type !== "DELETED") {
      if (isTaken(kind, object, past)) throw new Error(`${what} was taken by an owner with no right to it`);
    } else if (!excused({ kind, object, revision }) && !isGarbage(object, past)) {
      const why = whyNotPrunable(kind, object, past, since);
      if (why) throw new Error(`${what} was deleted, although ${why}`);
      prunings++;
    }
  }
  return prunings;
}

const versionsOf = (uid, events) => events.filter(({ object }) => object.metadata.uid === uid);

function isTaken(kind, object, past) {
  const before = versionsOf(object.metadata.uid, past).at(-1)?.object;
  if (!before || !wasApplied(object)) return false;
  const writer = object.data?.value !== before.data?.value && object.data?.value?.match(/^(\w+)\//)?.[1];
  return [writer, holderOf(object)].some((name) => {
    if (!name || name === holderOf(before)) return false;
    const lists = past.filter((each) => each.kind === "owner" && each.object.metadata.name === name);
    const adopts = lists.some((each) =>
      entriesIn(each.object).some((entry) => entry.adopt && isEntryOf(kind, object)(entry)),
    );
    return holderOf(before) !== undefined || !adopts;
  });
}

function isGarbage(object, past) {
  const owner = controllerOf(object) && versionsOf(controllerOf(object).uid, past).at(-1);
  return owner?.type === "DELETED" || owner?.object.metadata.deletionTimestamp !== undefined;
}

function whyNotPrunable(kind, object, past, since) {
  const reference = controllerOf(object);
  if (!reference) return "it had no owner";
  if (!wasApplied(object)) return "the operator had never applied it";
  const versions = versionsOf(reference.uid, past);
  const serial = Number(object.data?.value?.split("/")[1] ?? 0);
  // The lists that the operator may have been working on: none older than the child's value, or than the last rest.
  const lists = versions
    .slice(
      Math.max(
        0,
        versions.findLastIndex(({ revision }) => revision <= since),
      ),
    )
    .filter((each) => Number(atob(each.object.data.serial)) >= serial)
    .map((each) => listOf(each.object));
  const has = (entry, test = () => true) =>
    past.some(
      (each) =>
        each.object.data?.value === entry.value &&
        isEntryOf(each.kind, each.object)(entry) &&
        test(each.object),
    );
  const wasReady = (entry) => (entry.gated ? has(entry, isOpen) : entry.kind === "map" && has(entry));
  const dropping = lists.filter((groups) =>
    groups.every(({ entries }) => {
      const index = entries.findIndex(isEntryOf(kind, object));
      return index < 0 || (!entries[index].keep && entries.slice(0, index).some(wasReady));
    }),
  );
  if (dropping.length === 0) return "it was listed";
  // The watch of routes begins a moment after their CRD, so it may have missed one.
  const isApplied = ({ entries: [first] }) => first.kind === "route" || has(first);
  return dropping.some((groups) => groups.every(isApplied))
    ? undefined
    : "a listed child had yet to be applied";
}
