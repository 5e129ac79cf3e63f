import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { PolicyRule } from "oncrd";
import {
  boolean,
  type Check,
  fields,
  InputError,
  isRecord,
  must,
  notNegative,
  text,
} from "../../src/input/validation.js";
import { withoutUndefined } from "../../src/input/without-undefined.js";

export interface StacksOptions {
  /** Each subfolder is a stack of YAML or JSON manifests. */
  readonly directory: string | URL;
  /** The task's name, and the field manager of what it applies. Default: `stacks`. */
  readonly name?: string;
  /** Also prune Namespaces, and so everything in them. Default: false. */
  readonly pruneNamespaces?: boolean;
  /** Also prune CRDs, and so every object of their kinds. Default: false. */
  readonly pruneCRDs?: boolean;
  /** Also prune PersistentVolumeClaims, PersistentVolumes and their snapshots, and so their data. Default: false. */
  readonly pruneVolumes?: boolean;
  /** Also prune when the directory or a subfolder has had no manifests since the start. Default: false. */
  readonly pruneEmpty?: boolean;
  /** How long the whole directory must be unchanged before anything is pruned. Default: 5000. */
  readonly pruneDelayMs?: number;
  /** Rules for the kinds in the stacks, for `oncrd rbac`. */
  readonly rbac?: readonly PolicyRule[];
}

export type Settings = Required<Omit<StacksOptions, "directory">> & { readonly directory: string };

const DEFAULTS = {
  name: "stacks",
  pruneNamespaces: false,
  pruneCRDs: false,
  pruneVolumes: false,
  pruneEmpty: false,
  pruneDelayMs: 5000,
  rbac: [],
};

const CHECKS: Record<keyof StacksOptions, Check> = {
  directory: must("a path", (value) => value instanceof URL || (typeof value === "string" && value !== "")),
  name: text,
  // The string "false", from an environment variable, must not turn these on.
  pruneNamespaces: boolean,
  pruneCRDs: boolean,
  pruneVolumes: boolean,
  pruneEmpty: boolean,
  pruneDelayMs: notNegative,
  rbac: must("an array", Array.isArray),
};

export function settingsOf(options: StacksOptions): Settings {
  if (!isRecord(options)) throw new InputError('stacks() takes options, such as { directory: "stacks" }');
  fields(CHECKS, ["directory"])(options, "stacks():");
  const directory = options.directory instanceof URL ? fileURLToPath(options.directory) : options.directory;
  return { ...DEFAULTS, ...withoutUndefined(options), directory: resolve(directory) };
}
