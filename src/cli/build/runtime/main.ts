import type { Crd } from "../../../definitions/crd/manifest.js";
import { fromJson } from "../../../input/json.js";
import { InputError } from "../../../input/validation.js";
import type { Item } from "../../../manager/items.js";
import { messageOf } from "../../../telemetry/logger.js";
import { itemsOf, type LoadedPath } from "../../load.js";
import { addOperatorCommands, emptyProgram, execute } from "../../operator.js";
import { nameSourcesInStacks } from "./stacks.js";

/** A module of the project. It is evaluated when `load` is called, so `status` runs none of its code. */
export interface BundledModule {
  readonly file: string;
  load(): Promise<LoadedPath["modules"][number]["exports"]>;
}

/** The program of a built `operator.mjs`. `crdsAsJson` gives what the build wrote to `crds/`. */
export async function main(
  version: string,
  modules: readonly BundledModule[],
  crdsAsJson = (): string => "[]",
): Promise<void> {
  nameSourcesInStacks(import.meta.url);
  const load = (): Promise<Item[]> => loadBundled(modules);
  const crds = (): Crd[] => fromJson(crdsAsJson()) as Crd[];
  const program = addOperatorCommands(emptyProgram(), { load, crds })
    .description(
      'An operator built with oncrd. Outside its image, type "node operator.mjs" in place of "oncrd".',
    )
    .version(version);
  // How `oncrd build` tries what it has made. A module's timers must not hold it up.
  program.command("load", { hidden: true }).action(async () => {
    await load().catch((error: unknown) => {
      console.error(messageOf(error));
      process.exitCode = 1;
    });
    process.exit();
  });
  await execute(program, process.argv);
}

async function loadBundled(bundled: readonly BundledModule[]): Promise<Item[]> {
  const modules = [];
  for (const { file, load } of bundled) {
    const exports = await load().catch((error: unknown) => {
      throw new InputError(`cannot load ${file}: ${messageOf(error)}`);
    });
    modules.push({ file, exports });
  }
  return itemsOf([{ path: "the bundle", modules }]);
}
