import type { StatusCondition } from "../definitions/conditions.js";
import { type CrdDefinition, definitionOf } from "../definitions/crd/definition.js";
import type { Crd } from "../definitions/crd/manifest.js";
import { InputError, isRecord, must } from "../input/validation.js";
import type { Resource, ResourceRef } from "../kube/resource.js";
import type { Request } from "./connection.js";
import { type Manifest, type Manifests, readManifests, type StoredObject } from "./manifests.js";
import { absent, Objects } from "./objects.js";
import { waitFor } from "./wait-for.js";

const KIND = "CustomResourceDefinition";
/** The refusal of a CRD's names stays for a moment after they have been mended, and does not say which it means. */
const CHECKS_OF_A_REFUSAL = 100;

/** Manifests of CRDs, what `defineCRD` returns, or an array of these. */
export type Crds = Manifests | Resource | readonly Crds[];

export async function readCrds(
  crds: Crds,
  manifestOf: (crd: CrdDefinition) => Promise<Manifest>,
): Promise<Manifest[]> {
  if (Array.isArray(crds)) return (await Promise.all(crds.map((each) => readCrds(each, manifestOf)))).flat();
  if (!isResource(crds)) return readManifests(crds as Manifests);
  const definition = definitionOf(crds);
  if (definition) return [await manifestOf(definition)];
  throw new InputError(
    `${crds.name} is not from defineCRD, so it has no schema. Give the URL of its CRD's file.`,
  );
}

function isResource(value: unknown): value is Resource {
  return isRecord(value) && "name" in value && !("metadata" in value);
}

export async function installCRDs(request: Request, crds: readonly Manifest[]): Promise<void> {
  const other = crds.find(({ kind }) => kind !== KIND);
  if (other) throw new InputError(`${other.kind} ${other.metadata.name} is not a CRD. Use apply for it.`);
  const objects = new Objects(request);
  for (const crd of crds) {
    const { metadata } = await objects.apply(crd);
    if (metadata.deletionTimestamp) {
      throw new Error(`${metadata.name} is still being deleted. Await uninstallCRD first.`);
    }
  }
  for (const crd of crds) {
    const { group, names, versions } = (await established(objects, crd)).spec as Crd["spec"];
    for (const { name } of versions.filter(({ served }) => served)) {
      const sample = { apiVersion: `${group}/${name}`, kind: names.kind, metadata: { name: "any" } };
      await waitFor(() => objects.pathOf(sample), { description: `discovery to list ${crd.metadata.name}` });
    }
  }
}

async function established(objects: Objects, crd: Manifest): Promise<StoredObject> {
  const { name } = crd.metadata;
  let refusals = 0;
  const check = async (): Promise<StoredObject | Error> => {
    const stored = await objects.get(crd);
    const conditions = (stored?.status as { conditions?: StatusCondition[] } | undefined)?.conditions ?? [];
    const has = (type: string, status: string): StatusCondition | undefined =>
      conditions.find((each) => each.type === type && each.status === status);
    if (stored && has("Established", "True")) return stored;
    const refusal = has("NamesAccepted", "False");
    if (refusal && ++refusals >= CHECKS_OF_A_REFUSAL)
      return new InputError(
        `${name} cannot be Established, as another CRD has its names: ${refusal.message}`,
      );
    throw new Error(stored ? `Its conditions are ${JSON.stringify(conditions)}` : "It does not exist.");
  };
  const outcome = await waitFor(check, { description: `Established=True on ${KIND} ${name}` });
  if (outcome instanceof Error) throw outcome;
  return outcome;
}

export async function uninstallCRD(request: Request, crd: ResourceRef): Promise<void> {
  const name = isResource(crd) ? crd.name : crd;
  must("a CRD's name, as in widgets.example.com", (value) =>
    /^[a-z0-9-]+(\.[a-z0-9-]+)+$/.test(String(value)),
  )(name, "uninstallCRD's argument");
  const path = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${name}`;
  const deleted = await request<StoredObject>("DELETE", path).catch(absent);
  if (!deleted) return;
  const isGone = async (): Promise<boolean> => {
    const current = await request<StoredObject>("GET", path).catch(absent);
    if (current?.metadata.uid !== deleted.metadata.uid) return true;
    throw new Error("It is still terminating. Its objects may have finalizers that no controller removes.");
  };
  await waitFor(isGone, { description: `${name} to go` });
}
