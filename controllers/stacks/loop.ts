import type { TaskContext } from "oncrd";
import type { BehaviorSubject } from "rxjs";
import { subscribe } from "../../src/async/signals.js";
import { type Backoff, BackoffCounter } from "../../src/async/time.js";
import { Wake } from "../../src/async/wake.js";
import { Kinds } from "./cluster/kinds.js";
import type { Folder } from "./files/folder.js";
import type { Snapshot } from "./files/snapshots.js";
import { messageOf } from "./messages.js";
import { failed, pass } from "./pass.js";
import type { Stack } from "./stack.js";

const RETRY: Backoff = { firstMs: 250, longestMs: 30_000 };
/** Undoes changes that were made in the cluster. */
const RESYNC_MS = 300_000;

/** One stack's loop: a pass whenever its files or its kinds change, until it is stopped. */
export async function runStack(
  stack: Stack,
  context: Pick<TaskContext, "served" | "report">,
  snapshot$: BehaviorSubject<Snapshot>,
  pruned: () => void,
): Promise<void> {
  const { name, log, signal } = stack;
  const wake = new Wake();
  const input = {
    stack,
    kinds: new Kinds(context, wake.now, signal),
    versions: new WeakMap(),
    brokenBefore: new Set<string>(),
  };
  const backoff = new BackoffCounter(RETRY);
  /** The folder as it was when a pass left nothing to do. Until then, other stacks' files matter too. */
  let settled: Folder | undefined;
  /** The folder as it was when it last declared every member. What is broken beside it holds none of them. */
  let whole: Folder | undefined;
  const noteBroken = ({ folders, signature }: Snapshot): void => {
    if (signature && whole && whole === folders.get(name)) input.brokenBefore = digestsOfBroken(folders);
  };
  subscribe(snapshot$, signal, (snapshot) => {
    noteBroken(snapshot);
    if (settled && settled === snapshot.folders.get(name)) return;
    backoff.reset();
    wake.now();
  });
  try {
    context.report(name, { state: "starting", reason: "Syncing" });
    let delayMs = 0;
    for (;;) {
      await wake.wait(delayMs, signal);
      if (signal.aborted) return;
      const snapshot = snapshot$.value;
      settled = undefined;
      const outcome = await pass(input, snapshot).catch((error) => failed("ApplyFailed", [messageOf(error)]));
      if (signal.aborted) return;
      input.kinds.dropUnused();
      context.report(name, outcome === "pruned" ? { state: "stopping", reason: "Removed" } : outcome.report);
      if (outcome === "pruned") pruned();
      else if (outcome.isWhole) {
        whole = snapshot.folders.get(name);
        noteBroken(snapshot);
        noteBroken(snapshot$.value);
      }

      const again = outcome === "pruned" ? "resync" : outcome.again;
      if (again === "resync") settled = snapshot.folders.get(name);
      delayMs = again === "resync" ? RESYNC_MS : again === "backoff" ? backoff.nextMs() : again;
      if (again !== "backoff") backoff.reset();
    }
  } finally {
    log.info("stack stopped", { cause: messageOf(signal.reason) });
    context.report(name, undefined);
  }
}

function digestsOfBroken(folders: Snapshot["folders"]): Set<string> {
  const files = [...folders.values()].flatMap((folder) => folder.files);
  return new Set(files.flatMap((file) => (file.state === "invalid" ? [file.digest] : [])));
}
