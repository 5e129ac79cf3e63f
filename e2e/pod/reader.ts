import { execFile } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { MAIN, ROOT } from "../support/cli.js";
import { applyDiff, blocksUnder } from "../support/manual.js";

/** A user who has run `oncrd init my-operator`, and does there what the docs say. */
export class Reader {
  readonly #project: string;
  /** What the docs have had the user define in the terminal. */
  #definitions = "";

  private constructor(project: string) {
    this.#project = project;
  }

  /** The cluster's network has no registry, so links take the place of `npm install`. */
  static async in(folder: string): Promise<Reader> {
    const project = join(folder, "my-operator");
    await promisify(execFile)(process.execPath, [MAIN, "init", project]);
    const modules = join(project, "node_modules");
    mkdirSync(join(modules, ".bin"), { recursive: true });
    symlinkSync(ROOT, join(modules, "oncrd"));
    symlinkSync(join(ROOT, "node_modules/zod"), join(modules, "zod"));
    writeFileSync(join(modules, ".bin/oncrd"), `#!/bin/sh\nexec node "${MAIN}" "$@"\n`, { mode: 0o755 });
    return new Reader(project);
  }

  /** Keeps a section's variables and functions for all later commands. */
  define(page: string, heading: string): void {
    for (const { text } of blocksUnder(page, heading)) this.#definitions += text;
  }

  /** Makes a section's edits, and then runs its commands in one shell. Returns what they printed. */
  follow(page: string, heading: string): Promise<string> {
    const blocks = blocksUnder(page, heading);
    const written = (wanted) => blocks.filter(({ language }) => language === wanted).map(({ text }) => text);
    for (const diff of written("diff")) applyDiff(this.#project, diff);
    return this.run(written("sh").join(""));
  }

  /** Rejects, with the output, at the first command that fails. */
  run(commands: string): Promise<string> {
    const script = `exec 2>&1\n${this.#definitions}${commands}`.replaceAll(
      "registry.example.com",
      "localhost",
    );
    const env = {
      ...process.env,
      PATH: `${join(import.meta.dirname, "stand-ins")}:${process.env.PATH}`,
      GIT_CONFIG_GLOBAL: join(import.meta.dirname, "../support/gitconfig"),
      npm_config_update_notifier: "false",
    };
    return new Promise((resolve, reject) => {
      execFile("sh", ["-ec", script], { cwd: this.#project, env }, (error, output) =>
        error ? reject(new Error(`${commands}\nfailed with:\n${output}`)) : resolve(output),
      );
    });
  }
}
