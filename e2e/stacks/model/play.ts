import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, vi } from "vitest";
import { Author } from "./author.js";
import { HOME, isClaim, simulateCluster } from "./cluster.js";
import { raiseEvent, startOperator } from "./operator.js";

/** Enough for `pruneDelayMs` and the longest backoff. */
const AT_REST_MS = 40_000;

/**
 * Gives `story` an author, a cluster and a running operator. Fails if an object that is still meant is deleted,
 * or a claim without `pruneVolumes`.
 */
export async function onStage(story, options = {}): Promise<void> {
  const root = mkdtempSync(join(tmpdir(), "oncrd-stacks-"));
  const author = new Author(root);
  const losses: string[] = [];
  const cluster = simulateCluster((id, stack) => {
    const file = author.whoMeans(id, stack);
    if (file) losses.push(`${id} was deleted, although ${file} means it`);
    if (isClaim(id) && !options.pruneVolumes) losses.push(`${id} was deleted, although pruneVolumes is off`);
  });
  vi.useFakeTimers();
  let stop = startOperator(author.directory, cluster, options);

  async function wait(ms: number): Promise<void> {
    await vi.advanceTimersByTimeAsync(ms);
    if (losses.length > 0) throw new Error(losses[0]);
  }

  try {
    await story({
      author,
      cluster,
      async rest() {
        raiseEvent();
        await wait(AT_REST_MS);
      },
      async take(step) {
        if (step.noticed === "restart") await stop();
        const undo = author[step.edit](step);
        if (step.noticed === "restart") stop = startOperator(author.directory, cluster, options);
        if (step.noticed === "event") raiseEvent();
        await wait(step.thenMs);
        if (!undo) return;
        undo();
        raiseEvent();
      },
    });
  } finally {
    await stop();
    vi.useRealTimers();
    rmSync(root, { recursive: true });
  }
}

export function play({ files, steps, options }): Promise<void> {
  return onStage(async ({ author, cluster, rest, take }) => {
    const isReleased = (id) => isClaim(id) && !options.pruneVolumes && !cluster.isMember(id);
    const unreleased = () => cluster.ids().filter((id) => !isReleased(id));

    for (const file of files) await take({ ...file, edit: "addFile", noticed: "event", thenMs: 500 });
    for (const step of steps) await take(step);
    await rest();

    const stacks = author.tidy();
    await rest();
    const parents = stacks.map((stack) => `ConfigMap/${HOME}/oncrd-stack-${stack}`);
    expect(unreleased(), "once the files are whole").toEqual([...author.ids, ...parents].sort());

    for (const folder of stacks) author.removeFolder({ folder });
    await rest();
    expect(unreleased(), "once every stack is removed").toEqual([]);
  }, options);
}
