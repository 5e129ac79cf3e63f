// The cluster, and contenders' processes in it as if each were in a pod.
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import https from "node:https";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { parse } from "yaml";

export const LIMIT_MS = 300_000;
/** The unit of CPU time in /proc. */
const TICK_MS = 10;

/** The mount is private to the process, so the machine's own /var/run is untouched. */
const AS_IN_A_POD = `mount -t tmpfs tmpfs /var/run && mkdir -p /var/run/secrets/kubernetes.io &&
  ln -s "$0" /var/run/secrets/kubernetes.io/serviceaccount && exec "$@"`;

export const now = () => Number(process.hrtime.bigint()) / 1e6;

/** With `profiles`, each contender leaves a CPU profile in that folder. */
export async function createStage(cluster, commandOf, profiles) {
  const kubeconfig = await cluster.kubeconfigFor({
    rules: [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }],
  });
  const { clusters, users } = parse(readFileSync(kubeconfig, "utf8"));
  const { token } = users[0].user;
  const ca = Buffer.from(clusters[0].cluster["certificate-authority-data"], "base64");
  const account = join(dirname(kubeconfig), "serviceaccount");
  mkdirSync(account, { recursive: true });
  for (const [name, text] of Object.entries({ token, "ca.crt": ca, namespace: "default" })) {
    writeFileSync(join(account, name), text);
  }
  const { hostname, port } = new URL(cluster.server);
  const running = new Set();
  let serial = 0;

  function profileFlags(contender, { title, work = "count" }) {
    const name = `${++serial} ${contender} ${title ?? work}`.replace(/[^\w-]+/g, "-");
    return ["--cpu-prof", `--cpu-prof-dir=${profiles}`, `--cpu-prof-name=${name}.cpuprofile`];
  }

  return {
    cluster,

    start(contender, job, flags = []) {
      const env = {
        PATH: process.env.PATH,
        NODE_ENV: "production",
        KUBERNETES_SERVICE_HOST: hostname,
        KUBERNETES_SERVICE_PORT: port,
        BENCH_JOB: JSON.stringify({ ...job, isProfiled: Boolean(profiles) }),
      };
      const isolation = process.getuid() === 0 ? ["--mount"] : ["--mount", "--map-root-user"];
      const node = [process.execPath, ...(profiles ? profileFlags(contender, job) : [])];
      const command = ["sh", "-c", AS_IN_A_POD, account, ...node, ...commandOf(contender), ...flags];
      const started = new Contender(spawn("unshare", [...isolation, ...command], { env }));
      running.add(started);
      return started;
    },

    /** Calls back with each event from now on and the time at which it came. Resolves with a way to stop. */
    async watch(path, onEvent) {
      const { metadata } = await cluster.request("GET", `${path}&limit=1`);
      const url = `${cluster.server}${path}&watch=1&resourceVersion=${metadata.resourceVersion}`;
      const [response] = await once(
        https.get(url, { ca, headers: { authorization: `Bearer ${token}` } }),
        "response",
      );
      createInterface({ input: response })
        .on("line", (line) => onEvent({ at: now(), ...JSON.parse(line) }))
        .on("error", () => {});
      return () => response.destroy();
    },

    async stopAll() {
      await Promise.all([...running].map((each) => each.stop(profiles ? "SIGALRM" : "SIGKILL")));
      running.clear();
    },
  };
}

class Contender {
  startedAt = now();
  reports = [];
  #changed = new EventEmitter();
  #ended;
  #log = "";
  #port;

  constructor(child) {
    this.child = child;
    createInterface({ input: child.stdout }).on("line", (line) => {
      this.reports.push(JSON.parse(line));
      this.#changed.emit("change");
    });
    child.stderr.setEncoding("utf8").on("data", (text) => {
      this.#port ??= /"127\.0\.0\.1:(\d+)"/.exec(this.#log + text)?.[1];
      this.#log = (this.#log + text).slice(-4000);
      this.#changed.emit("change");
    });
    this.#ended = once(child, "close").then(() => this.#changed.emit("change"));
  }

  /** The `nth` report of this event. */
  report(event, nth = 1) {
    return this.#until(() => this.reports.filter((each) => each.event === event)[nth - 1]);
  }

  logged(text) {
    return this.#until(() => this.#log.includes(text));
  }

  /** Resolves with its exit code once it has ended by itself. */
  async exited() {
    await this.#ended;
    return this.child.exitCode;
  }

  /** oncrd's `/statusz`. */
  async status() {
    const port = await this.#until(() => this.#port);
    return (await fetch(`http://127.0.0.1:${port}/statusz`)).json();
  }

  /** `VmRSS` or `VmHWM`, its peak. */
  mib(field) {
    const status = readFileSync(`/proc/${this.child.pid}/status`, "utf8");
    return Number(new RegExp(`${field}:\\s*(\\d+)`).exec(status)[1]) / 1024;
  }

  cpuMs() {
    const [user, system] = readFileSync(`/proc/${this.child.pid}/stat`, "utf8")
      .split(") ")[1]
      .split(" ")
      .slice(11);
    return (Number(user) + Number(system)) * TICK_MS;
  }

  /** Its CPU so far, once it has used next to none for this long. */
  async cpuMsAtRest(quietMs) {
    const signal = AbortSignal.timeout(LIMIT_MS);
    for (;;) {
      const before = this.cpuMs();
      await sleep(quietMs, undefined, { signal });
      if (this.cpuMs() - before <= TICK_MS) return this.cpuMs();
    }
  }

  /** Its `reconciles` by then, and its `cpuMs` more finely than /proc has it. */
  async tallyAtRest(quietMs) {
    await this.cpuMsAtRest(quietMs);
    return this.#ask("SIGUSR2", "tally");
  }

  /** In bytes, after a garbage collection. */
  async liveHeap() {
    return (await this.#ask("SIGURG", "heap")).bytes;
  }

  stop(signal = "SIGKILL") {
    this.child.kill(signal);
    return this.#ended;
  }

  #ask(signal, event) {
    const earlier = this.reports.filter((each) => each.event === event).length;
    this.child.kill(signal);
    return this.report(event, earlier + 1);
  }

  async #until(check) {
    const signal = AbortSignal.timeout(LIMIT_MS);
    for (;;) {
      const found = check();
      if (found) return found;
      if (this.child.exitCode !== null || this.child.signalCode)
        throw new Error(`a contender ended:\n${this.#log}`);
      await once(this.#changed, "change", { signal });
    }
  }
}
