import type { ManagerOptions } from "../manager/options.js";

/** `value` names the flag's value in the help, and says how it is read. `byDefault` is only shown: `settingsOf` decides. */
export type Flag = readonly [option: keyof ManagerOptions, value: string, help: string, byDefault?: string];

/** The flags of `oncrd run`, under the headings of its help. Other commands take some of them. */
// biome-ignore format: one flag on each line
export const FLAG_GROUPS: Readonly<Record<string, readonly Flag[]>> = {
  "Cluster:": [
    ["kubeconfig", "path", "the kubeconfig file", "KUBECONFIG, then the pod's service account, then ~/.kube/config"],
    ["context", "name", "the kubeconfig's context", "the current context"],
    ["namespace", "names", "cache only this namespace; repeatable, up to 500", "all"],
  ],
  "Controllers:": [
    ["disable", "names", "leave out this controller, group, task or webhook; repeatable"],
    ["maxRetries", "count", "how often a failed reconcile is tried again", "unlimited"],
    ["resyncPeriodMs", "duration", "how often every object is reconciled although nothing changed; 0 is never", "10h"],
    ["stuckAfterMs", "duration", "when a call that still runs is reported as stuck, and a controller that still waits as stalled", "1m"],
    ["gracefulShutdownTimeoutMs", "duration", "the limit on every stop, of a controller or of the process", "30s"],
  ],
  "Leader election:": [
    ["leaderElect", "bool", "work only while holding a Lease", "false"],
    ["leaderElectionId", "name", "the Lease's name; required with --leader-elect"],
    ["leaderElectionNamespace", "name", "the Lease's namespace", "the operator's namespace"],
    ["leaderElectLeaseDurationMs", "duration", "how long a standby waits for a silent leader", "15s"],
    ["leaderElectRenewDeadlineMs", "duration", "how long a leader works without a renewal", "10s"],
    ["leaderElectRetryPeriodMs", "duration", "how often the Lease is renewed or read", "2s"],
    ["ignoreLeader", "bool", "outside a pod and without --leader-elect, run a controller or task although a deployed leader runs it", "false"],
  ],
  "Logs, probes and metrics:": [
    ["logLevel", "level", "debug, info, warn or error", "info"],
    ["logFormat", "format", "text or json", "text on a terminal, else json"],
    ["healthProbeBindAddress", "address", "serves /healthz, /readyz, /statusz and the status page; 0 is off", ":8081 in a pod, else 127.0.0.1:8081"],
    ["metricsBindAddress", "address", "serves /metrics; 0 is off", "0"],
    ["tracing", "bool", "make OpenTelemetry spans, with the SDK that a module registers", "false"],
  ],
  "Webhooks:": [
    ["webhookBindAddress", "address", "serves webhooks, if there are any; 0 is off", ":9443"],
    ["webhookCertDir", "path", "the folder with tls.crt and tls.key", "k8s-webhook-server/serving-certs in the temporary folder"],
    ["webhookCertSecret", "name", "in place of that folder, make and renew a certificate in this Secret, and keep each caBundle right"],
    ["webhookService", "namespace/name", "the Service that the Secret's certificate is for", "the Secret's name, in the operator's namespace"],
    ["webhookShutdownDelayMs", "duration", "how long webhooks are still served after SIGTERM. The default is at most half of --graceful-shutdown-timeout", "5s in a pod, else 0"],
  ],
  "Member clusters:": [
    ["memberSecretSelector", "selector", "labels of the Secrets that hold member clusters' kubeconfigs"],
    ["memberSecretNamespace", "names", "read those Secrets in this namespace as well as the operator's; repeatable"],
  ],
};
