import type { ChildProcessWithoutNullStreams } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import type { State } from "../../src/definitions/report.js";
import type { ControllerStatus, Status } from "../../src/supervisor/status.js";
import { type ExpectedState, type LogLine, waitFor } from "../../src/testing/index.js";
import { describe, findRow } from "../../src/testing/run-manager.js";
import { spawnTethered, temporaryFolder } from "../../src/testing/tether.js";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
export const MAIN = join(ROOT, "dist/src/cli/main.js");

/** The developer's cluster and settings, which never reach the CLI. A bundle of CAs would cost each start 50 ms. */
const DEVELOPERS_OWN = /^(ONCRD|KUBERNETES|POD)_|^NODE_EXTRA_CA_CERTS$/;

export interface CliOptions {
  /** Becomes KUBECONFIG. Without it, that names a file which does not exist. */
  readonly kubeconfig?: string;
  /** More variables. `undefined` unsets one. */
  readonly env?: NodeJS.ProcessEnv;
  readonly cwd?: string;
  /** Default: `--no-opt`, since few of these processes live long enough to repay the optimizer. */
  readonly nodeArgs?: readonly string[];
  /** The script to run. Default: the built CLI. */
  readonly main?: string;
  /** Registers the kill. Default: `onTestFinished`, so pass your own outside a test. */
  readonly cleanUp?: (kill: () => Promise<void>) => void;
}

export interface Exit {
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
  readonly stdout: string;
  readonly stderr: string;
}

/** Fields that a log line must have, each equal to a value or matching a RegExp, or a predicate. */
export type LineMatch = Record<string, unknown> | ((line: LogLine) => unknown);

/** Starts the built CLI, with its probes on a free port. It is killed when the test ends. */
export function startCli(args: readonly string[], options: CliOptions = {}): Cli {
  const cli = new Cli(args, options);
  (options.cleanUp ?? onTestFinished)(() => cli.kill());
  return cli;
}

/** Runs the built CLI to its end. */
export function runCli(args: readonly string[], options?: CliOptions): Promise<Exit> {
  return startCli(args, options).exited;
}

/** Writes files into a temporary folder in which "oncrd" and "rxjs" resolve. It goes when the test ends. */
export function project(
  files: Record<string, string | Uint8Array>,
  cleanUp: (remove: () => Promise<void>) => void = onTestFinished,
): string {
  const { path, remove } = temporaryFolder();
  cleanUp(remove);
  mkdirSync(join(path, "node_modules"));
  symlinkSync(ROOT, join(path, "node_modules/oncrd"));
  symlinkSync(join(ROOT, "node_modules/rxjs"), join(path, "node_modules/rxjs"));
  for (const [name, content] of Object.entries({ "package.json": '{ "type": "module" }', ...files })) {
    mkdirSync(dirname(join(path, name)), { recursive: true });
    writeFileSync(join(path, name), content);
  }
  return path;
}

export class Cli {
  readonly process: ChildProcessWithoutNullStreams;
  /** The JSON lines of standard error, so far. */
  readonly logs: LogLine[] = [];
  /** Resolves once the process has ended and all its output has been read. */
  readonly exited: Promise<Exit>;
  stdout = "";
  stderr = "";
  #exit: Exit | undefined;

