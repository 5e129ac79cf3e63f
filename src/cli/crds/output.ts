import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Crd, WebhookAddress } from "../../definitions/crd/manifest.js";
import { InputError, parsedBy } from "../../input/validation.js";
import { parseService } from "../../manager/options.js";
import { messageOf } from "../../telemetry/logger.js";
import { asUsage } from "../flags.js";
import { toYaml } from "../to-yaml.js";

/** Reads the value of `--webhook-service`. */
export function parseWebhookService(text: string): WebhookAddress {
  asUsage(() => parsedBy(parseService)(text, "--webhook-service"));
  return { service: parseService(text) };
}

/** Writes a file for each CRD, and returns their paths. Other files in the folder stay. */
export async function writeCrds(manifests: readonly Crd[], directory: string): Promise<string[]> {
  const files = manifests.map(
    (manifest) => [join(directory, `${manifest.metadata.name}.yaml`), toYaml(manifest)] as const,
  );
  try {
    await mkdir(directory, { recursive: true });
    for (const [path, text] of files) await writeFile(path, text);
  } catch (error) {
    throw new InputError(`cannot write to ${directory}: ${messageOf(error)}`);
  }
  return files.map(([path]) => path);
}
