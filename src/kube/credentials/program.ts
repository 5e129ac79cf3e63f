import { type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { addAbortSignal, type Readable } from "node:stream";
import { readAtMost } from "../../input/read-at-most.js";
import { unlessThrows } from "../../input/unless-throws.js";
import { isRecord } from "../../input/validation.js";
import { CREDENTIAL_LIMIT_MIB } from "./access.js";
import { readDocument } from "./entries.js";

export interface Program extends Pick<SpawnOptions, "env" | "signal"> {
  readonly command: string;
  readonly args?: readonly string[];
  /** It gets our standard input. */
  readonly interactive?: boolean;
  readonly installHint?: string | undefined;
}

/**
 * Runs a program that prints credentials, and parses them. Its standard error is ours, as that is where
 * it tells someone how to log in. No error quotes its arguments, its environment or what it printed.
 */
export async function askProgram(program: Program): Promise<Record<string, unknown>> {
  const output = await outputOf(program).catch((error: NodeJS.ErrnoException) => {
    if (error.code === "ENOENT") throw new Error(`it is not installed. ${program.installHint ?? ""}`.trim());
    throw error.code ? new Error(`it cannot be run (${error.code})`) : error;
  });
  const answer = unlessThrows(() => readDocument("the answer", output));
  if (isRecord(answer)) return answer;
  throw new Error("its answer is not a JSON object");
}

async function outputOf({ command, args = [], interactive, env, signal }: Program): Promise<Buffer> {
  const child = spawn(command, args, {
    env,
    signal,
    killSignal: "SIGKILL",
    stdio: [interactive ? "inherit" : "ignore", "pipe", "inherit"],
  });
  await once(child, "spawn");
  const read = async (): Promise<Buffer> => {
    const output = await readAtMost(child.stdout as Readable, CREDENTIAL_LIMIT_MIB);
    if (!output) throw new Error(`its answer is over ${CREDENTIAL_LIMIT_MIB} MiB`);
    return output;
  };
  // A child of its own can hold the pipe open after it has gone.
  if (signal) addAbortSignal(signal, child.stdout as Readable);
  try {
    const [[code, killedBy], output] = await Promise.all([once(child, "exit"), read()]);
    if (code === 0) return output;
    throw new Error(`it ended with ${killedBy ?? `exit code ${code}`}. Its standard error may say why.`);
  } finally {
    child.kill("SIGKILL");
  }
}
