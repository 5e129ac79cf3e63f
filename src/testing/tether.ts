import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, mkdtempSync, openSync, readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";

// No handler runs on SIGKILL, but the kernel closes our pipes. Each script waits for that on its input.
// The program has a process group of its own, so `kill 0` reaches nothing else.
const RUN_UNTIL_INPUT_ENDS = 'exec 3<&0; (read _ <&3; kill -KILL 0) & exec "$@" </dev/null 3<&-';
const REMOVE_WHEN_INPUT_ENDS = 'read _; sleep 1; rm -rf "$1"';

interface Options {
  readonly output: number | "pipe" | "ignore" | "inherit";
  /** Gives a Node program a channel for `send`. */
  readonly ipc?: boolean;
  readonly cwd?: string;
  readonly env?: NodeJS.ProcessEnv;
}

export interface Program {
  /** Once the program has ended: an error that quotes the end of its log. */
  failure(): Error | undefined;
  logTail(): string;
  kill(): Promise<void>;
}

export interface Folder {
  readonly path: string;
  remove(): Promise<void>;
}

export function checkPlatform(user: string): void {
  if (process.platform === "win32") throw new Error(`${user} needs Linux or macOS. On Windows, use WSL.`);
}

/** Spawns a program, with no input, that ends when this process does, however that happens. */
export function spawnTethered(path: string, args: readonly string[], options: Options): ChildProcess {
  return spawnScript(RUN_UNTIL_INPUT_ENDS, [path, ...args], options);
}

/** Starts a tethered program that does not keep this process alive. */
export function startProgram(path: string, args: readonly string[], logFile: string): Program {
  const log = openSync(logFile, "a");
  const child = spawnTethered(path, args, { output: log });
  const kill = putInBackground(child);
  closeSync(log);
  const logTail = (): string => readFileSync(logFile, "utf8").trimEnd().split("\n").slice(-15).join("\n");
  const failure = (): Error | undefined => {
    const status = child.exitCode ?? child.signalCode;
    return status === null ? undefined : new Error(`${basename(path)} ended (${status}):\n${logTail()}`);
  };
  return { failure, logTail, kill };
}

/** Makes a private temporary folder that goes when this process does. */
export function temporaryFolder(parent = tmpdir()): Folder {
  const path = mkdtempSync(join(parent, "oncrd-"));
  const kill = putInBackground(spawnScript(REMOVE_WHEN_INPUT_ENDS, [path], { output: "ignore" }));
  const remove = async (): Promise<void> => {
    await rm(path, { recursive: true, force: true });
    await kill();
  };
  return { path, remove };
}

function spawnScript(
  script: string,
  args: readonly string[],
  { output, ipc, ...options }: Options,
): ChildProcess {
  return spawn("/bin/sh", ["-c", script, "oncrd-testing", ...args], {
    ...options,
    detached: true,
    // Descriptor 3 is the script's own.
    stdio: ["pipe", output, output, ...(ipc ? (["ignore", "ipc"] as const) : [])],
  });
}

/** Lets this process end before the child. Returns a function that kills the child and awaits its end. */
function putInBackground(child: ChildProcess): () => Promise<void> {
  const ended = new Promise((resolve) => child.once("exit", resolve).once("error", resolve));
  child.unref();
  (child.stdin as Socket | null)?.unref();
  return async () => {
    child.ref();
    child.kill("SIGKILL");
    await ended;
  };
}
