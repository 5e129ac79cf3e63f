import { Observable } from "rxjs";
import { childOf } from "../async/signals.js";
import type { Problem } from "../cache/informer.js";
import type { Cluster } from "../cluster/cluster.js";
import { Source } from "../cluster/source.js";
import { decodeText } from "../input/text.js";
import type { KubeObject } from "../kube/objects.js";

interface Secret extends KubeObject {
  data?: Record<string, string>;
}

/** Kubeconfig text by the name of its Secret; `undefined` for a Secret that has none. */
export interface MemberSecrets {
  readonly kubeconfigs: ReadonlyMap<string, string | undefined>;
  readonly problem: Problem | undefined;
}

/** Follows the Secrets that stand for member clusters. While they cannot be read, the last ones stand. */
export function followMemberSecrets(
  host: Cluster,
  namespace: string,
  labelSelector: string,
): Observable<MemberSecrets> {
  return new Observable((subscriber) => {
    const stop = childOf();
    const emit = (): void => {
      // "value" is where Cluster API puts it.
      const entries = source.all().map(({ metadata, data }: Secret) => {
        const encoded = data?.kubeconfig ?? data?.value;
        return [metadata.name, encoded && decodeText(Buffer.from(encoded, "base64"))] as const;
      });
      subscriber.next({ kubeconfigs: new Map(entries), problem: source.problem });
    };
    const resource = { name: "secrets", labelSelector };
    const options = { cluster: host, user: "member clusters", resource, namespaces: [namespace] };
    const source = new Source({ ...options, onHealth: emit }, stop.signal);
    source.listen(emit, stop.signal);
    emit();
    return () => stop.abort("Shutdown");
  });
}
