import { superviseEach, type TaskContext } from "oncrd";
import { BehaviorSubject } from "rxjs";
import { childOf } from "../../src/async/signals.js";
import { listParents } from "./cluster/parent.js";
import { followDirectory, type Snapshot } from "./files/snapshots.js";
import { runStack } from "./loop.js";
import type { Manifest } from "./manifests.js";
import type { Settings } from "./options.js";

/** Keeps a loop for each subfolder, and for each stack whose subfolder has gone until it is pruned. */
export async function runStacks(settings: Settings, context: TaskContext): Promise<void> {
  const { client, log, namespace, stopping } = context;
  const { directory } = settings;
  const { status } = await client.create("selfsubjectreviews.authentication.k8s.io", { metadata: {} });
  const { username } = (status as { userInfo: { username: string } }).userInfo;
  // Tells this operator's stacks from another's in the same namespace, which would otherwise look removed.
  // Two pods may well mount different directories at one path, so the path alone is not enough.
  const owner = JSON.stringify([settings.name, directory, username]);
  const parents = await listParents(client, namespace);
  const names = new Set(parents.filter((parent) => parent.owner === owner).map(({ stack }) => stack));

  const wanted$ = new BehaviorSubject<ReadonlyMap<string, true>>(new Map());
  const want = (): void => wanted$.next(new Map([...names].map((name) => [name, true])));
  /** No loop starts before the first snapshot. */
  let snapshot$: BehaviorSubject<Snapshot>;
  const shared = { owner, settings, client, namespace, applied: new WeakSet<Manifest>() };

  function publish(snapshot: Snapshot): void {
    const { error: message, folders } = snapshot;
    // A row of its own, as there may be no stack to carry it. A path is never a stack's name.
    context.report(directory, message ? { state: "failed", reason: "InvalidManifest", message } : undefined);
    snapshot$ ??= new BehaviorSubject(snapshot);
    snapshot$.next(snapshot);
    for (const name of folders.keys()) names.add(name);
    want();
  }

  function run(name: string, _wanted: true, signal: AbortSignal): Promise<void> {
    const pruned = (): void => {
      if (!snapshot$.value.folders.has(name) && names.delete(name)) want();
    };
    const stack = { ...shared, name, signal, log: log.child({ instance: name }) };
    return runStack(stack, context, snapshot$, pruned);
  }

  const failed = childOf(stopping);
  const { signal } = failed;
  const parts = [followDirectory(directory, publish, log, signal), superviseEach(wanted$, run, signal)];
  try {
    await Promise.all(parts);
  } finally {
    failed.abort("StartFailed");
    await Promise.allSettled(parts);
    context.report(directory, undefined);
  }
}
