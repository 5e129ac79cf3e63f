import { tmpdir } from "node:os";
import { join } from "node:path";
import { isObservable, type Observable } from "rxjs";
import {
  boolean,
  type Check,
  fields,
  InputError,
  isRecord,
  matching,
  must,
  notNegative,
  oneOf,
  parsedBy,
  positive,
  text,
  wholeNumber,
} from "../input/validation.js";
import { withoutUndefined } from "../input/without-undefined.js";
import { type AccessOptions, checkKubeconfigPath, isInPod } from "../kube/credentials/host.js";
import { DNS_LABEL, isDnsName } from "../kube/resource.js";
import { parseLabelSelector } from "../kube/selectors.js";
import { parseAddress } from "../servers/http-server.js";
import { checkLogger } from "../telemetry/create-log.js";
import { LOG_FORMATS, LOG_LEVELS, type Logger, type LogOptions } from "../telemetry/logger.js";
import type { Item } from "./items.js";

/** The flags of `oncrd run` in camelCase, with durations in milliseconds. */
export interface ManagerOptions extends AccessOptions, LogOptions {
  /** Controllers, groups, tasks and webhooks. More can be added at any time. */
  readonly controllers?: readonly Item[] | undefined;
  /** The program's own logger, such as winston's. It takes the place of `logStream` and `logFormat`. */
  readonly logger?: Logger | undefined;
  /** Cache these namespaces only, 500 at most. Default: all. */
  readonly namespace?: string | readonly string[] | undefined;
  /** Names of controllers, groups, tasks and webhooks that are not to run. */
  readonly disable?: string | readonly string[] | undefined;
  /** Default: `:8081` in a pod, else `127.0.0.1:8081`. `0` is off. */
  readonly healthProbeBindAddress?: string | undefined;
  /** Default: `0`, which is off. */
  readonly metricsBindAddress?: string | undefined;
  readonly leaderElect?: boolean | undefined;
  /** The Lease's name. Required with `leaderElect`. */
  readonly leaderElectionId?: string | undefined;
  /** Default: the pod's namespace, or the context's. */
  readonly leaderElectionNamespace?: string | undefined;
  /** Default: 15 s. */
  readonly leaderElectLeaseDurationMs?: number | undefined;
  /** Default: 10 s. */
  readonly leaderElectRenewDeadlineMs?: number | undefined;
  /** Default: 2 s. */
  readonly leaderElectRetryPeriodMs?: number | undefined;
  /**
   * Outside a pod and without `leaderElect`, a controller or leader task stands by while the leader of a deployed operator
   * runs it. This runs it all the same.
   */
  readonly ignoreLeader?: boolean | undefined;
  /** The one limit on every stop, of a controller or of the manager. Default: 30 s. */
  readonly gracefulShutdownTimeoutMs?: number | undefined;
  /** How often a failed reconcile is tried again. Default: unlimited. */
  readonly maxRetries?: number | undefined;
  /** How often every object is reconciled although nothing changed. Default: 10 h. 0 is never. */
  readonly resyncPeriodMs?: number | undefined;
  /**
   * How long a call may run before its object is reported as stuck. Also how long a controller may wait to start, to
   * stop or to read the cluster before it is reported as stalled. Default: 1 min.
   */
  readonly stuckAfterMs?: number | undefined;
  /** Whether to make OpenTelemetry spans, with the SDK that the program has registered. */
  readonly tracing?: boolean | undefined;
  /** Default: `:9443`, once a webhook is registered. */
  readonly webhookBindAddress?: string | undefined;
  /** Holds `tls.crt` and `tls.key`. Default: `k8s-webhook-server/serving-certs` in the temporary folder. */
  readonly webhookCertDir?: string | undefined;
  /** Instead of a folder: make and renew a certificate in this Secret, and keep each `caBundle` right. */
  readonly webhookCertSecret?: string | undefined;
  /** `NAMESPACE/NAME` of the Service that certificate is for. Default: the Secret's name, in the operator's namespace. */
  readonly webhookService?: string | undefined;
  /** How long webhooks are still served once shutdown has begun. Default: 5 s in a pod, else 0. */
  readonly webhookShutdownDelayMs?: number | undefined;
  /** A label selector for Secrets in the operator's namespace that hold member clusters' kubeconfigs. */
  readonly memberSecretSelector?: string | undefined;
  /** Further namespaces to read those Secrets in. Their members are named `NAMESPACE/NAME`. */
  readonly memberSecretNamespace?: string | readonly string[] | undefined;
  /** Member clusters from code: kubeconfig text by name. */
  readonly clusters?: Observable<ReadonlyMap<string, string>> | undefined;
}

/** Each kind has a connection in each of them. With five kinds, this many fit in the chart's memory. */
const MOST_NAMESPACES = 500;

const DEFAULTS = {
  metricsBindAddress: "0",
  leaderElectLeaseDurationMs: 15_000,
  leaderElectRenewDeadlineMs: 10_000,
  leaderElectRetryPeriodMs: 2000,
  gracefulShutdownTimeoutMs: 30_000,
  maxRetries: Number.POSITIVE_INFINITY,
  resyncPeriodMs: 36_000_000,
  stuckAfterMs: 60_000,
  webhookBindAddress: ":9443",
};

export const defaultCertDir = (): string => join(tmpdir(), "k8s-webhook-server", "serving-certs");

/** The options, checked and with their defaults. */
export type Settings = Omit<ManagerOptions, keyof typeof DEFAULTS | "namespace" | "disable"> &
  typeof DEFAULTS & {
    readonly healthProbeBindAddress: string;
    readonly webhookShutdownDelayMs: number;
    readonly namespaces: readonly string[];
    readonly disabled: ReadonlySet<string>;
  };

