import { writeFileSync } from "node:fs";
import { stringify } from "yaml";

export function writeKubeconfig(path: string, cluster: object, token: string, namespace?: string): string {
  const kubeconfig = {
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "test", cluster }],
    users: [{ name: "test", user: { token } }],
    contexts: [{ name: "test", context: { cluster: "test", user: "test", namespace } }],
    "current-context": "test",
  };
  writeFileSync(path, stringify(kubeconfig, { lineWidth: 0 }), { mode: 0o600 });
  return path;
}
