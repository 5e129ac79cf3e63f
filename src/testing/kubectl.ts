import { execFile } from "node:child_process";
import { findProgram } from "./programs.js";

/** Runs kubectl and returns its standard output. The error leaves out the arguments, which may be secret. */
export async function runKubectl(args: readonly string[], env: NodeJS.ProcessEnv = {}): Promise<string> {
  const kubectl = await findProgram("kubectl");
  const options = { env: { ...process.env, ...env }, maxBuffer: 2 ** 28 };
  return new Promise((resolve, reject) => {
    execFile(kubectl, args, options, (error, stdout, stderr) => {
      if (error) reject(new Error(`kubectl failed (${error.code ?? error.signal}): ${stderr.trim()}`));
      else resolve(stdout);
    }).stdin?.end();
  });
}
