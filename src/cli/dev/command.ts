import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { childOf } from "../../async/signals.js";
import { InputError } from "../../input/validation.js";
import type { ManagerOptions } from "../../manager/options.js";
import { parseAddress } from "../../servers/http-server.js";
import { createLog } from "../../telemetry/create-log.js";
import { type Logger, messageOf } from "../../telemetry/logger.js";
import { startControlPlane } from "../../testing/control-plane.js";
import { isFree, reservePorts } from "../../testing/ports.js";
import { CONTROLLER_MANAGER, findProgram } from "../../testing/programs.js";
import { checkPlatform, temporaryFolder } from "../../testing/tether.js";
import { writeCertificate } from "../../testing/webhooks/certificate.js";
import { filesAt } from "../crd-files.js";
import { DEFAULT_PROBE_URL } from "../flags.js";
import { modulesAt } from "../load.js";
import { bannerFor } from "./banner.js";
import { Installer } from "./installer.js";
import { environmentFor } from "./operator-process.js";
import { Reloader } from "./reloader.js";
import type { Paths } from "./sources.js";

/** `oncrd dev`: runs modules in a cluster of their own, and again on each save, until it is interrupted. */
export async function dev(given: Paths, flags: ManagerOptions, inspectPort?: number): Promise<void> {
  checkPlatform("oncrd dev");
  await checkPaths(given);
  if (inspectPort !== undefined) await checkInspectPort(inspectPort);
  const logFormat = flags.logFormat ?? "text";
  const log = createLog({ ...flags, logFormat });
  const ports = await reservePorts();
  const [webhookPort, sparePort] = ports.numbers;
  const healthProbeBindAddress = await probeAddress(flags.healthProbeBindAddress, sparePort);
  const { kubectl, controllerManager } = await findPrograms(log);

  const signal = untilInterrupted();
  const folder = temporaryFolder();
  try {
    const { certDir, ca } = await writeCertificate(folder.path);
    log.info("starting etcd and kube-apiserver");
    const connection = await startControlPlane(folder.path, { controllerManager }, signal);
    try {
      const { kubeconfig } = connection;
      const webhookBindAddress = `127.0.0.1:${webhookPort}`;
      const options = {
        ...flags,
        kubeconfig,
        logFormat,
        healthProbeBindAddress,
        webhookBindAddress,
        webhookCertDir: certDir,
      };
      const scratch = join(folder.path, "tmp");
      mkdirSync(scratch);
      await new Reloader({
        given,
        load: {
          type: "load",
          paths: given.paths,
          options,
          inspectPort,
          webhooks: { url: `https://${webhookBindAddress}`, ca },
        },
        env: environmentFor(process.env, kubeconfig, scratch),
        installer: new Installer(connection, given.crds),
        log,
        banner: bannerFor({ kubeconfig, kubectl, statusUrl: urlOf(healthProbeBindAddress) }),
      }).run(signal);
    } finally {
      await connection.close();
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    await folder.remove();
  }
}

/** A mistyped path ends the command. Any other mistake can be mended while it runs. */
async function checkPaths({ paths, crds }: Paths): Promise<void> {
  for (const path of paths) await modulesAt(path);
  for (const path of crds) {
    await filesAt(path).catch((error: NodeJS.ErrnoException) => {
      throw new InputError(`--crds: ${error.code === "ENOENT" ? `${path} does not exist` : error.message}`);
    });
  }
}

async function checkInspectPort(port: number): Promise<void> {
  if (!Number.isInteger(port) || port < 1024 || port > 65_535)
    throw new InputError("--inspect-port must be a number from 1024 to 65535");
  if (!(await isFree(port, "127.0.0.1")))
    throw new InputError(
      `cannot listen for a debugger on port ${port}, which is in use. Choose another with --inspect-port.`,
    );
}

/** Before the signals are taken over, so that Ctrl-C ends a download at once. */
async function findPrograms(log: Logger): Promise<{ kubectl: string; controllerManager: boolean }> {
  const find = (name: Parameters<typeof findProgram>[0]): Promise<string> =>
    findProgram(name, process.env, log.info);
  await find("etcd");
  await find("kube-apiserver");
  const kubectl = await find("kubectl");
  const controllerManager = await find(CONTROLLER_MANAGER).catch((error) =>
    log.warn(`nothing will be garbage-collected. ${messageOf(error)}`),
  );
  return { kubectl, controllerManager: Boolean(controllerManager) };
}

/** One that stays the same from save to save. */
async function probeAddress(given: string | undefined, sparePort: number): Promise<string> {
  const address = given ?? new URL(DEFAULT_PROBE_URL).host;
  const where = parseAddress(address);
  if (!where || (where.port !== 0 && (await isFree(where.port, where.host)))) return address;
  if (given && where.port !== 0)
    throw new InputError(
      `cannot serve the status page on ${given}, which is in use. Choose another address.`,
    );
  return address.replace(/\d+$/, `${sparePort}`);
}

function urlOf(address: string): string | undefined {
  return address === "0" ? undefined : `http://${address.replace(/^(0\.0\.0\.0|\[::\])?:/, "127.0.0.1:")}`;
}

/** A later signal has its usual effect, and the programs and their files then go by themselves. */
function untilInterrupted(): AbortSignal {
  const interrupted = childOf();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    const interrupt = (): void => {
      interrupted.abort(signal);
      // Under npm one Ctrl-C comes twice.
      setTimeout(() => process.off(signal, interrupt), 1000).unref();
    };
    process.on(signal, interrupt);
  }
  // The terminal or the pipe has gone.
  for (const stream of [process.stdout, process.stderr])
    stream.on("error", () => interrupted.abort("Closed"));
  return interrupted.signal;
}
