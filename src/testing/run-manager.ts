import { Writable } from "node:stream";
import { filter, firstValueFrom, from, map, merge, of, timeout } from "rxjs";
import { STATES, type State } from "../definitions/report.js";
import { oneOf } from "../input/validation.js";
import type { Manager } from "../manager/manager.js";
import type { ManagerOptions } from "../manager/options.js";
import type { Interceptor } from "../run/interceptor.js";
import type { ControllerStatus, Status } from "../supervisor/status.js";
import type { LogLevel } from "../telemetry/logger.js";
import { advance, millisecondsOf } from "./advance.js";
import type { Connection } from "./connection.js";
import { MovableClock } from "./movable-clock.js";
import { type SettledOptions, type Subject, settled } from "./settled/settled.js";
import { DEFAULT_TIMEOUT_MS } from "./wait-for.js";
import type { WebhookRegistry } from "./webhooks/registry.js";
import { withWebhooks } from "./webhooks/serve.js";

/**
 * The Manager's options. By default it uses the cluster's kubeconfig and serves no probes, and `ignoreLeader`
 * is true unless the cluster is an existing one.
 */
export type RunManagerOptions = Omit<ManagerOptions, "logStream" | "logFormat">;

export interface LogLine {
  readonly time: string;
  readonly level: LogLevel;
  readonly message: string;
  readonly [field: string]: unknown;
}

/** What else the controller's row of the status must say. */
export interface ExpectedState {
  readonly reason?: string | undefined;
  readonly instance?: string | undefined;
  readonly cluster?: string | undefined;
  readonly starts?: number | undefined;
  readonly timeoutMs?: number | undefined;
}

export interface RunningManager {
  readonly manager: Manager;
  /** Every line logged so far. */
  readonly logs: readonly LogLine[];
  /** Resolves with the controller's row as soon as it is in that state, however briefly. */
  waitForState(name: string, state: State, expected?: ExpectedState): Promise<ControllerStatus>;
  /** Resolves once no work is left. Rejects if an object fails or loops, or a controller has failed. */
  settled(options?: SettledOptions): Promise<void>;
  /**
   * Moves `ctx.now()` and the controllers' requeues, backoffs and resyncs forward by a duration or by milliseconds. It runs what
   * falls due, in order, and lets the work of each end before the next. Leases, watches and the API server keep real time.
   *
   * @example await operator.advance("30d");
   */
  advance(duration: string | number): Promise<void>;
  /** Shuts the Manager down, and settles as its `run` does. */
  stop(): Promise<void>;
}

/** What `tryFaults` puts into a Manager. */
export interface Rigging {
  readonly clock: MovableClock;
  readonly interceptor?: Interceptor;
}

export async function runManager(
  { kubeconfig, transport }: Connection,
  registry: WebhookRegistry,
  options: RunManagerOptions,
  { clock, interceptor }: Rigging = { clock: new MovableClock() },
): Promise<{ running: RunningManager; subject: Subject }> {
  // Loaded here, as a script that only wants a cluster should not wait for it.
  const { Manager } = await import("../manager/manager.js");
  const logs: LogLine[] = [];
  const logStream = new Writable({
    write(line: Buffer, _encoding, done) {
      logs.push(JSON.parse(line.toString()));
      done();
    },
  });
  const defaults = { kubeconfig, healthProbeBindAddress: "0" };
  const make = (given: ManagerOptions): Manager =>
    new Manager({ ...defaults, ...given, logFormat: "json", logStream });
  const { manager, ...webhooks } = await withWebhooks(options, make, registry);
  Object.assign(manager.internals, { clock, interceptor });
  const shutdown = new AbortController();
  const stop = (): void => shutdown.abort();
  const run = manager.run(shutdown.signal).finally(() => webhooks.unregister().finally(webhooks.close));
  const ended = run.then(
    () => "The Manager stopped",
    (error: Error) => `The Manager failed (${error.message})`,
  );
  let ending: string | undefined;
  void ended.then((cause) => {
    ending = cause;
  });

  // A Manager that has crashed has no timers, so until it has stopped `advance` would take it for idle and skip ahead.
  const subject = {
    manager,
    transport,
    ending: () => (interceptor?.hasCrashed ? "The Manager crashed" : ending),
  };

  const running: RunningManager = {
    manager,
    logs,
    async settled(limits = {}) {
      await webhooks.registered();
      await settled(subject, limits);
    },
    async advance(duration) {
      await advance(millisecondsOf(duration), clock, subject);
    },
    stop() {
      // A webhook that is registered and not served would refuse writes. `run` reports a failure of this.
      if (webhooks.areRegistered) void webhooks.unregister().then(stop, stop);
      else stop();
      return run;
    },
    async waitForState(name, state, { timeoutMs = DEFAULT_TIMEOUT_MS, ...expected } = {}) {
      oneOf(...STATES)(state, "The state");
      const fail = (cause: string): never => {
        const wanted = `${name} to be ${state}${Object.keys(expected).length ? ` ${JSON.stringify(expected)}` : ""}`;
        throw new Error(`${cause} while waiting for ${wanted}\n${describe(manager.status(), logs)}`);
      };
      const row$ = merge(of(manager.status()), manager.status$).pipe(
        map((status) => findRow(status, { name, state, ...expected })),
        filter((row) => row !== undefined),
      );
      return firstValueFrom(
        merge(row$, from(ended).pipe(map(fail))).pipe(
          timeout({ first: timeoutMs, with: () => fail(`Timed out after ${timeoutMs} ms`) }),
        ),
      );
    },
  };
  return { running, subject };
}

export function findRow({ controllers }: Status, expected: object): ControllerStatus | undefined {
  const wanted = Object.entries(expected).filter(([, value]) => value !== undefined);
  return controllers.find((row) => wanted.every(([field, value]) => Reflect.get(row, field) === value));
}

export function describe(status: Status | undefined, logs: readonly object[]): string {
  const indented = (each: object): string => `  ${JSON.stringify(each)}`;
  const rows = status?.controllers.map(indented) ?? [];
  return ["Status:", ...rows, "Recent logs:", ...logs.slice(-15).map(indented)].join("\n");
}
