import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { CrdManifest, WebhookAddress } from "../../definitions/crd/manifest.js";
import { InputError } from "../../input/validation.js";
import { DNS_LABEL } from "../../kube/resource.js";
import { messageOf } from "../../telemetry/logger.js";
import { UsageError } from "../flags.js";
import { toYaml } from "../to-yaml.js";

/** Reads the value of `--webhook-service`. */
export function parseWebhookService(text: string): WebhookAddress {
  const [namespace = "", name = "", ...rest] = text.split("/");
  if (DNS_LABEL.test(namespace) && DNS_LABEL.test(name) && rest.length === 0)
    return { service: { namespace, name } };
  throw new UsageError(
    `--webhook-service must be NAMESPACE/NAME, such as shop/operator-webhook, not ${JSON.stringify(text)}`,
  );
}

/** Writes a file for each CRD, and returns their paths. Other files in the folder stay. */
export async function writeCrds(manifests: readonly CrdManifest[], directory: string): Promise<string[]> {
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
