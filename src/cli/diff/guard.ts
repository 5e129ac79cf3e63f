// Keeps the user's code from reaching outside this process. It is for accidents: native code, for one, gets past it.
import { AsyncLocalStorage } from "node:async_hooks";
import { syncBuiltinESMExports } from "node:module";
import { isIP, type Socket } from "node:net";
import { basename } from "node:path";
import { isRecord } from "../../input/validation.js";

type Method = (this: unknown, ...args: unknown[]) => unknown;
/** What an attempt is called. With nothing, it is harmless. */
type Describe = (args: unknown[]) => string | undefined;
/** How the attempt fails. */
type Fail = (error: Error, self: unknown) => unknown;

const DNS_QUERY = /^(lookup|resolve|reverse)/;

export class Guard {
  readonly #pass = new AsyncLocalStorage<{ isValid: boolean }>();
  readonly #refuse: (attempt: string) => Error;

  /** `refuse` is told of each attempt, and gives the error that it fails with. */
  constructor(refuse: (attempt: string) => Error) {
    this.#refuse = refuse;
  }

  /** For our own client. `work` must call `revoke` before any callback of the user's runs within it. */
  letThrough<T>(work: (revoke: () => void) => T): T {
    const pass = { isValid: true };
    return this.#pass.run(pass, work, () => {
      pass.isValid = false;
    });
  }

  /** For the rest of the process's life. A module that was loaded before may keep the real functions. */
  install(): void {
    const load = (name: string) => Object(process.getBuiltinModule(name));
    // Every TCP or Unix connection begins here: those of tls, http, http2, fetch and WebSocket too.
    this.#cover(load("node:net").Socket.prototype, ["connect"], describeConnection, failSocket);
    this.#cover(load("node:dgram").Socket.prototype, ["connect", "send"], () => "send a UDP packet");
    const dns = load("node:dns");
    for (const [api, fail] of [
      [dns, raise],
      [dns.promises, reject],
    ] as const) {
      for (const holder of [api, api.Resolver.prototype]) {
        const queries = Object.getOwnPropertyNames(holder).filter((name) => DNS_QUERY.test(name));
        for (const name of queries)
          this.#cover(holder, [name], name === "lookup" ? describeLookUp : describeQuery, fail);
      }
    }
    const processes = load("node:child_process");
    this.#cover(processes.ChildProcess.prototype, ["spawn"], describeProgram);
    this.#cover(processes, ["spawnSync", "execFileSync"], describeProgram);
    this.#cover(processes, ["execSync"], () => "run a shell command");
    // A worker has its own copies of all these.
    const threads = load("node:worker_threads");
    threads.Worker = new Proxy(threads.Worker, {
      construct: () => raise(this.#refuse("start a worker thread")),
    });
    syncBuiltinESMExports();
  }

  #cover(
    holder: Record<string, Method>,
    names: readonly string[],
    describe: Describe,
    fail: Fail = raise,
  ): void {
    const apply = (real: Method, self: unknown, args: unknown[]): unknown => {
      const attempt = this.#pass.getStore()?.isValid ? undefined : describe(args);
      return attempt ? fail(this.#refuse(attempt), self) : real.apply(self, args);
    };
    for (const name of names) holder[name] = new Proxy(holder[name] as Method, { apply });
  }
}

function describeConnection(args: unknown[]): string {
  // `net.connect` passes its arguments on as one array.
  const [first, second] = args.flat();
  const { path, host, port } = isRecord(first) ? first : { path: undefined, host: second, port: first };
  if (path || Number.isNaN(Number(port))) return `connect to ${path ?? port}`;
  return `connect to ${typeof host === "string" ? host : "localhost"}:${port}`;
}

function describeQuery([name]: unknown[]): string {
  return `look up ${name}`;
}

/** To listen on an address looks it up, which asks nobody. */
function describeLookUp([name]: unknown[]): string | undefined {
  return name === "localhost" || isIP(String(name)) ? undefined : describeQuery([name]);
}

/** The arguments stay out, as they may hold a password. So may a variable before a shell's command. */
function describeProgram([first]: unknown[]): string {
  const [word = ""] = String(isRecord(first) ? first.file : first).split(/[\s=]/);
  return `run ${basename(word)}`;
}

function raise(error: Error): never {
  throw error;
}

function reject(error: Error): Promise<never> {
  return Promise.reject(error);
}

/** As a refused connection does, which libraries are ready for. */
function failSocket(error: Error, self: unknown): Socket {
  const socket = Object.assign(self as Socket, { connecting: true });
  setImmediate(() => socket.destroy(error));
  return socket;
}
