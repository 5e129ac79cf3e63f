import {
  boolean,
  type Check,
  callable,
  fields,
  InputError,
  isRecord,
  listOf,
  matching,
  must,
  oneOf,
  positive,
  recordOf,
  wholeNumber,
} from "../input/validation.js";
import { isBuiltIn } from "../kube/built-in.js";
import { WITH_STATUS } from "../kube/built-in-kinds.js";
import type { KubeObject } from "../kube/objects.js";
import {
  checkResourceRef,
  isDnsName,
  type ResourceRef,
  resourceOptionChecks,
  toResource,
} from "../kube/resource.js";
import { isQualifiedName } from "../kube/selectors.js";
import { labels, name, rbac, subjectOf } from "./checks.js";
import { declarationsOf } from "./declarations.js";
import type {
  Controller,
  ControllerDefinition,
  Each,
  Group,
  GroupDefinition,
  Reconciled,
  Requirements,
  Task,
  TaskDefinition,
  Watch,
} from "./types.js";

/**
 * Checks a controller's definition and returns it with its types, so a test can call its hooks.
 *
 * @example
 * export default defineController({
 *   name: "greeting",
 *   requiresCRD: Greetings,
 *   owns: [ConfigMaps],
 *   async reconcile({ metadata: { name }, spec }, { children }) {
 *     await children([{ resource: ConfigMaps, object: { metadata: { name }, data: { who: spec.who } } }]);
 *   },
 * });
 */
export function defineController<
  const Requires extends Requirements | Each = never,
  const For extends ResourceRef = never,
  const Watched extends readonly ResourceRef[] = [],
  State = unknown,
>(
  definition: ControllerDefinition<Requires, For, Watched, State>,
): Controller<Reconciled<Requires, For>, State> {
  const subject = subjectOf("controller", definition);
  controllerFields(definition, subject);
  const controller = { ...definition, kind: "controller" } as unknown as Controller;
  const problem = contradictionIn(controller);
  if (problem) throw new InputError(`${subject} ${problem}`);
  return Object.freeze(controller) as unknown as Controller<Reconciled<Requires, For>, State>;
}

/**
 * Runs several controllers only while all of them can.
 *
 * @example const group = defineGroup({ name: "databases", controllers: [servers, roles] });
 */
export function defineGroup(definition: GroupDefinition): Group {
  const subject = subjectOf("group", definition);
  groupFields(definition, subject);
  if (new Set(definition.controllers.map(({ clusters = "host" }) => clusters)).size > 1) {
    throw new InputError(`${subject} its controllers must all have the same "clusters"`);
  }
  return Object.freeze({ ...definition, kind: "group" });
}

/**
 * Long-lived work that is not a controller.
 *
 * @example
 * const pool = defineTask({
 *   name: "pool",
 *   async run({ stopping }) {
 *     const connection = await connect();
 *     await once(stopping, "abort");
 *     await connection.close();
 *   },
 * });
 */
export function defineTask(definition: TaskDefinition): Task {
  taskFields(definition, subjectOf("task", definition));
  return Object.freeze({ ...definition, kind: "task" });
}

/**
 * An entry for `watches` that keeps its types when it is written apart from the controller.
 *
 * @example const everyGreeting = watch(Namespaces, (_, { cache }) => cache.list(Greetings));
 */
export function watch<const R extends ResourceRef>(resource: R, map?: Watch<R>["map"]): Watch<R> {
  return map ? { resource, map } : { resource };
}

/**
 * A `filter` that passes changes of the spec and drops those of status or metadata.
 *
 * @example defineController({ name: "greeting", requiresCRD: Greetings, filter: generationChanged, reconcile() {} });
 */
export function generationChanged(
  previous: { readonly metadata: Pick<KubeObject["metadata"], "generation"> },
  current: { readonly metadata: Pick<KubeObject["metadata"], "generation"> },
): boolean {
  // Kinds without a generation, such as ConfigMaps, would otherwise never be reconciled again.
  return (
    current.metadata.generation === undefined || previous.metadata.generation !== current.metadata.generation
  );
}

