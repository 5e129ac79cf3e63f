import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";

const processes = (): string[] =>
  execFileSync("ps", ["-A", "-ww", "-o", "pid=,stat=,args="], { encoding: "utf8" }).split("\n");

/** A zombie does not. */
export function lives(pid: number): boolean {
  return processes().some((line) => new RegExp(`^\\s*${pid} +[^Z ]`).test(line));
}

/** The files in a folder, and the processes whose arguments name it. */
export function leftIn(folder: string): string[] {
  return [...readdirSync(folder), ...processesNaming(folder)];
}

export function processesNaming(path: string): string[] {
  return processes().filter((line) => line.includes(path));
}
