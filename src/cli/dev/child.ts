// The process that runs one version of the modules. It starts before the save that it is for, and loads all else.
import { on } from "node:events";
import { writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { childOf } from "../../async/signals.js";
import { nextTurn } from "../../async/time.js";
import { crdManifest } from "../../definitions/crd/manifest.js";
import { InputError } from "../../input/validation.js";
import { hostAccess } from "../../kube/credentials/host.js";
import { type Item, namesOf, unknownName } from "../../manager/items.js";
import { webhookConfigurations } from "../../manager/webhooks/entries.js";
import { createLog } from "../../telemetry/create-log.js";
import { messageOf } from "../../telemetry/logger.js";
import { addressOf } from "../../testing/webhooks/certificate.js";
import { crdsOf } from "../crds/defined.js";
import { itemsOf, loadModules } from "../load.js";
import { ProcessManager } from "../process-manager.js";
import { catchStrayErrors } from "../stray-errors.js";
import type { Answer, Load } from "./messages.js";

const orders = on(process, "message");
const nextOrder = async (): Promise<unknown> => (await orders.next()).value[0];
const answer = (message: Answer, then?: () => void): unknown => process.send?.(message, () => then?.());

/** Runs the kubeconfig reader and the TypeScript compiler once. The text is new, or the cache would have it. */
async function warmUp(): Promise<void> {
  const file = join(tmpdir(), "warm-up.ts");
  writeFileSync(
    file,
    `import * as all from "oncrd";\nexport default { ...all, id: ${process.pid} as number };\n`,
  );
  await Promise.all([loadModules([file]), hostAccess({})]);
}

async function load({ paths, options, webhooks }: Load): Promise<Item[]> {
  const modules = await loadModules(paths);
  const items = itemsOf(modules);
  const names = items.flatMap(namesOf);
  const disable = [options.disable ?? []].flat();
  const stray = disable.find((name) => !names.includes(name));
  if (stray) throw new InputError(`--disable: ${unknownName(stray, names)}`);
  const crds = crdsOf(modules).map((crd) => crdManifest(crd, addressOf(webhooks.url, webhooks.ca)));
  const configurations = webhookConfigurations(items, { name: "oncrd-dev", ...webhooks, disable });
  // What the modules have set off may be about to throw.
  await nextTurn();
  answer({ type: "loaded", crds, configurations });
  return items;
}

function fail(error: unknown): void {
  const thrown = ((error instanceof InputError && error.cause) || error) as NodeJS.ErrnoException | undefined;
  const portTaken = thrown?.code === "EADDRINUSE";
  answer({ type: "failed", message: messageOf(error), stack: thrown?.stack, portTaken }, () =>
    process.exit(1),
  );
}

/** Call it only once the last version has ended, since that held the port. */
async function listenForDebugger(port: number): Promise<void> {
  const inspector = await import("node:inspector");
  inspector.open(port, "127.0.0.1");
  // Node would otherwise wait for the debugger to leave, and so hold up each save.
  process.on("exit", () => inspector.close());
}

async function main(): Promise<void> {
  await warmUp();
  const order = (await nextOrder()) as Load;
  const controllers = await load(order);
  await nextOrder();
  if (order.inspectPort !== undefined) await listenForDebugger(order.inspectPort);

  const strays = catchStrayErrors(createLog(order.options));
  const manager = new ProcessManager({ ...order.options, controllers }, strays);
  const shutdown = childOf(strays.uncaught);
  process.off("uncaughtException", fail).on("SIGTERM", () => shutdown.abort("SIGTERM"));
  void manager.elected.then(
    () => answer({ type: "running" }),
    () => {},
  );
  await manager.run(shutdown.signal);
  strays.uncaught.throwIfAborted();
}

// The line of a module's error may be far below the library that threw it.
Error.stackTraceLimit = 50;
process.on("uncaughtException", fail);
await main().then(() => process.exit(), fail);
