import { type CrdDefinition, converts } from "../../definitions/crd/definition.js";
import type { Crd, crdManifest, WebhookAddress } from "../../definitions/crd/manifest.js";
import { crdsUsedBy } from "../../definitions/crd/used.js";
import type { Item } from "../../manager/items.js";
import { parseService } from "../../manager/options.js";
import { type Api, readCrd } from "../migrate/api.js";
import { judgeMigration } from "../migrate/judge.js";
import { webhookOf, withWebhook } from "../migrate/spec.js";
import { wordStep } from "../migrate/wording.js";

/** A CRD of the build that differs from the installed one. */
export interface CrdChange {
  readonly action: "create" | "update";
  readonly name: string;
  /** What `oncrd migrate --dry-run` says of it. */
  readonly notes: readonly string[];
}

/** A conversion that is new differs from the installed CRD wherever its webhook is. */
const ANYWHERE: WebhookAddress = { service: { namespace: "any", name: "any" } };

/** Where the build's CRDs come from. */
export interface CrdSources {
  readonly items: readonly Item[];
  /** Without it, a conversion webhook is where it was built to be, or else where it is now. */
  readonly webhookService: string | undefined;
  /** Those of an `operator.mjs`. */
  readonly ownCrds?: (() => Crd[]) | undefined;
  /** Without those, what makes them from the items. */
  readonly loadGenerator?: (() => Promise<typeof crdManifest>) | undefined;
}

function convertedBy(service: string | undefined, crd: Crd): Crd {
  const webhook = webhookOf(crd.spec);
  if (!webhook || !service) return crd;
  return {
    ...crd,
    spec: withWebhook(crd.spec, { service: { ...webhook.service, ...parseService(service) } }),
  };
}

async function manifestsOf(
  api: Api,
  { items, webhookService, ownCrds, loadGenerator }: CrdSources,
): Promise<Crd[]> {
  if (!loadGenerator) return (ownCrds?.() ?? []).map((crd) => convertedBy(webhookService, crd));
  const generate = await loadGenerator();
  async function manifestOf(definition: CrdDefinition): Promise<Crd> {
    if (!converts(definition)) return generate(definition);
    if (webhookService) return generate(definition, { service: parseService(webhookService) });
    const installed = await readCrd(api, definition.name);
    const webhook = installed && webhookOf(installed.spec);
    if (!webhook?.url) return generate(definition, (webhook as WebhookAddress | undefined) ?? ANYWHERE);
    // An installed URL already has its path, which the generator would add again.
    const crd = generate(definition, ANYWHERE);
    return { ...crd, spec: withWebhook(crd.spec, webhook) };
  }
  return Promise.all(crdsUsedBy(items).map(manifestOf));
}

export async function compareCrds(api: Api, sources: CrdSources): Promise<CrdChange[]> {
  return (await judgeMigration(api, await manifestsOf(api, sources)))
    .filter(({ differs }) => differs)
    .map(({ name, installed, steps, findings, obstacles }) => ({
      action: installed ? "update" : "create",
      name,
      notes: [
        ...(steps.length > 0 ? [`oncrd migrate would ${steps.map(wordStep).join("; ")}`] : []),
        ...findings.map(({ id, text }) => `[${id}] ${text}`),
        ...obstacles,
        ...(installed
          ? ["its objects are previewed with the installed schema, which drops a new field"]
          : []),
      ],
    }));
}
