import { mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { InputError } from "../../input/validation.js";
import { messageOf } from "../../telemetry/logger.js";

/** Near the start of each file that we write. It tells ours from the user's. */
export const MARK = "Written by oncrd build, which replaces or removes this file.";

/** Replaces the last build in `out` with these files, by their path in it. No other file is touched. */
export async function writeOutput(out: string, files: ReadonlyMap<string, string>): Promise<void> {
  try {
    await refuseOthersFiles([...files.keys()].map((name) => join(out, name)));
    await mkdir(join(out, "crds"), { recursive: true });
    await replaceAll(out, files);
    for (const name of await readdir(join(out, "crds"))) {
      const path = join(out, "crds", name);
      if (name.endsWith(".yaml") && !files.has(`crds/${name}`) && (await ownerOf(path)) === "build")
        await rm(path);
    }
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(`cannot write to ${out}: ${messageOf(error)}. Choose another folder with --out.`);
  }
}

async function refuseOthersFiles(paths: readonly string[]): Promise<void> {
  for (const path of paths) {
    if ((await ownerOf(path)) !== "user") continue;
    throw new InputError(
      `${path} was not written by oncrd build, so nothing was replaced. Move it, or choose another folder with --out.`,
    );
  }
}

async function ownerOf(path: string): Promise<"build" | "user" | "nobody"> {
  return readFile(path, "utf8").then(
    (text) => (text.slice(0, 200).includes(MARK) ? "build" : "user"),
    ({ code }) => (["ENOENT", "ENOTDIR"].includes(code) ? "nobody" : "user"),
  );
}

/** All are written before any is moved into place, so a full disk leaves the last build whole. */
async function replaceAll(out: string, files: ReadonlyMap<string, string>): Promise<void> {
  const staging = await mkdtemp(join(out, ".staging-"));
  try {
    for (const [name, text] of files)
      await writeFile(join(staging, basename(name)), text, { mode: text.startsWith("#!") ? 0o777 : 0o666 });
    for (const name of files.keys()) await rename(join(staging, basename(name)), join(out, name));
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}
