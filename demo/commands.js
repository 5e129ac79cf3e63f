import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { dim } from "./output.js";

const ROOT = fileURLToPath(new URL("..", import.meta.url));

/** Prints a command and its output. `connection` is left out of the line that is shown. */
async function show(args, connection, expectedCode = 0) {
  const running = promisify(execFile)(process.execPath, ["dist/src/cli/main.js", ...args, connection], {
    cwd: ROOT,
  });
  const { stdout, stderr, code = 0 } = await running.catch((error) => error);
  if (code !== expectedCode) throw new Error(`oncrd ${args[0]} exited with ${code}:\n${stdout}${stderr}`);
  console.log(`\n${dim("$")} oncrd ${args.join(" ")}\n${stdout.trimEnd()}`);
}

export function probeAddress({ logs }) {
  return logs.find(({ message, server }) => message === "listening" && server === "probes").address;
}

/** Prints what `oncrd explain` says of an object, once its controller has done with it. */
export async function explain(running, name, controller) {
  await running.settled();
  await show(["explain", name, "--controller", controller], probeAddress(running));
}

/** Prints what `oncrd diff` says of a build that would change something. */
export function diff({ kubeconfig }, path) {
  return show(["diff", path], `--kubeconfig=${kubeconfig}`, 1);
}
