// Replicas that share one Lease, and what their reports say of each object's calls.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { LIMIT_MS, now } from "./stage.js";

const POLL_MS = 100;

const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);

export class Fleet {
  /** Those that have not been stopped, the oldest first. */
  live = [];
  lease = randomUUID();
  #all = [];
  #killedAt = new Map();
  #start;
  #job;

  constructor(stage, job, flags = []) {
    const allFlags = [`--leader-election-id=${this.lease}`, ...flags];
    this.#job = job;
    this.#start = () => stage.start("oncrd", { ...job, work: "replica" }, allFlags);
  }

  join(count = 1) {
    const joined = Array.from({ length: count }, this.#start);
    this.live.push(...joined);
    this.#all.push(...joined);
  }

  async stop(replica, signal) {
    this.live = this.live.filter((each) => each !== replica);
    if (signal === "SIGKILL") this.#killedAt.set(replica, now());
    await replica.stop(signal);
  }

  async end() {
    await Promise.all(this.live.map((replica) => this.stop(replica, "SIGKILL")));
  }

  /** Waits until the work is divided evenly and has been taken up. Resolves with each one's part. */
  async settled(objects) {
    const { sharded, call, held = 0 } = this.#job;
    for (const deadline = now() + LIMIT_MS; ; await sleep(POLL_MS)) {
      const statuses = await Promise.all(this.live.map((replica) => replica.status()));
      const parts = statuses.map(({ leader, shards, informers, controllers }) => ({
        role: leader ? "leader" : "follower",
        shards: shards?.held,
        cached: sum(informers.map((informer) => informer.objects)),
        queued: sum(controllers.map((row) => row.objects?.queued ?? 0)),
      }));
      const shares = parts.map(({ shards }) => shards);
      const isDivided =
        sum(shares) === statuses[0].shards?.total &&
        Math.max(...shares) - Math.min(...shares) <= 1 &&
        sum(parts.map(({ cached }) => cached)) === objects;
      const isTakenUp =
        parts.filter(({ role }) => role === "leader").length === 1 &&
        this.calls().filter(({ interrupted }) => !interrupted).length === held &&
        (call === "wait" || parts.every(({ queued }) => queued === 0));
      if ((isDivided || !sharded) && isTakenUp)
        return parts.map((part, index) => ({ ...part, replica: this.live[index] }));
      if (now() > deadline) throw new Error(`the replicas do not settle: ${JSON.stringify(parts)}`);
    }
  }

  /** For each replica, the `names` that it has reconciled and the paths of its `requests`. */
  tallies() {
    const tally = (replica) => {
      const earlier = replica.reports.filter(({ event }) => event === "tally");
      replica.child.kill("SIGUSR2");
      return replica.report("tally", earlier.length + 1);
    };
    return Promise.all(this.live.map(tally));
  }

  /** Resolves with a function that gives what each tally has gained since, with its `cpuMs` and `ms`. */
  async count() {
    const before = await this.tallies();
    return async () =>
      (await this.tallies()).map((after, index) => ({
        names: after.names.slice(before[index].names.length),
        requests: after.requests.slice(before[index].requests.length),
        cpuMs: after.cpuMs - before[index].cpuMs,
        ms: after.at - before[index].at,
      }));
  }

  /**
   * The held calls of all replicas, by when they `began`. Each has the time of the last list that its replica
   * made before it and, once it is over, when it was `interrupted` and `ended`.
   */
  calls() {
    const calls = [];
    for (const replica of this.#all) {
      const latest = new Map();
      const killedAt = this.#killedAt.get(replica);
      let [listAt, listMs] = [0, 0];
      for (const { event, name, at } of replica.reports) {
        if (event === "list") listAt = at;
        if (event === "page") listMs = at - listAt;
        if (event === "interrupted" || event === "ended") latest.get(name)[event] = at;
        if (event !== "began") continue;
        latest.set(name, { name, replica, listMs, began: at, interrupted: killedAt, ended: killedAt });
        calls.push(latest.get(name));
      }
    }
    return calls.sort((a, b) => a.began - b.began);
  }
}
