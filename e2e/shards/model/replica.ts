import { BehaviorSubject } from "rxjs";
import { vi } from "vitest";
import { Election } from "../../../src/leases/election.js";
import { Lease } from "../../../src/leases/lease.js";
import { reportOf } from "../../../src/manager/replica-report.js";
import { Allocator } from "../../../src/supervisor/allocator.js";
import { standIn } from "./controller.js";
import { Link } from "./link.js";
import { LEADER } from "./server.js";

// Ids break ties, so they too must follow from the seed.
vi.mock("node:crypto", async (original) => ({
  ...(await original()),
  randomBytes: (length) => Buffer.from(Array.from({ length }, () => Math.random() * 256)),
  randomUUID: () => Math.random().toString(16).slice(2, 8),
}));

/** How each build runs its controllers. `plain` shards nothing, and so does no more than a release without shards. */
export const BUILDS = {
  byName: { app: "name" },
  byNamespace: { app: "namespace" },
  plain: { app: "whole" },
  other: { app: "whole", jobs: "name" },
  both: { app: "name", jobs: "namespace" },
};

export const TIMINGS = {
  usual: { leaseDurationMs: 15_000, renewDeadlineMs: 10_000, retryPeriodMs: 2000 },
  short: { leaseDurationMs: 4000, renewDeadlineMs: 3000, retryPeriodMs: 1000 },
  long: { leaseDurationMs: 40_000, renewDeadlineMs: 36_000, retryPeriodMs: 8000 },
};

export interface Pod {
  readonly build: keyof typeof BUILDS;
  readonly timing?: keyof typeof TIMINGS;
  readonly drainMs?: number;
  readonly skewMs?: number;
  readonly speed?: number;
}

/** One process: the real election and shares, wired as a Manager wires them. */
export class Replica {
  state: "running" | "frozen" | "gone" = "running";
  readonly overdue = [];
  identity: string | undefined;
  isLeaving = false;
  /** When the server last stored a Lease for it. */
  renewedAt = Number.NEGATIVE_INFINITY;
  termsLost = 0;
  shardsTakenAway = 0;
  /** The way in which it has each controller. */
  readonly ways = new Map<string, string>();
  readonly #leadership$ = new BehaviorSubject("standby");
  readonly allocator = new Allocator(this.#leadership$, true);
  readonly #controllers = new Map<string, { stop: AbortController; ended: Promise<void> }>();
  readonly #stop = new AbortController();
  readonly #pending = [];
  readonly #world;
  #electing: Promise<void> | undefined;

  constructor(world, name: string, { build, timing = "usual", drainMs = 50, skewMs = 0, speed = 1 }: Pod) {
    this.#world = world;
    Object.assign(this, {
      name,
      drainMs,
      skewMs,
      speed,
      timing: TIMINGS[timing],
      startedAt: world.clock.now,
    });
    this.link = new Link(world, this);
    for (const [controller, way] of Object.entries(BUILDS[build])) this.set(controller, way);
    this.#inside(() => {
      const lease = new Lease(this.link, "default", LEADER);
      const onChange = (leadership) => this.#leadership$.next(leadership);
      let reports = 0;
      const election = new Election({
        lease,
        ...this.timing,
        allocator: this.allocator,
        log: this.#log(),
        // Another one at each renewal, which must change nothing.
        report: () => reportOf({ controllers: [], unhandledRejections: { count: ++reports } }),
        onChange,
      });
      this.#electing = election.run(this.#stop.signal).catch((error) => world.violated(error.stack));
    });
  }

  get leads(): boolean {
    return typeof this.#leadership$.value !== "string";
  }

  /** Adds, replaces or removes a controller. As in a Manager, its successor waits until it has stopped. */
  set(name: string, way: string | undefined): void {
    if (way) this.ways.set(name, way);
    else this.ways.delete(name);
    const [last, stop] = [this.#controllers.get(name), new AbortController()];
    const controller = { name, sharded: way !== "whole" && { by: way } };
    const { promise: ended, resolve } = deferred();
    this.#controllers.set(name, { stop, ended });
    this.#inside(async () => {
      last?.stop.abort("Removed");
      if (last) await last.ended;
      if (way && !stop.signal.aborted)
        await this.allocator.withPermit(controller, stop.signal, (permit) =>
          standIn(this, permit, this.#world.witness),
        );
      resolve();
    });
  }

  leave(): void {
    this.isLeaving = true;
    this.#inside(async () => {
      for (const { stop } of this.#controllers.values()) stop.abort("Shutdown");
      await Promise.all([...this.#controllers.values()].map(({ ended }) => ended));
      this.#stop.abort("Shutdown");
      await this.#electing;
      this.#world.exited(this);
    });
  }

  /** In order, and not while it is frozen. */
  #inside(act): void {
    this.#pending.push(act);
    this.#world.clock.after(0, this, () => this.#pending.shift()());
  }

  #log() {
    const write = (message, fields) => {
      if (message.startsWith("lost ")) this.termsLost++;
      this.#world.note(`${this.name}: ${message} ${JSON.stringify(fields) ?? ""}`);
    };
    const child = ({ identity }) => {
      this.identity = identity;
      return { info: write, warn: write };
    };
    return { child };
  }
}

function deferred() {
  let resolve: () => void;
  const promise = new Promise<void>((done) => {
    resolve = done;
  });
  return { promise, resolve };
}
