import { createRequire } from "node:module";
import type { Command } from "commander";
import { checkNamespaces, type ManagerOptions } from "../manager/options.js";
import { addFlags, asUsage, readFlags, repeatable } from "./flags.js";
import { loadItems } from "./load.js";
import { type Modules, operatorProgram } from "./operator.js";

const { version, description } = createRequire(import.meta.url)("oncrd/package.json");
const PATHS = ["<path...>", "modules, or folders of them, that export controllers"] as const;
/** The flags of `run` that change which rights it needs. */
const RIGHTS_FLAGS = [
  "namespace",
  "disable",
  "leaderElect",
  "leaderElectionId",
  "memberSecretSelector",
  "memberSecretNamespace",
] as const;

function rightsOptions(command: Command): ManagerOptions & Record<"namespace" | "disable", string[]> {
  const { options, nameOf } = readFlags(command);
  asUsage(() => checkNamespaces(options, nameOf));
  return { ...options, namespace: [options.namespace ?? []].flat(), disable: [options.disable ?? []].flat() };
}

const loadGenerator: Modules["loadGenerator"] = async () =>
  (await import("../definitions/crd/manifest.js")).crdManifest;

export const program: Command = operatorProgram({ argument: PATHS, load: loadItems, loadGenerator })
  .description(description)
  .version(version);

// Each tool is imported when it is chosen, so that `run` holds none of them in memory.
addFlags(program.command("rbac"), [
  ...RIGHTS_FLAGS,
  "leaderElectionNamespace",
  "webhookCertSecret",
  "webhookService",
])
  .description("print the least rights that controllers need, with no cluster")
  .argument(...PATHS)
  .option("--name <name>", "the name of the roles")
  .option("--rules", "print the bare rules, as values for the chart")
  .option("--members", "print what is needed inside a member cluster")
  .action(async (paths: string[], { name, rules, members }, command: Command) => {
    const options = { ...rightsOptions(command), name, rules, members };
    await (await import("./rbac/command.js")).rbac(paths, options);
  });

addFlags(program.command("types"), ["kubeconfig", "context"])
  .description("write TypeScript types and resource constants for CRDs")
  .argument("<source...>", "CRD files, folders of them, or names of installed CRDs")
  .option("--out <file>", "the module to write (default: standard output)")
  .action(async (sources: string[], { out }, command: Command) =>
    (await import("./types/command.js")).types(sources, { ...readFlags(command).options, out }),
  );

program
  .command("crds")
  .description("print the CRDs that modules define or use through defineCRD")
  .argument("<path...>", "modules, or folders of them")
  .option("--out <dir>", "write a file for each instead")
  .option(
    "--check <old>",
    "exit 1 if a change against these CRD files would lose or refuse stored data; repeatable",
    repeatable,
  )
  .option("--accept <id>", "go ahead in spite of this finding; repeatable", repeatable)
  .option("--webhook-service <namespace/name>", "the operator's Service, for a CRD with up and down")
  .action(async (paths: string[], options) => (await import("./crds/command.js")).crds(paths, options));

addFlags(program.command("build"), RIGHTS_FLAGS)
  .description("write one file that runs the controllers, the chart's values for it, and their CRDs")
  .argument(...PATHS)
  .option("--out <dir>", "where to write them", "build")
  .option("--external <name>", "leave this package out of the file; repeatable", repeatable)
  .option("--accept <id>", "go ahead in spite of this finding; repeatable", repeatable)
  .option("--webhook-service <namespace/name>", "the operator's Service, for a CRD with up and down")
  .action(async (paths: string[], { out, external = [], accept = [], webhookService }, command: Command) => {
    const options = { ...rightsOptions(command), out, external, accept, webhookService };
    await (await import("./build/command.js")).build(paths, options);
  });

addFlags(program.command("dev"), [
  "namespace",
  "disable",
  "healthProbeBindAddress",
  "metricsBindAddress",
  "gracefulShutdownTimeoutMs",
  "maxRetries",
  "resyncPeriodMs",
  "stuckAfterMs",
  "tracing",
  "logLevel",
  "logFormat",
])
  .description(
    "run controllers in a throwaway cluster, with their CRDs and webhooks, and reload on each save",
  )
  .argument(...PATHS)
  .option("--crds <path>", "also install the CRDs of this file or folder; repeatable", repeatable)
  .action(async (paths: string[], { crds = [] }, command: Command) =>
    (await import("./dev/command.js")).dev({ paths, crds }, readFlags(command).options),
  );

program
  .command("init")
  .description("write a small project: a CRD, a controller, a test, a Dockerfile and chart values")
  .argument("<dir>", "where to write it; no file is overwritten")
  .action(async (directory: string) => (await import("./init/command.js")).init(directory));
