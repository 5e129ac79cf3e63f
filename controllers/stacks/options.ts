import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { PolicyRule } from "oncrd";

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

const isBoolean = (value: unknown): boolean => typeof value === "boolean";

const CHECKS: Record<keyof StacksOptions, [must: string, holds: (value: unknown) => boolean]> = {
  directory: ["a path", (value) => value instanceof URL || (typeof value === "string" && value !== "")],
  name: ["a string", (value) => typeof value === "string"],
  // The string "false", from an environment variable, must not turn these on.
  pruneNamespaces: ["true or false", isBoolean],
  pruneCRDs: ["true or false", isBoolean],
  pruneVolumes: ["true or false", isBoolean],
  pruneEmpty: ["true or false", isBoolean],
  pruneDelayMs: ["0 or more", (value) => Number.isFinite(value) && Number(value) >= 0],
  rbac: ["an array", Array.isArray],
};

export function settingsOf(options: StacksOptions): Settings {
  if (typeof options !== "object" || options === null) {
    throw new TypeError('stacks() takes options, such as { directory: "stacks" }');
  }
  const unknown = Object.keys(options).find((field) => !Object.hasOwn(CHECKS, field));
  if (unknown) {
    const known = Object.keys(CHECKS).join(", ");
    throw new TypeError(`stacks(): unknown option ${JSON.stringify(unknown)}. The options are ${known}.`);
  }
  for (const [field, [must, holds]] of Object.entries(CHECKS)) {
    const value = options[field as keyof StacksOptions];
    if (holds(value) || (value === undefined && field !== "directory")) continue;
    throw new TypeError(`stacks(): ${field} must be ${must}, not ${JSON.stringify(value)}`);
  }
  const { directory } = options;
  return {
    directory: resolve(directory instanceof URL ? fileURLToPath(directory) : directory),
    name: options.name ?? "stacks",
    pruneNamespaces: options.pruneNamespaces ?? false,
    pruneCRDs: options.pruneCRDs ?? false,
    pruneVolumes: options.pruneVolumes ?? false,
    pruneEmpty: options.pruneEmpty ?? false,
    pruneDelayMs: options.pruneDelayMs ?? 5000,
    rbac: options.rbac ?? [],
  };
}
