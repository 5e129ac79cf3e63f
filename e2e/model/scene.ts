import type { Context } from "../../src/definitions/context.js";
import { idOf } from "../../src/kube/objects.js";
import type { ResourceRef } from "../../src/kube/resource.js";
import { revisionIn } from "../support/revisions.js";
import type { Actor } from "./cast.js";
import type { Call } from "./run.js";
import type { Stored } from "./state.js";
import { hasPlainTurns, Turns } from "./turns.js";
import type { World } from "./world.js";

/** Begins the account of a run's turns, from what its `ctx.cache` and the server's state show. */
export function turnsOf(
  world: World,
  actor: Actor,
  context: Context,
  calls: ReadonlySet<Call>,
): Turns | undefined {
  if (!hasPlainTurns(actor.role)) return undefined;
  const { check, server, state } = world;
  const resource = context.resource.name;
  const { objects, past } = state.of(resource);
  const cached = (): Stored[] =>
    !context.stopping.aborted && canRead(context, context.resource)
      ? (context.cache.list(context.resource) as Stored[])
      : [];
  // `ctx.cache` shows an own write before its event, which is what brings the turn.
  const isDelivered = ({ metadata }: Stored): boolean =>
    world.cluster.cache.informers.some(
      ({ spec, users, views }) =>
        spec.served.name === resource &&
        users.some(({ name }) => name === actor.role.name) &&
        [...views.all].some(
          ({ store }) =>
            store.objects.get(idOf(metadata))?.metadata.resourceVersion === metadata.resourceVersion,
        ),
    );
  const isReady = ({ metadata: { name, resourceVersion } }: Stored): boolean =>
    objects.get(name)?.metadata.resourceVersion === resourceVersion &&
    ![...calls].some(({ key }) => key === name);
  return new Turns(actor.id, cached(), {
    check,
    hasOtherKinds: !actor.instance && actor.role.for.length > 1,
    ready: () => cached().filter(isReady).filter(isDelivered),
    revisionsOf: (name) =>
      past.flatMap(({ current }) =>
        current?.metadata.name === name ? [revisionIn(current.metadata.resourceVersion)] : [],
      ),
    isInDoubt: () => server.backup.wasRestored && !server.isCalm(resource),
  });
}

/** The model's hooks go on without a kind that is unreadable, for which `has` would throw. */
export function canRead({ availability, has }: Context, resource: ResourceRef): boolean {
  return availability(resource) !== "unreadable" && has(resource);
}
