import type { ChildProcess } from "node:child_process";
import { fileURLToPath } from "node:url";
import { after } from "../../async/time.js";
import { spawnTethered } from "../../testing/tether.js";
import type { Answer, Failed, Order } from "./messages.js";

const CHILD = fileURLToPath(new URL("child.js", import.meta.url));
/** What would lead oncrd, client-node, kubectl or helm to another cluster than that of KUBECONFIG. */
const ANOTHER_CLUSTER = /^(KUBERNETES_(SERVICE|PORT|MASTER)|HELM_KUBE|POD_NAME|ONCRD_(KUBECONFIG|CONTEXT)$)/;

/** `folder` becomes the temporary one, so that what modules leave there goes with the cluster. */
export function environmentFor(
  inherited: NodeJS.ProcessEnv,
  kubeconfig: string,
  folder: string,
): NodeJS.ProcessEnv {
  const kept = Object.entries(inherited).filter(([name]) => !ANOTHER_CLUSTER.test(name));
  return { ...Object.fromEntries(kept), KUBECONFIG: kubeconfig, KUBECACHEDIR: folder, TMPDIR: folder };
}

/** A process for one version of the modules. Whatever they hold or start ends with it, other processes too. */
export class OperatorProcess {
  readonly #child: ChildProcess;
  /** Resolves with why, once it has ended. */
  readonly ended: Promise<Failed>;

  constructor(env: NodeJS.ProcessEnv) {
    const child = spawnTethered(process.execPath, [CHILD], { output: "inherit", ipc: true, env });
    this.#child = child;
    let failure: Failed | undefined;
    child.on("message", (answer: Answer | null) => {
      if (answer?.type === "failed") failure ??= answer;
    });
    this.ended = new Promise((resolve) => {
      const end = (message: string): void => resolve(failure ?? { type: "failed", message });
      child.on("error", ({ message }) => end(message));
      // Unlike `exit`, this comes after its last message.
      child.once("close", (code, signal) => end(`the process of the modules ended (${code ?? signal})`));
    });
  }

  /** A module may send messages of its own, which are passed over. */
  ask<Type extends Answer["type"]>(
    order: Order,
    expected: Type,
  ): Promise<(Answer & { type: Type }) | Failed> {
    const answered = new Promise<Answer & { type: Type }>((resolve) => {
      this.#child.on("message", (answer: (Answer & { type: Type }) | null) => {
        if (answer?.type === expected) resolve(answer);
      });
    });
    // If it cannot be sent, `ended` says why.
    this.#child.send(order, () => {});
    return Promise.race([answered, this.ended]);
  }

  /** Asks it to shut down, and kills it if that takes too long. */
  async stop(graceMs: number): Promise<{ wasKilled: boolean }> {
    let wasKilled = false;
    this.#child.kill("SIGTERM");
    const cancel = after(graceMs, () => {
      wasKilled = this.#child.kill("SIGKILL");
    });
    await this.ended;
    cancel();
    return { wasKilled };
  }
}
