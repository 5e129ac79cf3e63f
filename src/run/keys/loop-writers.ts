import { subscribe } from "../../async/signals.js";
import type { Client } from "../../kube/client/types.js";
import { managersOf } from "../../kube/field-managers.js";
import { type ManagedFieldsEntry, parseId } from "../../kube/objects.js";
import type { RunOptions } from "../options.js";
import { readSelected } from "../reads/selected.js";
import type { Cause } from "./causes.js";
import type { Keys } from "./keys.js";
import type { Loop, LoopWriter } from "./loops.js";
import { isStamped } from "./reactions.js";

/**
 * Finds out who changes the fields of each loop, until the run stops. The cache has no `managedFields`, and our own
 * write takes the fields from the other writer. So they are read while the key waits, and the other's change stands.
 */
export function nameLoopWriters(
  { controller, kinds, stopping }: RunOptions,
  keys: Keys,
  client: Client,
): void {
  async function look(id: string, loop: Loop): Promise<void> {
    const { cause } = loop;
    const source = kinds.secondary.find(({ source }) => source.resource.name === cause.resource)?.source;
    const { resource } = source ?? kinds.primary;
    // The informer reports a server that does not answer, and the loop's next turn brings another look.
    const object = await readSelected(client, resource, cause.object ?? parseId(id)).catch(() => undefined);
    if (object && loop.cause === cause)
      loop.writer = writerOf(cause, object.metadata.managedFields ?? [], controller.name);
  }
  subscribe(keys.unexplainedLoops$, stopping, ([id, loop]) => void look(id, loop));
}

/** Nothing if the fields were overwritten by someone who does not manage them, as after a removal. */
export function writerOf(
  { reaction, differences = [] }: Cause,
  entries: readonly ManagedFieldsEntry[],
  controller: string,
): LoopWriter | undefined {
  if (reaction?.type !== "overwrite")
    return { type: isStamped(differences, entries) ? "admission" : "controller" };
  const manager = differences
    .flatMap(({ path }) => managersOf(entries, path))
    .find((each) => each !== controller);
  return manager === undefined ? undefined : { type: "other", manager };
}
