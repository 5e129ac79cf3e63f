import { map, type Observable } from "rxjs";
import type { Context } from "../../src/definitions/context.js";
import { defineController, defineGroup } from "../../src/definitions/define.js";
import type { Condition, Controller, Group } from "../../src/definitions/types.js";
import type { Key } from "../../src/kube/objects.js";
import type { Resource } from "../../src/kube/resource.js";
import { finalizerOf, itemOf, ROLES, type Role } from "./cast.js";
import { resourceOf } from "./plans.js";
import { CONFIGMAPS, type Stored } from "./state.js";
import type { Witness } from "./witness.js";

/** The real definition of an item, with hooks that report to the witness. */
export function defineItem(name: string, witness: Witness, switch$: Observable<boolean>): Controller | Group {
  const roles = ROLES.filter((role) => itemOf(role) === name);
  const controllers = roles.map((role) => defineRole(role, witness, switch$));
  return roles[0]?.group ? defineGroup({ name, controllers }) : (controllers[0] as Controller);
}

function defineRole(role: Role, witness: Witness, switch$: Observable<boolean>): Controller {
  const { name, versions, labelSelector, needs, optional, concurrency, timeoutMs } = role;
  const choices = role.for.map((each): Resource => ({ name: each, versions, labelSelector }));
  const primary = choices.length > 1 ? { anyOf: choices } : choices[0];
  const conditions: Record<string, Condition> = {
    switch: () => switch$,
    observe: ({ observe }) => observe(CONFIGMAPS, { name: "a" }).pipe(map(Boolean)),
  };
  const definition = {
    name,
    concurrency,
    timeoutMs,
    requiresCRD: role.each ? { each: role.each } : needs ? [primary, needs] : primary,
    when: role.when && conditions[role.when],
    watches: [needs ?? optional ?? []]
      .flat()
      .map((resource) => ({ resource, map: (object: Stored) => [object] })),
    reads: role.reads?.map((kind) => resourceOf(role, kind)),
    owns: role.owns?.map((kind) => resourceOf(role, kind)),
    condition: role.condition,
    onStart: (context: Context) => witness.onStart(role, context),
    onStop: (context: Context) => witness.onStop(context),
    reconcile: (object: Stored, context: Context) => witness.reconcile(object, context),
    deleted: (key: Key, context: Context) => witness.deleted(key, context),
    ...(role.finalizer && {
      finalizer: finalizerOf(role),
      finalizeOnLeave: role.finalizeOnLeave,
      finalize: (object: Stored, context: Context) => witness.finalize(object, context),
    }),
  };
  return defineController(definition as never) as Controller;
}
