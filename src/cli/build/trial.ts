import { execFile } from "node:child_process";
import { mkdir, mkdtemp, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { folderWith } from "./project.js";

const TIMEOUT_MS = 60_000;

/** Loads a bundle's modules where only the external packages are installed. Returns why that failed, if it did. */
export async function tryBundle(
  code: string,
  root: string,
  external: readonly string[],
): Promise<string | undefined> {
  const folder = await mkdtemp(join(tmpdir(), "oncrd-build-"));
  try {
    for (const name of new Set(external)) {
      const path = join("node_modules", name);
      const installed = folderWith(path, root);
      // A package that is only imported later need not be here.
      if (!installed) continue;
      await mkdir(dirname(join(folder, path)), { recursive: true });
      await symlink(join(installed, path), join(folder, path), "junction");
    }
    const file = join(folder, "operator.mjs");
    await writeFile(file, code);
    // npx and pnpm set NODE_PATH, which would find what the image lacks.
    const env = { ...process.env, NODE_PATH: "" };
    return await promisify(execFile)(process.execPath, [file, "load"], { env, timeout: TIMEOUT_MS }).then(
      () => undefined,
      ({ killed, stderr, message }) =>
        killed
          ? `its modules took over ${TIMEOUT_MS / 1000} s`
          : (stderr.trim() || message).replaceAll(folder, "."),
    );
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
