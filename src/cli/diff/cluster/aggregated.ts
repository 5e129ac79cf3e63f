// An aggregated API server may ignore `dryRun`, and store the write. Only kube-apiserver is known not to.
import { CRDS_PATH } from "../../../catalog/crds/fetch.js";
import { isBuiltIn } from "../../../kube/built-in.js";
import { hasCode } from "../../../kube/errors.js";
import { splitName } from "../../../kube/resource.js";
import { segment } from "../../../kube/served.js";
import type { Target } from "./target.js";

const API_SERVICES = "/apis/apiregistration.k8s.io/v1/apiservices";

type Get = (path: string) => Promise<{ spec?: { service?: unknown } }>;

/** Why no dry run may be sent for a kind. Nothing if kube-apiserver itself serves it. */
export async function whyNoDryRun({ resource, root }: Target, get: Get): Promise<string | undefined> {
  if (isBuiltIn(resource)) return undefined;
  const aggregated = "an aggregated API server has that kind, and may store even a dry run";
  const version = root.split("/").at(-1);
  try {
    const { spec } = await get(`${API_SERVICES}/${segment(`${version}.${splitName(resource).group}`)}`);
    return spec?.service ? aggregated : undefined;
  } catch (error) {
    if (!hasCode(error, 403, 404)) throw error;
  }
  // Few operators may read an APIService, and most may read a CRD.
  try {
    await get(`${CRDS_PATH}/${segment(resource)}`);
    return undefined;
  } catch (error) {
    if (hasCode(error, 404)) return aggregated;
    if (!hasCode(error, 403)) throw error;
    return "without the right to get its CRD, nothing tells that its server honours a dry run";
  }
}
