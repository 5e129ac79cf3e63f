import { converts } from "../../definitions/crd/definition.js";
import { type Crd, crdManifest, type WebhookAddress } from "../../definitions/crd/manifest.js";
import { InputError } from "../../input/validation.js";
import { escapeControls } from "../../telemetry/logger.js";
import { type FoundCrd, readCrdFiles } from "../crd-files.js";
import { UsageError } from "../flags.js";
import { loadModules } from "../load.js";
import { toYaml } from "../to-yaml.js";
import { compareCrds, lostBetweenVersions } from "./compare.js";
import { crdsOf } from "./defined.js";
import { afterAccepting, listFindings } from "./findings.js";
import { parseWebhookService, writeCrds } from "./output.js";
import { writtenSchema } from "./written-schema.js";

export interface CrdsOptions {
  readonly out?: string | undefined;
  readonly check?: readonly string[] | undefined;
  readonly accept?: readonly string[] | undefined;
  readonly webhookService?: string | undefined;
}

/** A check alone writes nothing, and where the webhook is does not bear on it. */
const ANYWHERE: WebhookAddress = { service: { namespace: "any", name: "any" } };

/** `oncrd crds`: prints, writes or checks the CRDs that the modules at `paths` define or use. */
export async function crds(
  paths: readonly string[],
  { out, check, accept = [], webhookService }: CrdsOptions,
): Promise<void> {
  if (accept.length > 0 && !check) throw new UsageError("--accept needs --check, which prints the IDs");
  const given = webhookService === undefined ? undefined : parseWebhookService(webhookService);
  const definitions = crdsOf(await loadModules(paths));
  if (definitions.length === 0)
    throw new InputError(
      `${paths.join(", ")} has no CRD. Export the result of defineCRD, or a controller that uses it.`,
    );
  const webhook = given ?? (check && out === undefined ? ANYWHERE : undefined);
  const manifests = definitions.map((definition) => crdManifest(definition, webhook));
  if (given && !definitions.some(converts))
    note('--webhook-service is not needed: no version has "up" and "down".');
  for (const line of manifests.flatMap(lostBetweenVersions)) note(line);
  if (check) await checkAgainst(check, manifests, accept);
  if (out !== undefined) for (const path of await writeCrds(manifests, out)) console.error(`wrote ${path}`);
  else if (!check) process.stdout.write(manifests.map(toYaml).join("---\n"));
}

async function checkAgainst(
  paths: readonly string[],
  manifests: readonly Crd[],
  accept: readonly string[],
): Promise<void> {
  const isOurs = ({ crd }: FoundCrd): boolean => manifests.some(({ spec }) => spec.group === crd.spec.group);
  const old = (await readCrdFiles(paths)).filter(isOurs).map(withCheckedSchemas);
  const { breaking, notes } = compareCrds(old, manifests);
  const { open, notes: accepted } = afterAccepting(breaking, accept);
  for (const line of [...notes, ...accepted]) note(line);
  if (old.length === 0)
    return console.log(`Nothing was compared: no CRD in ${paths.join(", ")} is of the same group as these.`);
  if (open.length === 0)
    return console.log(`No ${breaking.length > 0 ? "other " : ""}change would lose or refuse stored data.`);
  const count = open.length === 1 ? "1 change" : `${open.length} changes`;
  const remedy = 'Undo each, or make it in a new version with "up" and "down".';
  throw new InputError(listFindings(`${count} would lose or refuse stored data. ${remedy}`, open));
}

function withCheckedSchemas({ crd, origin }: FoundCrd): Crd {
  const versions = crd.spec.versions.map((version) => ({
    ...version,
    schema: {
      openAPIV3Schema: writtenSchema(
        version.schema.openAPIV3Schema,
        `${origin}: ${version.name}: openAPIV3Schema`,
      ),
    },
  }));
  return { ...crd, spec: { ...crd.spec, versions } };
}

function note(text: string): void {
  console.error(`note: ${escapeControls(text)}`);
}