  constructor(
    args: readonly string[],
    { kubeconfig, env, cwd = ROOT, nodeArgs = ["--no-opt"], main = MAIN }: CliOptions,
  ) {
    const inherited = Object.entries(process.env).filter(([name]) => !DEVELOPERS_OWN.test(name));
    const child = spawnTethered(process.execPath, [...nodeArgs, main, ...args], {
      cwd,
      output: "pipe",
      env: {
        ...Object.fromEntries(inherited),
        KUBECONFIG: kubeconfig ?? join(ROOT, "no-such-kubeconfig"),
        ONCRD_HEALTH_PROBE_BIND_ADDRESS: "127.0.0.1:0",
        ...env,
      },
    }) as ChildProcessWithoutNullStreams;
    this.process = child;
    child.stdout.setEncoding("utf8").on("data", (text: string) => {
      this.stdout += text;
    });
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.stderr += text;
    });
    createInterface({ input: child.stderr }).on("line", (line) => {
      if (/^\{".*\}$/.test(line)) this.logs.push(JSON.parse(line));
    });
    this.exited = new Promise((resolve, reject) => {
      child.once("error", reject).once("close", (code, signal) => {
        this.#exit = { code, signal, stdout: this.stdout, stderr: this.stderr };
        resolve(this.#exit);
      });
    });
  }

  /** The matching log lines so far. */
  lines(match: LineMatch): LogLine[] {
    if (typeof match === "function") return this.logs.filter(match);
    return this.logs.filter((line) =>
      Object.entries(match).every(([field, value]) =>
        value instanceof RegExp ? field in line && value.test(String(line[field])) : line[field] === value,
      ),
    );
  }

  /** Waits for the `count`th matching line since the start. */
  waitForLine(
    match: LineMatch,
    { count = 1, timeoutMs }: { count?: number; timeoutMs?: number } = {},
  ): Promise<LogLine> {
    const shown = typeof match === "function" ? match : Object.entries(match).map((pair) => pair.join("="));
    return this.#waitFor(() => this.lines(match)[count - 1], `log line ${count} with ${shown}`, timeoutMs);
  }

  /** The `127.0.0.1:PORT` of one of its servers, once it listens. */
  async address(server: "probes" | "metrics" | "webhooks" = "probes"): Promise<string> {
    return (await this.waitForLine({ message: "listening", server })).address as string;
  }

  async fetch(path: string, server: "probes" | "metrics" = "probes"): Promise<Response> {
    return fetch(`http://${await this.address(server)}${path}`);
  }

  async status(): Promise<Status> {
    return (await this.fetch("/statusz")).json() as Promise<Status>;
  }

  /** Needs `--metrics-bind-address 127.0.0.1:0`. */
  async metrics(): Promise<string> {
    return (await this.fetch("/metrics", "metrics")).text();
  }

  /** Polls `/statusz`, so it can miss a brief state: `waitForLine({ controller, state })` cannot. */
  async waitForState(
    name: string,
    state: State,
    { timeoutMs, ...expected }: ExpectedState = {},
  ): Promise<ControllerStatus> {
    await this.address();
    const wanted = { name, state, ...expected };
    const check = async (): Promise<ControllerStatus> => {
      const status = await this.status();
      const row = findRow(status, wanted);
      if (!row) throw new Error(describe(status, []));
      return row;
    };
    return this.#waitFor(check, JSON.stringify(wanted), timeoutMs);
  }

  signal(signal: NodeJS.Signals): void {
    this.process.kill(signal);
  }

  /** Sends the signal and waits for the end. */
  stop(signal: NodeJS.Signals = "SIGTERM"): Promise<Exit> {
    this.signal(signal);
    return this.exited;
  }

  async kill(): Promise<void> {
    await this.stop("SIGKILL");
  }

  /** Fails at once if the process ends first. Any failure quotes its last output. */
  async #waitFor<T>(
    check: () => T | undefined | Promise<T>,
    description: string,
    timeoutMs?: number,
  ): Promise<T> {
    const attempt = async (): Promise<T | Error | undefined> => {
      const exit = this.#exit;
      if (!exit) return check();
      const late = await Promise.resolve(check()).catch(() => undefined);
      return late ?? new Error(`The CLI ended (${exit.code ?? exit.signal}) before ${description}`);
    };
    const outcome = await waitFor<T | Error>(attempt, { description, timeoutMs }).catch(
      (error: Error) => error,
    );
    if (!(outcome instanceof Error)) return outcome;
    throw new Error(`${outcome.message}\n${this.stderr.split("\n").slice(-20).join("\n")}`);
  }
}
