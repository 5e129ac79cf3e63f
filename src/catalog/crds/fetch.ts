import { isObjectNotFound } from "../../kube/errors.js";
import { type KubeObject, type Revision, revisionOf } from "../../kube/objects.js";
import { segment } from "../../kube/served.js";
import type { Transport } from "../../kube/transport.js";
import type { Entry } from "../entry.js";

export const CRDS_PATH = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
export const NO_CRD: Entry = { state: "absent", noCRD: true };

interface Schema {
  properties?: Record<string, Schema | undefined>;
}

export interface Crd extends KubeObject {
  spec: {
    scope: string;
    names: { kind: string };
    versions: {
      name: string;
      served: boolean;
      storage: boolean;
      subresources?: { status?: object; scale?: { specReplicasPath: string } };
      schema?: { openAPIV3Schema?: Schema };
    }[];
  };
  status?: {
    acceptedNames?: { kind?: string };
    conditions?: { type: string; status: string; message?: string }[] | null;
  };
}

export interface Fetched {
  readonly entry: Entry;
  readonly revision: Revision;
  /** Both are unset if there is no such CRD. */
  readonly uid?: string | undefined;
  readonly creationTimestamp?: string | undefined;
}

/** Reads one CRD and keeps the little that matters of it. */
export async function fetchCrd(
  transport: Pick<Transport, "request">,
  name: string,
  signal: AbortSignal,
): Promise<Fetched> {
  try {
    const crd = await transport.request<Crd>({ path: `${CRDS_PATH}/${segment(name)}`, signal });
    const { uid, resourceVersion, creationTimestamp } = crd.metadata;
    return { entry: entryOf(crd), revision: revisionOf(resourceVersion), uid, creationTimestamp };
  } catch (error) {
    if (isObjectNotFound(error)) return { entry: NO_CRD, revision: Number.NaN };
    throw error;
  }
}

function entryOf({ metadata, spec, status }: Crd): Entry {
  const { uid = "", labels = {} } = metadata;
  const condition = (type: string) => status?.conditions?.find((each) => each.type === type);
  if (condition("Established")?.status !== "True") {
    const names = condition("NamesAccepted");
    return {
      state: "unestablished",
      uid,
      labels,
      cause: names?.status === "False" ? names.message : undefined,
    };
  }
  const versions = spec.versions
    .filter(({ served }) => served)
    .sort((a, b) => Number(b.storage) - Number(a.storage) || compareVersions(a.name, b.name))
    .map(({ name, subresources, schema }) => ({
      name,
      hasStatusSubresource: Boolean(subresources?.status),
      ...(subresources?.scale && { replicasPath: subresources.scale.specReplicasPath.slice(1) }),
      hasStatusConditions: schema?.openAPIV3Schema?.properties?.status?.properties?.conditions !== undefined,
    }));
  return {
    state: "served",
    // Prevents: a CRD keyed by name.
    incarnation: uid,
    uid,
    labels,
    kind: status?.acceptedNames?.kind || spec.names.kind,
    namespaced: spec.scope === "Namespaced",
    terminating: Boolean(metadata.deletionTimestamp),
    versions,
  };
}

/** The server's order of preference: stable, beta, alpha, each with the highest first, then other names. */
export function compareVersions(a: string, b: string): number {
  const [first, second] = [rankOf(a), rankOf(b)];
  return second[0] - first[0] || second[1] - first[1] || second[2] - first[2] || (a < b ? -1 : Number(a > b));
}

function rankOf(version: string): [stability: number, major: number, minor: number] {
  const [, major, stage, minor = 0] = /^v(\d+)(?:(alpha|beta)(\d+))?$/.exec(version) ?? [];
  if (!major) return [0, 0, 0];
  return [stage ? (stage === "beta" ? 2 : 1) : 3, Number(major), Number(minor)];
}
