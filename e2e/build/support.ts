import { readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { type Exit, project, ROOT, runCli } from "../support/cli.js";

/** A project in which Zod, prom-client and OpenTelemetry resolve too. */
export function projectWith(...args: Parameters<typeof project>): string {
  const folder = project(...args);
  for (const name of ["zod", "prom-client", "@opentelemetry"])
    symlinkSync(join(ROOT, "node_modules", name), join(folder, "node_modules", name));
  return folder;
}

export function tryBuild(cwd: string, ...flags: string[]): Promise<Exit> {
  return runCli(["build", "controllers", ...flags], { cwd, cleanUp() {} });
}

export async function build(cwd: string, ...flags: string[]): Promise<Exit> {
  const exit = await tryBuild(cwd, ...flags);
  expect(exit.code, exit.stderr).toBe(0);
  return exit;
}

/** The text of each file below a folder. */
export function filesIn(folder: string): Record<string, string> {
  const paths = readdirSync(folder, { recursive: true, encoding: "utf8" }).sort();
  return Object.fromEntries(
    paths
      .filter((path) => statSync(join(folder, path)).isFile())
      .map((path) => [path, readFileSync(join(folder, path), "utf8")]),
  );
}
