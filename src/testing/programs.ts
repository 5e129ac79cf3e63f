import { execFile } from "node:child_process";
import { accessSync, constants, existsSync, mkdirSync, renameSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { downloadEnvtest, type Progress } from "./envtest.js";
import { temporaryFolder } from "./tether.js";

const CONDA_PACKAGES = ["kubernetes-server=1.34.3", "kubernetes-client=1.34.3", "etcd=3.4.16"];
const PLATFORM = `${process.platform} on ${process.arch}`;
const NO_BUILD = /could not solve|nothing provides|does not exist/i;

/** conda-forge has it, and the envtest release does not. */
export const CONTROLLER_MANAGER = "kube-controller-manager";
export type ProgramName = "etcd" | "kube-apiserver" | "kubectl" | typeof CONTROLLER_MANAGER;
/** Those that every source has. */
export const PROGRAMS: readonly ProgramName[] = ["etcd", "kube-apiserver", "kubectl"];

/** There is nowhere to get a program from. */
export class NoBuildError extends Error {}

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
  // For a cache that the envtest release has filled.
  const supplement = `${cache}-conda-forge`;
  const found = executableIn([...path, join(cache, "bin"), join(supplement, "bin")], name);
  if (found) return found;

  const folder = name === CONTROLLER_MANAGER && existsSync(cache) ? supplement : cache;
  const micromamba = executableIn(path, "micromamba");
  await install(folder, async (prefix) => {
    if (micromamba) progress(`installing ${CONDA_PACKAGES.join(" ")} with micromamba into ${folder}`);
    if (micromamba && (await installFromCondaForge(micromamba, prefix, env))) return;
    const why = micromamba ? `conda-forge has no build for ${PLATFORM}` : "micromamba is not on PATH";
    if (name === CONTROLLER_MANAGER) {
      const fix = micromamba ? "Put" : "Install micromamba, or put";
      throw new NoBuildError(
        `There is no ${name}: it comes from conda-forge alone, and ${why}. ${fix} a build of your own on PATH.`,
      );
    }
    if (micromamba) progress(`${why}, so using the envtest release`);
    await downloadEnvtest(join(prefix, "bin"), env.ONCRD_ENVTEST_INDEX || undefined, progress);
  });
  const installed = executableIn([join(folder, "bin")], name);
  if (!installed) throw new Error(`${folder} has no bin/${name}. Delete that folder and try again.`);
  return installed;
}

/** Fills a folder beside the cache and then renames it, so that no one sees half an installation. */
async function install(cache: string, fill: (prefix: string) => Promise<void>): Promise<void> {
  mkdirSync(dirname(cache), { recursive: true });
  const staging = temporaryFolder(dirname(cache));
  const prefix = join(staging.path, "prefix");
  try {
    await fill(prefix);
    renameSync(prefix, cache);
  } catch (error) {
    if (error instanceof NoBuildError) throw error;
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
