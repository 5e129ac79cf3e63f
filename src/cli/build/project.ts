import { existsSync } from "node:fs";
import { realpath } from "node:fs/promises";
import { dirname, join, relative, sep } from "node:path";
import { modulesAt } from "../load.js";

export interface Project {
  /** The folder of its package.json. Every path in the output starts there, so the output is the same anywhere. */
  readonly root: string;
  /** Its modules, from the root and with forward slashes. */
  readonly files: readonly string[];
}

export async function findProject(paths: readonly string[]): Promise<Project> {
  const named = (await Promise.all(paths.map(modulesAt))).flat();
  const files = [...new Set(await Promise.all(named.map((file) => realpath(file))))];
  const folder = files[0] ? dirname(files[0]) : process.cwd();
  const root = folderWith("package.json", folder) ?? folder;
  return { root, files: files.map((file) => pathFrom(root, file)) };
}

export function pathFrom(root: string, file: string): string {
  return relative(root, file).replaceAll(sep, "/");
}

/** The nearest folder that has `name`, from `start` upwards. */
export function folderWith(name: string, start: string): string | undefined {
  if (existsSync(join(start, name))) return start;
  return start === dirname(start) ? undefined : folderWith(name, dirname(start));
}

/** The installed package that a path with forward slashes lies in. */
export function packageOf(path: string): { name: string; folder: string } | undefined {
  const [folder, name] = /^(?:.*\/)?node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path) ?? [];
  return folder && name ? { name, folder } : undefined;
}
