import { declarationsOf } from "../definitions/declarations.js";
import {
  type ExplainedObject,
  type ExplainQuery,
  type Explanation,
  OBJECT_PROBLEMS,
} from "../definitions/explanation.js";
import type { Controller } from "../definitions/types.js";
import { idOf, type Key } from "../kube/objects.js";
import type { Resource } from "../kube/resource.js";
import { SHARDS, shardOf } from "../kube/shards.js";
import type { Row } from "./board.js";
import type { ReplicaStatus } from "./status.js";

const MOST_OBJECTS = 100;

/** One object of one row, not yet explained. */
type Subject = readonly [Row, Key];

/** What the rows of these controllers know of an object or, with no name, of those that have a problem or wait. */
export function explain(
  rows: readonly Row[],
  controllers: ReadonlyMap<string, Controller>,
  { name, namespace, controller, instance, cluster }: ExplainQuery,
): Explanation {
  const chosen = rows.filter(
    ({ id }) =>
      controllers.has(id.name) &&
      (controller ?? id.name) === id.name &&
      (instance ?? id.instance) === id.instance &&
      (cluster ?? id.cluster ?? "host") === (id.cluster ?? "host"),
  );
  const subjects =
    name === undefined
      ? [...listed(chosen, "troubled", namespace), ...listed(chosen, "waiting", namespace)]
      : named(chosen, { namespace, name });
  const objects = subjects.slice(0, MOST_OBJECTS).map(([row, key]): ExplainedObject => {
    const { name: controller, instance, cluster } = row.id;
    const { primary } = declarationsOf(controllers.get(controller) as Controller);
    const known = row.inspector?.explain(key) ?? notRunning(row, key, primary);
    return { controller, instance, cluster, ...known, ...placeOf(row, key, primary, known) };
  });
  // As JSON carries it: with no field that is unset, and nothing shared with the records.
  return JSON.parse(JSON.stringify({ objects, omitted: subjects.length - objects.length || undefined }));
}

/** The other replicas that can tell more, beyond any that an object of the answer names as its holder. */
export function whomToAsk(
  { name }: ExplainQuery,
  { objects }: Explanation,
  others: readonly ReplicaStatus[],
): string[] {
  const isUnplaced = objects.every(({ state, elsewhere }) => state === "notRunning" && !elsewhere);
  const knowsMore = ({ leader, report }: ReplicaStatus): boolean =>
    name === undefined ? OBJECT_PROBLEMS.some((problem) => report?.objects[problem]) : leader && isUnplaced;
  return others.filter(knowsMore).map(({ identity }) => identity);
}

/** The rows take turns, so that one with many cannot crowd out the others. */
function listed(
  rows: readonly Row[],
  which: "troubled" | "waiting",
  namespace: string | undefined,
): Subject[] {
  return rows
    .flatMap((row) =>
      (row.inspector?.[which] ?? [])
        .filter((key) => (namespace ?? key.namespace) === key.namespace)
        .map((key, place) => ({ row, key, place })),
    )
    .sort((a, b) => a.place - b.place)
    .map(({ row, key }) => [row, key]);
}

/**
 * First the rows that know the object. Once there is one, those that run on another kind have nothing to add,
 * unless theirs would be at another replica.
 */
function named(rows: readonly Row[], key: Key): Subject[] {
  const found = rows.flatMap((row) => (row.inspector?.find(key) ?? []).map((each): Subject => [row, each]));
  const knowing = new Set(found.map(([row]) => row));
  const kinds = new Set(found.map(([row]) => row.inspector?.resource));
  const mayAdd = ({ inspector }: Row): boolean =>
    !inspector ||
    kinds.size === 0 ||
    kinds.has(inspector.resource) ||
    (inspector.isNamespaced === Boolean(key.namespace) && !inspector.covers(idOf(key)));
  const others = rows.filter((row) => !knowing.has(row) && mayAdd(row));
  const asked = others.flatMap((row): Subject[] => {
    // A name alone has no shard, but the rows that know it have told its namespace.
    const ofKind = found.filter(([{ inspector }]) => inspector?.resource === row.inspector?.resource);
    const keys = new Map(ofKind.map(([, each]) => [idOf(each), each]));
    return row.permit?.localShards && keys.size > 0
      ? [...keys.values()].map((each) => [row, each])
      : [[row, key]];
  });
  // Those that another replica may answer for must not be lost when the list is cut.
  const isElsewhere = ([{ inspector }, each]: Subject): boolean => inspector?.covers(idOf(each)) === false;
  return [...found, ...asked.filter(isElsewhere), ...asked.filter((subject) => !isElsewhere(subject))];
}

/** Where a sharded controller's object is. Of another replica's, this one knows no more than that. */
function placeOf(
  { permit, inspector, status }: Row,
  key: Key,
  primary: readonly Resource[],
  { state, message }: Pick<ExplainedObject, "state" | "message">,
): Partial<ExplainedObject> | undefined {
  const localShards = permit?.localShards;
  // What it waits for, the holder lacks too.
  if (!localShards || status.state === "waiting") return undefined;
  const isNamespaced = inspector?.isNamespaced ?? mayBeNamespaced(primary);
  if (key.namespace && !isNamespaced) return undefined;
  if (!key.namespace && isNamespaced) {
    if (localShards.all.length === SHARDS) return undefined;
    const here = inspector ? "this replica's shards have none of that name" : message;
    return { message: `${here}. Give its namespace to learn which replica has it` };
  }
  const id = idOf(key);
  const shard = shardOf(id, localShards.by);
  const replica = permit.holderOf(shard);
  const place = { shard, replica, elsewhere: (replica !== undefined && !localShards.of(id)) || undefined };
  const ifNotHere = replica ? `is held by the replica ${replica}` : "has no holder yet";
  const where = `its shard, ${shard}, ${localShards.of(id) ? "is being listed" : ifNotHere}`;
  if (!inspector) return place.elsewhere ? { ...place, message: `${message}; ${where}` } : place;
  if (state !== "notCached" || inspector.covers(id)) return place;
  return { ...place, state: "notRunning", message: where };
}

/** With no run, only the declaration can tell. */
function mayBeNamespaced(primary: readonly Resource[]): boolean {
  return primary.length === 0 || primary.some(({ scope }) => scope !== "Cluster");
}

function notRunning(
  { status }: Row,
  key: Key,
  [only, alternative]: readonly Resource[],
): Omit<ExplainedObject, "controller"> {
  const { state, reason, message, instance } = status;
  const is = state === "standby" ? "is on standby" : state === "failed" ? "has failed" : `is ${state}`;
  const why = message ?? reason;
  return {
    resource: instance ?? (alternative ? undefined : only?.name),
    ...key,
    state: "notRunning",
    message: `the controller ${is}${why ? `: ${why}` : ""}`,
    reconciles: [],
  };
}
