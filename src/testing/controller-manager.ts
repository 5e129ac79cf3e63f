import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { childOf } from "../async/signals.js";
import { Discovery } from "../catalog/discovery/discovery.js";
import type { Connection } from "./connection.js";
import { type Program, startProgram } from "./tether.js";
import { waitFor } from "./wait-for.js";

const CONTROLLERS = ["garbage-collector-controller", "namespace-controller"];
const POLL_MS = 250;

/**
 * Runs the garbage collector and the namespace controller, and resolves with a function that ends them.
 * The collector looks for new kinds at its start and then every 30 s, which no flag changes. So it is
 * started again whenever discovery has more to show.
 */
export async function startControllerManager(
  path: string,
  folder: string,
  { kubeconfig, transport }: Pick<Connection, "kubeconfig" | "transport">,
): Promise<() => Promise<void>> {
  const log = join(folder, "kube-controller-manager.log");
  const stopping = childOf();
  const poll = { transport, signal: stopping.signal, isWanted: () => true };
  let program: Program | undefined;
  let discovery = new Discovery();

  async function start(): Promise<void> {
    await program?.kill();
    if (stopping.signal.aborted) return;
    rmSync(log, { force: true });
    const started = startProgram(path, argsFor(kubeconfig), log);
    program = started;
    const runs = (): boolean =>
      readFileSync(log, "utf8").split('"Started controller"').length > CONTROLLERS.length;
    const outcome = await waitFor(() => started.failure() ?? runs(), {
      description: "kube-controller-manager to start",
    }).catch((error: Error) => new Error(`${error.message}\n${started.logTail()}`));
    if (outcome instanceof Error) throw outcome;
  }

  async function startIfDue(): Promise<void> {
    const known = new Set(kindsIn(discovery));
    discovery = await discovery.refreshed(poll);
    if (program?.failure() || kindsIn(discovery).some((kind) => !known.has(kind))) await start();
  }

  async function keepCurrent(): Promise<void> {
    while (!stopping.signal.aborted) {
      await sleep(POLL_MS, undefined, { ref: false });
      // The API server may be restarting.
      if (!stopping.signal.aborted) await startIfDue().catch(() => {});
    }
  }

  async function stop(): Promise<void> {
    stopping.abort();
    await program?.kill();
  }

  try {
    await startIfDue();
  } catch (error) {
    await stop();
    throw error;
  }
  void keepCurrent();
  return stop;
}

function kindsIn({ entries }: Discovery): string[] {
  return entries.map(([name, { versions }]) => `${name} ${versions[0]?.name}`);
}

function argsFor(kubeconfig: string): string[] {
  return [
    `--kubeconfig=${kubeconfig}`,
    `--controllers=${CONTROLLERS.join(",")}`,
    "--leader-elect=false",
    "--secure-port=0",
    "--kube-api-qps=500",
    "--kube-api-burst=500",
    // It says at this level that a controller has started.
    "--v=1",
  ];
}
