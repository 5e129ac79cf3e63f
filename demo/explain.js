import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { dim } from "./output.js";

const MAIN = fileURLToPath(new URL("../dist/src/cli/main.js", import.meta.url));

export function probeAddress({ logs }) {
  return logs.find(({ message, server }) => message === "listening" && server === "probes").address;
}

/** Prints what `oncrd explain` says of an object, once its controller has done with it. */
export async function explain(running, name, controller) {
  await running.settled();
  const args = ["explain", name, "--controller", controller];
  const { stdout } = await promisify(execFile)(process.execPath, [MAIN, ...args, probeAddress(running)]);
  console.log(`\n${dim("$")} oncrd ${args.join(" ")}\n${stdout.trimEnd()}`);
}
