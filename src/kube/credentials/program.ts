import { type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { addAbortSignal, type Readable } from "node:stream";
import { readAtMost } from "../../input/read-at-most.js";
import { CREDENTIAL_LIMIT_MIB } from "./access.js";

export interface Program extends Pick<SpawnOptions, "env" | "shell" | "signal"> {
  readonly command: string;
  readonly args?: readonly string[];
  /** It gets our standard input. */
  readonly interactive?: boolean;
}

/**
 * What a program that gives credentials prints. Its standard error is ours, as that is where it tells
 * someone how to log in. Only an error that has a `code` quotes the command, and none what was printed.
 */
export async function outputOf({ command, args = [], interactive, ...options }: Program): Promise<Buffer> {
  const child = spawn(command, args, {
    ...options,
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
  if (options.signal) addAbortSignal(options.signal, child.stdout as Readable);
  try {
    const [[code, killedBy], output] = await Promise.all([once(child, "exit"), read()]);
    if (code === 0) return output;
    throw new Error(`it ended with ${killedBy ?? `exit code ${code}`}. Its standard error may say why.`);
  } finally {
    child.kill("SIGKILL");
  }
}
