import { childOf } from "../../async/signals.js";
import { CRDS_PATH } from "../../catalog/crds/fetch.js";
import type { CrdDefinition } from "../../definitions/crd/definition.js";
import { type Crd, crdManifest, type WebhookAddress } from "../../definitions/crd/manifest.js";
import type { Connection } from "../connection.js";
import { absent } from "../objects.js";
import { waitFor } from "../wait-for.js";

/** Points a CRD that was installed from YAML at this address, and waits until the API server calls that. */
export async function redirectConversion(
  { request, transport }: Connection,
  crd: CrdDefinition,
  address: WebhookAddress & { url: string },
): Promise<void> {
  const path = `${CRDS_PATH}/${crd.name}`;
  const { spec } = (await request<Crd>("GET", path).catch(absent)) ?? {};
  const isServed = spec?.versions.some(({ name, served }) => served && name === crd.storage);
  // A CRD of an earlier release may have no conversion yet.
  if (!isServed || spec?.versions.length === 1) return;
  if (spec?.conversion?.webhook?.clientConfig.url?.startsWith(`${address.url}/`)) return;
  const patch = [{ op: "add", path: "/spec/conversion", value: crdManifest(crd, address).spec.conversion }];

  // The end of a watch is the one sign that the server has taken up a change of the CRD.
  const over = childOf();
  let patched: Promise<unknown> | undefined;
  const onResponse = ({ statusCode }: { statusCode?: number | undefined }): void => {
    if (statusCode !== 200) return;
    patched ??= request("PATCH", path, patch, "application/json-patch+json");
    patched.catch(() => over.abort());
  };
  const watch = {
    path: `/apis/${crd.group}/${crd.storage}/${crd.plural}`,
    query: { watch: true },
    onResponse,
  };
  const hasEnded = async (): Promise<boolean> => {
    await transport
      .watch({ ...watch, signal: over.signal }, () => {})
      .catch((error: unknown) => {
        if (!patched) throw error;
      });
    return true;
  };
  await waitFor(hasEnded, { description: `the conversion of ${crd.name} to be in force` }).finally(() =>
    over.abort(),
  );
  await patched;
}
