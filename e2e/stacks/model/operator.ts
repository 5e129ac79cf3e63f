import { once } from "node:events";
import * as fs from "node:fs";
import { vi } from "vitest";
import { HOME } from "./cluster.js";

const watchers = new Set<() => void>();
/** The real disk, but answering before a fake clock moves on. */
export const disk = {
  stat: vi.fn(async (path, options) => fs.statSync(path, options)),
  readdir: async (path) => fs.readdirSync(path),
  readFile: async (path) => fs.readFileSync(path),
};

vi.doMock("node:fs/promises", async (original) => ({ ...(await original()), ...disk }));
vi.doMock("../../../controllers/stacks/files/watch.js", () => ({
  async watchDirectory(_directory, changed, _log, signal) {
    watchers.add(changed);
    await once(signal, "abort");
    watchers.delete(changed);
  },
}));
const { settingsOf } = await import("../../../controllers/stacks/options.js");
const { runStacks } = await import("../../../controllers/stacks/run.js");

export function raiseEvent(): void {
  for (const changed of watchers) changed();
}

/** Runs the whole task, with these options beside its defaults, on a simulated cluster. Returns what stops it. */
export function startOperator(directory: string, { client, served }, options): () => Promise<void> {
  const stop = new AbortController();
  const log = { info() {}, warn() {}, child: () => log };
  const context = { client, served, log, namespace: HOME, stopping: stop.signal, report() {} };
  const ended = runStacks(settingsOf({ directory, ...options }), context);
  return async () => {
    stop.abort("Shutdown");
    await Promise.all([ended, vi.advanceTimersByTimeAsync(1000)]);
  };
}
