import { InputError, must } from "../input/validation.js";
import { waitForCondition } from "./conditions.js";
import type { Request } from "./connection.js";
import type { Manifest, StoredObject } from "./manifests.js";
import { absent, Objects } from "./objects.js";
import { waitFor } from "./wait-for.js";

const KIND = "CustomResourceDefinition";

interface Spec {
  readonly group: string;
  readonly names: { readonly kind: string };
  readonly versions: readonly { readonly name: string; readonly served: boolean }[];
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
    const { group, names, versions } = (await waitForCondition(objects, crd, "Established")).spec as Spec;
    for (const { name } of versions.filter(({ served }) => served)) {
      const sample = { apiVersion: `${group}/${name}`, kind: names.kind, metadata: { name: "any" } };
      await waitFor(() => objects.pathOf(sample), { description: `discovery to list ${crd.metadata.name}` });
    }
  }
}

export async function uninstallCRD(request: Request, name: string): Promise<void> {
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
