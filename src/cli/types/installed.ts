import { CRDS_PATH } from "../../catalog/crds/fetch.js";
import { InputError } from "../../input/validation.js";
import { isBuiltIn } from "../../kube/built-in.js";
import { type AccessOptions, hostAccess } from "../../kube/credentials/host.js";
import { isObjectNotFound } from "../../kube/errors.js";
import { requestWithRetries } from "../../kube/retries.js";
import { HttpTransport } from "../../kube/transport.js";
import { messageOf } from "../../telemetry/logger.js";
import { checkedCrd, type FoundCrd } from "../crd-files.js";

/** Gets these CRDs from the kubeconfig's cluster. */
export async function installedCrds(names: readonly string[], options: AccessOptions): Promise<FoundCrd[]> {
  const transport = new HttpTransport(() => hostAccess(options));
  const { signal } = new AbortController();
  const found: FoundCrd[] = [];
  try {
    for (const name of names) {
      const request = { path: `${CRDS_PATH}/${name}`, signal };
      const value = await requestWithRetries(transport, request).catch((error) => {
        throw new InputError(whyNot(name, error));
      });
      found.push(checkedCrd({ value, origin: `the installed ${name}` }));
    }
    return found;
  } finally {
    transport.close();
  }
}

/** The name may also be a slip in a path. */
function whyNot(name: string, error: unknown): string {
  if (isBuiltIn(name)) return `${name} is built in, and has no CRD. See "oncrd/kinds".`;
  if (isObjectNotFound(error))
    return `${name} is neither a file nor an installed CRD. "kubectl get crds" lists those.`;
  return `${name} is no file, and cannot be read as an installed CRD: ${messageOf(error)}`;
}