function contradictionIn(controller: Controller): string | undefined {
  if (!controller.for && !controller.requiresCRD) {
    return 'it needs "for" or "requiresCRD", to know what to reconcile';
  }
  if (!controller.finalizer !== !controller.finalize) return '"finalizer" and "finalize" go together';
  if (controller.finalizeOnLeave !== undefined && !controller.finalizer)
    return '"finalizeOnLeave" needs a "finalizer"';
  const { each, primary } = declarationsOf(controller);
  if (each && controller.for) return '"each" reconciles every match, so leave out "for"';
  const bare = primary.find(({ name }) => isBuiltIn(name) && !WITH_STATUS.has(name));
  if (controller.condition && bare) return `${bare.name} have no status, so leave out "condition"`;
  if (controller.finalizer && primary.length > 1) {
    return 'a finalizer cannot go with "anyOf": switching kinds would strand it. Define a controller for each kind.';
  }
  if (
    controller.sharded === true &&
    Object.keys(controller.indexes ?? {}).length > 0 &&
    !mayUseIndexes(controller)
  )
    return 'it is sharded, so "indexes" would miss the objects of other replicas. Add the reconciled resource to "watches", which every replica caches whole, or shard it { by: "namespace" }.';
  return undefined;
}

/** In a call about one object, an index of a kind that is divided by name always throws. */
function mayUseIndexes(controller: Controller): boolean {
  const { onStart, onStop, watches = [] } = controller;
  const { each, primary } = declarationsOf(controller);
  const isReconciled = (ref: ResourceRef): boolean =>
    primary.some(({ name }) => name === toResource(ref).name);
  return (
    Boolean(onStart ?? onStop) || watches.some(({ resource, map }) => map ?? each ?? isReconciled(resource))
  );
}

const finalizer = matching(
  'a name with a domain, such as "example.com/cleanup"',
  (value) => value.includes("/") && isQualifiedName(value),
);

const groupPattern = matching('a group, such as "example.com" or "*.example.com"', (value) =>
  isDnsName(value.replace(/^\*\./, "")),
);

const anyOf = fields({ anyOf: listOf(checkResourceRef, { nonEmpty: true }) }, ["anyOf"]);
const each = fields({ each: fields({ group: groupPattern, labels, ...resourceOptionChecks }) }, ["each"]);

const requirement: Check = (value, path) => {
  if (isRecord(value) && "each" in value) {
    throw new InputError(`${path}: "each" must be the whole of a controller's requiresCRD`);
  }
  const meansAnyOf = isRecord(value) && Object.keys(value).some((field) => /^(any|one)_?of$/i.test(field));
  (meansAnyOf ? anyOf : checkResourceRef)(value, path);
};

const requirements: Check = (value, path) =>
  (Array.isArray(value) ? listOf(requirement, { nonEmpty: true }) : requirement)(value, path);

const sharded: Check = (value, path) =>
  (isRecord(value)
    ? fields({ by: oneOf("namespace") }, ["by"])
    : must('true, false or { by: "namespace" }', (given) => typeof given === "boolean"))(value, path);

const controllerFields = fields(
  {
    name,
    requiresCRD: (value, path) => (isRecord(value) && "each" in value ? each : requirements)(value, path),
    for: checkResourceRef,
    owns: listOf(checkResourceRef),
    reads: listOf(checkResourceRef),
    watches: listOf(fields({ resource: checkResourceRef, map: callable }, ["resource"])),
    condition: matching('the type of a condition, such as "Ready"', isQualifiedName),
    indexes: recordOf(callable),
    when: callable,
    filter: callable,
    concurrency: wholeNumber(1),
    timeoutMs: positive,
    rateLimit: fields({ perSecond: positive, burst: wholeNumber(1) }, ["perSecond"]),
    reconcile: callable,
    finalizer,
    finalize: callable,
    finalizeOnLeave: boolean,
    deleted: callable,
    onError: callable,
    onStart: callable,
    onStop: callable,
    rbac,
    clusters: oneOf("host", "members"),
    sharded,
    // Present when one definition is spread into another.
    kind: oneOf("controller"),
  } satisfies Record<keyof Controller, Check>,
  ["name", "reconcile"],
);

const member = must("made by defineController", (value) => isRecord(value) && value.kind === "controller");

const groupFields = fields(
  {
    name,
    requiresCRD: requirements,
    when: callable,
    controllers: listOf(member, { nonEmpty: true }),
    kind: oneOf("group"),
  } satisfies Record<keyof Group, Check>,
  ["name", "controllers"],
);

const taskFields = fields(
  { name, stage: oneOf("always", "leader"), rbac, run: callable, kind: oneOf("task") } satisfies Record<
    keyof Task,
    Check
  >,
  ["name", "run"],
);
