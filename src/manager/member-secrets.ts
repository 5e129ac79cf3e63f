import type { V1Secret } from "@kubernetes/client-node";
import { map, type Observable } from "rxjs";
import type { Problem } from "../cache/informer.js";
import type { Cluster } from "../cluster/cluster.js";
import { decodeText } from "../input/text.js";
import type { Wire } from "../kube/resource.js";
import { followSource } from "../supervisor/follow-source.js";

/** Kubeconfig text by the member's name; `undefined` for a Secret that has none. */
export interface MemberSecrets {
  readonly kubeconfigs: ReadonlyMap<string, string | undefined>;
  readonly problem: Problem | undefined;
  /** Whether they have been listed, or that has failed. */
  readonly isSettled: boolean;
}

interface Selection {
  readonly labelSelector: string;
  /** The operator's own namespace. */
  readonly home: string;
  readonly furtherNamespaces: readonly string[];
}

const CLUSTER_API_TYPE = "cluster.x-k8s.io/secret";
const BOOTSTRAP_FORMAT = /^(cloud-config|ignition)$/;

const decode = (encoded = ""): string => decodeText(Buffer.from(encoded, "base64"));

/** Follows the Secrets that stand for member clusters. While they cannot be read, the last ones stand. */
export function followMemberSecrets(
  host: Cluster,
  { labelSelector, home, furtherNamespaces }: Selection,
): Observable<MemberSecrets> {
  const resource = { name: "secrets", labelSelector };
  const namespaces = [...new Set([home, ...furtherNamespaces])];
  return followSource({ cluster: host, user: "member clusters", resource, namespaces }).pipe(
    map((source) => {
      const members = source.all().filter(isMeantAsMember);
      const entries = members.map((secret) => [memberName(secret, home), kubeconfigIn(secret)] as const);
      return { kubeconfigs: new Map(entries), problem: source.problem, isSettled: source.settled };
    }),
  );
}

/**
 * Cluster API gives a cluster's kubeconfig the same label as its key pairs, its join token and each Machine's
 * bootstrap data. Only what is plainly one of those is passed over, so that a mistyped key is still reported.
 */
export function isMeantAsMember({ type, metadata, data = {} }: Wire<V1Secret>): boolean {
  if ("kubeconfig" in data || metadata.name.endsWith("-kubeconfig")) return true;
  // Bootstrap data may have a kubeconfig within it.
  if (BOOTSTRAP_FORMAT.test(decode(data.format))) return false;
  const isKeyPair = !("value" in data) && ("tls.crt" in data || "tls.key" in data);
  if (type !== CLUSTER_API_TYPE && !isKeyPair) return true;
  return Object.values(data).some((encoded) => decode(encoded).includes("current-context"));
}

/** No Secret's name has a slash, so the members of two namespaces cannot meet. */
function memberName({ metadata: { namespace, name } }: Wire<V1Secret>, home: string): string {
  return namespace === home ? name : `${namespace}/${name}`;
}

function kubeconfigIn({ data }: Wire<V1Secret>): string | undefined {
  // "value" is where Cluster API puts it.
  const encoded = data?.kubeconfig ?? data?.value;
  return encoded && decode(encoded);
}
