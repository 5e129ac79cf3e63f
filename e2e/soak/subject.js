import { fork } from "node:child_process";
import { once } from "node:events";
import { waitFor } from "oncrd/testing";

export const STEP_TIMEOUT_MS = 120_000;

/** Runs a scenario's Manager in a process of its own, so that the harness is no part of what is measured. */
export function startSubject(scenario, kubeconfig) {
  const child = fork(new URL("subject-process.js", import.meta.url), [scenario, kubeconfig], {
    execArgv: ["--expose-gc"],
  });
  const died = new AbortController();
  child.once("exit", (code, signal) =>
    died.abort(new Error(`the Manager's process ended (${signal ?? code})`)),
  );

  /** One call at a time. */
  async function call(command, argument) {
    const limit = AbortSignal.any([died.signal, AbortSignal.timeout(STEP_TIMEOUT_MS)]);
    if (child.connected) child.send({ command, argument });
    const [{ result }] = await once(child, "message", { signal: limit });
    return result;
  }

  return {
    call,
    /** Waits until the status and the tallies of calls satisfy `check`, and resolves with them. */
    async until(description, check) {
      const look = async () => {
        if (died.signal.aborted) return died.signal.reason;
        const progress = await call("progress");
        if (check(progress)) return progress;
        throw new Error(JSON.stringify(progress));
      };
      const outcome = await waitFor(look, { description, timeoutMs: STEP_TIMEOUT_MS });
      if (outcome instanceof Error) throw outcome;
      return outcome;
    },
    /** The process must then end by itself, which a forgotten socket or timer would prevent. */
    async stop() {
      child.disconnect();
      const [code] = await once(child, "exit", { signal: AbortSignal.timeout(STEP_TIMEOUT_MS) });
      if (code !== 0) throw died.signal.reason;
    },
    kill: () => child.kill("SIGKILL"),
  };
}
