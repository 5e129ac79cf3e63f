import { execFile } from "node:child_process";
import { cpSync, existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { ROOT } from "../support/cli.js";

/** A user's environment: nothing of the npm script or the test runner that started us. */
const env: NodeJS.ProcessEnv = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(npm_(?!config_)|npm_config_local_prefix|VITEST|NODE_(ENV|PATH))/.test(name),
    ),
  ),
  PATH: process.env.PATH?.split(delimiter)
    .filter((folder) => !folder.includes("node_modules/.bin"))
    .join(delimiter),
  NO_COLOR: "1",
  npm_config_audit: "false",
  npm_config_fund: "false",
  npm_config_prefer_offline: "true",
};

/** Runs a command and returns its standard output. A failure quotes all its output. */
export function run(cwd: string, command: string, ...args: string[]): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(command, args, { cwd, env }, (error, stdout) =>
      error ? reject(new Error(`${error.message}\n${stdout}`)) : resolve(stdout),
    );
  });
}

/** Packs the checkout into `folder` and returns the tarball's path. It is built already, and other tests are reading that. */
export async function pack(folder: string): Promise<string> {
  const output = await run(ROOT, "npm", "pack", "--silent", "--ignore-scripts", "--pack-destination", folder);
  return join(folder, output.trim().split("\n").at(-1) ?? "");
}

/** Commits the working tree to a new repository, so that uncommitted changes are tested too. Returns its URL. */
export async function gitUrl(folder: string): Promise<string> {
  const repository = join(folder, "repository");
  const listed = await run(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const file of listed.split("\0")) {
    if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(repository, file));
  }
  const settings = ["user.name=test", "user.email=test@example.com", "commit.gpgsign=false"];
  await run(repository, "git", "init", "--quiet");
  await run(repository, "git", "add", "--all");
  await run(
    repository,
    "git",
    ...settings.flatMap((each) => ["-c", each]),
    "commit",
    "--quiet",
    "-m",
    "Test",
  );
  return `git+file://${repository}`;
}
