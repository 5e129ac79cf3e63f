import { execFile } from "node:child_process";
import { accessSync, constants, mkdirSync, renameSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { downloadEnvtest, type Progress } from "./envtest.js";
import { temporaryFolder } from "./tether.js";

const CONDA_PACKAGES = ["kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "etcd=3.4.16"];
const NO_BUILD = /could not solve|nothing provides|does not exist/i;

export type ProgramName = "etcd" | "kube-apiserver" | "kubectl";
export const PROGRAMS: readonly ProgramName[] = ["etcd", "kube-apiserver", "kubectl"];

const toStandardError: Progress = (line) => process.stderr.write(`oncrd/testing: ${line}\n`);

/** The path of a program: in KUBEBUILDER_ASSETS, on PATH or in the cache folder, which is filled if need be. */
export async function findProgram(
  name: ProgramName,
  env: NodeJS.ProcessEnv = process.env,
  progress: Progress = toStandardError,
): Promise<string> {
  const assets = env.KUBEBUILDER_ASSETS;
  const chosen = assets && executableIn([assets], name);
  if (chosen) return chosen;
  if (assets) progress(`${name} is not in KUBEBUILDER_ASSETS (${assets}), so looking elsewhere`);

  const path = env.PATH?.split(delimiter) ?? [];
  const cache = join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "oncrd", "kubernetes-1.34");
  const found = executableIn([...path, join(cache, "bin")], name);
  if (found) return found;

  await install(cache, executableIn(path, "micromamba"), env, progress);
  const installed = executableIn([join(cache, "bin")], name);
  if (!installed) throw new Error(`${cache} has no bin/${name}. Delete that folder and try again.`);
  return installed;
}

/** Fills a folder beside the cache and then renames it, so that no one sees half an installation. */
async function install(
  cache: string,
  micromamba: string | undefined,
  env: NodeJS.ProcessEnv,
  progress: Progress,
): Promise<void> {
  mkdirSync(dirname(cache), { recursive: true });
  const staging = temporaryFolder(dirname(cache));
  const prefix = join(staging.path, "prefix");
  try {
    if (micromamba) progress(`installing ${CONDA_PACKAGES.join(" ")} with micromamba into ${cache}`);
    if (!(micromamba && (await installFromCondaForge(micromamba, prefix, env, progress))))
      await downloadEnvtest(join(prefix, "bin"), env.ONCRD_ENVTEST_INDEX || undefined, progress);
    renameSync(prefix, cache);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    // Another process finished first.
    if (code === "ENOTEMPTY" || code === "EEXIST") return;
    const fix = `To use your own, set KUBEBUILDER_ASSETS to a folder that holds ${PROGRAMS.join(", ")}.`;
    throw new Error(`Cannot install the Kubernetes programs: ${message}\n${fix}`);
  } finally {
    await staging.remove();
  }
}

/** False if conda-forge has no build for this platform. */
async function installFromCondaForge(
  micromamba: string,
  prefix: string,
  env: NodeJS.ProcessEnv,
  progress: Progress,
): Promise<boolean> {
  // Not --quiet, with which it fails without a word.
  const flags = [
    "--yes",
    "--log-level=error",
    "--prefix",
    prefix,
    "--override-channels",
    "-c",
    "conda-forge",
  ];
  try {
    await promisify(execFile)(micromamba, ["create", ...flags, ...CONDA_PACKAGES], { env });
    return true;
  } catch (error) {
    if (!NO_BUILD.test((error as Error).message)) throw error;
    progress(
      `conda-forge has no build for ${process.platform} on ${process.arch}, so using the envtest release`,
    );
    return false;
  }
}

function executableIn(folders: readonly string[], name: string): string | undefined {
  return folders
    .filter(Boolean)
    .map((folder) => resolve(folder, name))
    .find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
