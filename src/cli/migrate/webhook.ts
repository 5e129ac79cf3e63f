// Makes sure that the API server can call a conversion webhook, before any request depends on that.
import { InputError } from "../../input/validation.js";
import { JSON_PATCH } from "../../kube/client/endpoint.js";
import { ApiError, hasCode } from "../../kube/errors.js";
import type { KubeObject } from "../../kube/objects.js";
import type { Page } from "../../kube/pages.js";
import { acceptHeader, segment } from "../../kube/served.js";
import { madeFor, type Secret } from "../../servers/webhooks/certificate/secret.js";
import { type Api, objectPath, patch, readCrd, send } from "./api.js";
import { causeOf, lacksRight } from "./causes.js";
import { PLACEHOLDER } from "./claims.js";
import { homeOf, type Installed, type Spec, servedBy, webhookOf, withCaBundle } from "./spec.js";
import { type PatientApi, waitOut } from "./waits.js";

/** A conversion or an admission webhook may refuse some objects, however well it runs. */
const SAMPLES = 5;
const PODS_FIRST = "Roll out the pods that have this conversion, and see that they are ready.";
const UNDER_DEV =
  'The installed CRD converts on loopback, as under "oncrd dev", where no Service answers. "oncrd dev" installs this CRD itself when you save.';

/** For a webhook that requests need from the moment at which the CRD names it, so that its CA cannot follow later. */
export async function trusting(api: Api, spec: Spec, installed: Spec): Promise<Spec> {
  const { service, caBundle } = webhookOf(spec) ?? {};
  if (caBundle || !service) return spec;
  const { namespace, name } = service;
  const query = { labelSelector: "app.kubernetes.io/managed-by=oncrd" };
  const { items } = await send<{ items: Secret[] }>(api, {
    path: `/api/v1/namespaces/${segment(namespace)}/secrets`,
    query,
  });
  const ca = items.find((each) => madeFor(each) === `${namespace}/${name}`)?.data?.["ca.crt"];
  if (ca) return withCaBundle(spec, ca);
  const remedy = webhookOf(installed)?.url?.startsWith("https://127.0.0.1:")
    ? UNDER_DEV
    : `${PODS_FIRST} For a certificate of your own, put its caBundle in the CRD.`;
  throw new InputError(`no certificate has been made for the Service ${namespace}/${name}. ${remedy}`);
}

export function untilConverting(
  api: PatientApi,
  { metadata, spec }: Installed,
  versions: readonly string[],
): Promise<void> {
  const home = homeOf(spec);
  const { service } = webhookOf(spec) ?? {};
  async function obstacle(): Promise<string | undefined> {
    const latest = await readCrd(api, metadata.name);
    if (service && !(latest && webhookOf(latest.spec)?.caBundle))
      return `nothing has set the CRD's caBundle for the Service ${service.namespace}/${service.name}`;
    if (!home) return undefined;
    const headers = acceptHeader({ name: metadata.name, metadataOnly: true }, "List");
    const { items } = await send<Page>(api, {
      path: objectPath(spec, home),
      query: { limit: SAMPLES },
      headers,
    });
    let cause: string | undefined;
    for (const object of items ?? []) {
      cause = await whyUnconverted(api, spec, object, home, versions).catch(passing);
      if (!cause) break;
    }
    return cause;
  }
  return waitOut(api, async () => {
    const found = await obstacle().catch(passing);
    return found && `${found}. ${PODS_FIRST}`;
  });
}

/**
 * A version that is not served cannot be asked for. But on each write the server converts the object to the version of
 * every entry in its `managedFields`, and drops them all if that fails. So a dry run with such an entry tells.
 */
async function whyUnconverted(
  api: Api,
  spec: Spec,
  { metadata }: KubeObject,
  home: string,
  versions: readonly string[],
): Promise<string | undefined> {
  for (const version of versions.filter((each) => each !== home)) {
    if (servedBy(spec).includes(version)) {
      await send(api, { path: objectPath(spec, version, metadata) });
      continue;
    }
    const apiVersion = `${spec.group}/${version}`;
    const entry = {
      manager: "oncrd-probe",
      operation: "Update",
      apiVersion,
      fieldsType: "FieldsV1",
      fieldsV1: PLACEHOLDER,
    };
    const operations = [{ op: "add", path: "/metadata/managedFields", value: [entry] }];
    const tried = await patch<KubeObject>(api, objectPath(spec, home, metadata), JSON_PATCH, operations, {
      dryRun: "All",
    });
    if (!tried.metadata.managedFields?.some((each) => each.apiVersion === apiVersion))
      return `the API server cannot convert to ${version}, and its log says why`;
  }
  return undefined;
}

/** The cause of a refusal that may pass. */
function passing(error: unknown): string {
  if (!(error instanceof ApiError) || hasCode(error, 401) || lacksRight(error)) throw error;
  return causeOf(error);
}
