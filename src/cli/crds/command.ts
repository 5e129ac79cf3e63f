import { converts } from "../../definitions/crd/definition.js";
import { type Crd, crdManifest } from "../../definitions/crd/manifest.js";
import { InputError } from "../../input/validation.js";
import { type FoundCrd, readCrdFiles } from "../crd-files.js";
import { loadModules } from "../load.js";
import { toYaml } from "../to-yaml.js";
import { compareCrds } from "./compare.js";
import { crdsOf } from "./defined.js";
import { parseWebhookService, writeCrds } from "./output.js";
import { hubTrips, spokeTrips } from "./round-trip/round-trip.js";
import { note, refuseUnaccepted } from "./verdict.js";
import { ANYWHERE, checkVersions } from "./versions.js";
import { writtenSchema } from "./written-schema.js";

export interface CrdsOptions {
  readonly out?: string | undefined;
  readonly check?: readonly string[] | undefined;
  readonly accept?: readonly string[] | undefined;
  readonly webhookService?: string | undefined;
}

/** `oncrd crds`: prints, writes or checks the CRDs that the modules at `paths` define or use. */
export async function crds(
  paths: readonly string[],
  { out, check, accept = [], webhookService }: CrdsOptions,
): Promise<void> {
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
  const old = check && (await oldCrds(check, manifests));
  const { breaking = [], notes = [] } = old ? compareCrds(old, manifests) : {};
  const versions = await checkVersions(definitions, (crd) =>
    check ? [...hubTrips(crd), ...spokeTrips(crd)] : [],
  );
  const findings = [...breaking, ...versions.findings];
  refuseUnaccepted({ findings, notes: [...notes, ...versions.notes] }, accept);
  if (old?.length === 0)
    console.log(`Nothing was compared: no CRD in ${check?.join(", ")} is of the same group as these.`);
  else if (old)
    console.log(`No ${findings.length > 0 ? "other " : ""}change would lose or refuse stored data.`);
  if (out !== undefined) for (const path of await writeCrds(manifests, out)) console.error(`wrote ${path}`);
  else if (!check) process.stdout.write(manifests.map(toYaml).join("---\n"));
}

async function oldCrds(paths: readonly string[], manifests: readonly Crd[]): Promise<Crd[]> {
  const isOurs = ({ crd }: FoundCrd): boolean => manifests.some(({ spec }) => spec.group === crd.spec.group);
  return (await readCrdFiles(paths)).filter(isOurs).map(withCheckedSchemas);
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
