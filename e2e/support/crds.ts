import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import type { Manifest } from "../../src/testing/index.js";

export interface StandInOptions {
  /** Default: the plural, capitalised and without its "s". */
  readonly kind?: string;
  readonly scope?: "Namespaced" | "Cluster";
  /** Default: `["v1"]`. A version is served unless it says otherwise; the first is stored unless another is. */
  readonly versions?: readonly (string | { name: string; served?: boolean; storage?: boolean })[];
  /** Whether it has a status subresource. Default: true. */
  readonly status?: boolean;
  readonly labels?: Record<string, string>;
  readonly annotations?: Record<string, string>;
  /** Default: any fields. */
  readonly schema?: object;
  readonly conversion?: object;
}

interface Version {
  readonly name: string;
  readonly served: boolean;
  readonly storage: boolean;
}

export interface StandInCRD extends Manifest {
  readonly spec: {
    readonly group: string;
    readonly scope: "Namespaced" | "Cluster";
    readonly names: { readonly plural: string; readonly kind: string };
    readonly versions: readonly Version[];
    readonly conversion?: object | undefined;
  };
}

/** A small CRD called `plural.group`, whose objects may hold anything. */
export function standInCRD(name: string, options: StandInOptions = {}): StandInCRD {
  const [plural = "", ...group] = name.split(".");
  const {
    kind = plural.replace(/s$/, "").replace(/^./, (letter) => letter.toUpperCase()),
    scope = "Namespaced",
    status = true,
    schema = { type: "object", "x-kubernetes-preserve-unknown-fields": true },
  } = options;
  const given = (options.versions ?? ["v1"]).map((each) =>
    typeof each === "string" ? { name: each } : each,
  );
  const stored = given.find((each) => each.storage) ?? given[0];
  const versions = given.map((each) => ({
    name: each.name,
    served: each.served ?? true,
    storage: each === stored,
    schema: { openAPIV3Schema: schema },
    ...(status && { subresources: { status: {} } }),
  }));
  // The server refuses a CRD in Kubernetes' own groups without this annotation.
  const approval = /\.(k8s|kubernetes)\.io$/.test(name) && { "api-approved.kubernetes.io": "unapproved" };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name, labels: options.labels, annotations: { ...approval, ...options.annotations } },
    spec: {
      group: group.join("."),
      scope,
      names: { plural, kind },
      versions,
      conversion: options.conversion,
    },
  };
}

/** An object of the CRD, in its first served version and, if it has namespaces, in `default`. */
export function objectOf(
  crd: StandInCRD,
  name: string,
  { metadata, ...fields }: { metadata?: object; [field: string]: unknown } = {},
): Manifest {
  const { group, names, scope } = crd.spec;
  return {
    apiVersion: `${group}/${servedVersion(crd)}`,
    kind: names.kind,
    metadata: { name, ...(scope === "Namespaced" && { namespace: "default" }), ...metadata },
    ...fields,
  };
}

/** The URL path of the CRD's objects in a namespace, or of one of them. */
export function pathOf(crd: StandInCRD, name?: string, namespace = "default"): string {
  const { group, names, scope } = crd.spec;
  const within = scope === "Namespaced" ? `/namespaces/${namespace}` : "";
  return `/apis/${group}/${servedVersion(crd)}${within}/${names.plural}${name ? `/${name}` : ""}`;
}

function servedVersion({ metadata, spec }: StandInCRD): string {
  const version = spec.versions.find(({ served }) => served);
  if (!version) throw new Error(`${metadata.name} serves no version`);
  return version.name;
}

/** The folder of real third-party CRDs. Tests that need it use `test.skipIf(!REAL_CRDS)`. */
export const REAL_CRDS: string | undefined = process.env.ONCRD_REAL_CRDS || undefined;

/** The text of a file in that folder, such as `cert-manager/cert-manager.io_certificates.yaml`. */
export function realCRD(file: string): string {
  if (!REAL_CRDS) throw new Error("Set ONCRD_REAL_CRDS to the folder of real CRDs.");
  return readFileSync(join(REAL_CRDS, file), "utf8");
}

/** A real CRD without its selectableFields, which Kubernetes 1.29 refuses and no test uses. */
export function installableCRD(file: string): ReturnType<typeof parse> {
  const crd = parse(realCRD(file));
  for (const version of crd.spec.versions) delete version.selectableFields;
  return crd;
}