const oneOrMany =
  (check: Check): Check =>
  (value, path) => {
    for (const each of [value].flat()) check(each, path);
  };
const label = (what: string): Check => matching(what, DNS_LABEL);
const objectName = (what: string): Check => matching(what, isDnsName);
const namespace = label('the name of a namespace, such as "prod"');
const address = parsedBy(parseAddress);

export const optionChecks: Record<keyof ManagerOptions, Check> = {
  controllers: must("an array", Array.isArray),
  kubeconfig: checkKubeconfigPath,
  context: text,
  namespace: oneOrMany(namespace),
  disable: oneOrMany(label("the name of a controller, group or task")),
  healthProbeBindAddress: address,
  metricsBindAddress: address,
  leaderElect: boolean,
  leaderElectionId: objectName('a name for a Lease, such as "my-operator"'),
  leaderElectionNamespace: namespace,
  leaderElectLeaseDurationMs: positive,
  leaderElectRenewDeadlineMs: positive,
  leaderElectRetryPeriodMs: positive,
  ignoreLeader: boolean,
  gracefulShutdownTimeoutMs: notNegative,
  maxRetries: (value, path) => value === Number.POSITIVE_INFINITY || wholeNumber(0)(value, path),
  resyncPeriodMs: notNegative,
  stuckAfterMs: positive,
  tracing: boolean,
  webhookBindAddress: address,
  webhookCertDir: text,
  webhookCertSecret: objectName('a name for a Secret, such as "my-operator-webhook"'),
  webhookService: parsedBy(parseService),
  webhookShutdownDelayMs: notNegative,
  memberSecretSelector: parsedBy((selector) => {
    if (parseLabelSelector(selector).length === 0)
      throw new Error("an empty selector would match every Secret");
  }),
  memberSecretNamespace: oneOrMany(namespace),
  clusters: must("an Observable", isObservable),
  logger: checkLogger,
  logLevel: oneOf(...LOG_LEVELS),
  logFormat: oneOf(...LOG_FORMATS),
  logStream: must("a writable stream", (value) => isRecord(value) && typeof value.write === "function"),
};

/** Gives the name under which the user set an option. */
export type NameOf = (option: keyof ManagerOptions) => string;

export function settingsOf(options: ManagerOptions, nameOf: NameOf = (option) => option): Settings {
  fields(optionChecks)(options, "Manager:");
  const graceMs = options.gracefulShutdownTimeoutMs ?? DEFAULTS.gracefulShutdownTimeoutMs;
  const settings: Settings = {
    ...DEFAULTS,
    healthProbeBindAddress: isInPod() ? ":8081" : "127.0.0.1:8081",
    webhookShutdownDelayMs: isInPod() ? Math.min(5000, graceMs / 2) : 0,
    ...(withoutUndefined(options) as Partial<Settings>),
    namespaces: [...new Set([options.namespace ?? []].flat())],
    disabled: new Set([options.disable ?? []].flat()),
  };
  if (settings.leaderElect && !settings.leaderElectionId) {
    throw new InputError(
      `${nameOf("leaderElect")} needs ${nameOf("leaderElectionId")}, the name of the Lease`,
    );
  }
  checkNamespaces(options, nameOf);
  checkCertificateSource(settings, nameOf);
  for (const [shorter, longer] of [
    ["leaderElectRenewDeadlineMs", "leaderElectLeaseDurationMs"],
    ["leaderElectRetryPeriodMs", "leaderElectRenewDeadlineMs"],
    ["webhookShutdownDelayMs", "gracefulShutdownTimeoutMs"],
  ] as const) {
    if (settings[shorter] === 0 || settings[shorter] < settings[longer]) continue;
    const show = (option: typeof shorter | typeof longer): string =>
      `${nameOf(option)} (${settings[option] / 1000}s)`;
    throw new InputError(`${show(shorter)} must be shorter than ${show(longer)}`);
  }
  return settings;
}

/** Those that are cached, and those of the members' Secrets. */
export function checkNamespaces(options: ManagerOptions, nameOf: NameOf): void {
  const { size } = new Set([options.namespace ?? []].flat());
  if (size > MOST_NAMESPACES)
    throw new InputError(
      `${nameOf("namespace")} names ${size} namespaces, and the limit is ${MOST_NAMESPACES}, as each kind needs a connection in each. Leave it out to watch the whole cluster, or divide the namespaces among several operators.`,
    );
  if (options.memberSecretNamespace?.length && !options.memberSecretSelector)
    throw new InputError(
      `${nameOf("memberSecretNamespace")} needs ${nameOf("memberSecretSelector")}, the labels of the Secrets`,
    );
}

function checkCertificateSource(options: ManagerOptions, nameOf: NameOf): void {
  const { webhookCertSecret, webhookCertDir, webhookService } = options;
  const secret = nameOf("webhookCertSecret");
  if (webhookCertSecret && webhookCertDir !== undefined)
    throw new InputError(`give ${secret} or ${nameOf("webhookCertDir")}, not both`);
  if (webhookCertSecret && !webhookService && !DNS_LABEL.test(webhookCertSecret))
    throw new InputError(
      `no Service can be called "${webhookCertSecret}" as the Secret is. Give ${nameOf("webhookService")}.`,
    );
  if (webhookService && !webhookCertSecret)
    throw new InputError(`${nameOf("webhookService")} needs ${secret}, the Secret for its certificate`);
}

export function parseService(text: string): { namespace: string; name: string } {
  const [namespace = "", name = "", ...rest] = text.split("/");
  if (DNS_LABEL.test(namespace) && DNS_LABEL.test(name) && rest.length === 0) return { namespace, name };
  throw new InputError(
    `${JSON.stringify(text)} is not a Service. Write NAMESPACE/NAME, such as operators/my-operator-webhook.`,
  );
}
