import { type Command, Option } from "commander";
import { parseDuration } from "../input/duration.js";
import { InputError } from "../input/validation.js";
import { type ManagerOptions, type NameOf, optionChecks } from "../manager/options.js";
import { messageOf } from "../telemetry/logger.js";

type Key = keyof ManagerOptions;

/** Where `oncrd status` and `oncrd explain` ask. */
export const DEFAULT_PROBE_URL = "http://127.0.0.1:8081";

/** The command line is wrong, which ends the process with status 2. */
export class UsageError extends InputError {}

/** What the value of a flag is called in the help, and how it is read. */
const READERS = {
  duration: parseDuration,
  count: (text: string): unknown => (/^\d+$/.test(text) ? Number(text) : text),
  bool: (text: string): unknown => /^(true|1)$/i.test(text) || (/^(false|0)$/i.test(text) ? false : text),
  names: (text: string): string[] => text.split(",").map((name) => name.trim()),
};

// biome-ignore format: one flag on each line
const FLAGS: readonly (readonly [option: Key, value: string, help: string])[] = [
  ["kubeconfig", "path", "default: KUBECONFIG, then the pod's service account, then ~/.kube/config"],
  ["context", "name", "the kubeconfig's context (default: its current one)"],
  ["namespace", "names", "cache only this namespace; repeatable, up to 500 (default: all)"],
  ["disable", "names", "do not run this controller, group, task or webhook; repeatable"],
  ["healthProbeBindAddress", "address", "for /healthz, /readyz, /statusz and the status page; 0 is off (default: :8081 in a pod, else 127.0.0.1:8081)"],
  ["metricsBindAddress", "address", "for /metrics (default: 0, off)"],
  ["leaderElect", "bool", "work only while holding a Lease"],
  ["leaderElectionId", "name", "the Lease's name; required with --leader-elect"],
  ["leaderElectionNamespace", "name", "the Lease's namespace (default: the pod's or the context's)"],
  ["leaderElectLeaseDurationMs", "duration", "how long a standby waits for a silent leader (default: 15s)"],
  ["leaderElectRenewDeadlineMs", "duration", "how long a leader works without a renewal (default: 10s)"],
  ["leaderElectRetryPeriodMs", "duration", "how often the Lease is renewed or read (default: 2s)"],
  ["ignoreLeader", "bool", "outside a pod and without --leader-elect: run a controller or task although a deployed leader runs it"],
  ["gracefulShutdownTimeoutMs", "duration", "the limit on every stop, of a controller or of the process (default: 30s)"],
  ["maxRetries", "count", "how often a failed reconcile is tried again (default: unlimited)"],
  ["resyncPeriodMs", "duration", "how often every object is reconciled anyway; 0 is never (default: 10h)"],
  ["stuckAfterMs", "duration", "how long a call may run before its object is reported as stuck, and a controller wait before it is stalled (default: 1m)"],
  ["tracing", "bool", "make OpenTelemetry spans, with the SDK that a module registers"],
  ["webhookBindAddress", "address", "default: :9443, once a webhook is registered"],
  ["webhookCertDir", "path", "holds tls.crt and tls.key (default: /tmp/k8s-webhook-server/serving-certs)"],
  ["webhookCertSecret", "name", "instead: make and renew a certificate in this Secret, and keep each caBundle right"],
  ["webhookService", "namespace/name", "the Service that this certificate is for (default: the Secret's name, in the operator's namespace)"],
  ["webhookShutdownDelayMs", "duration", "how long webhooks are still served after SIGTERM (default: 5s in a pod, else 0)"],
  ["memberSecretSelector", "selector", "labels of the Secrets that hold member clusters' kubeconfigs"],
  ["memberSecretNamespace", "names", "read those Secrets in this namespace as well as the operator's; repeatable"],
  ["logLevel", "level", "debug, info, warn or error (default: info)"],
  ["logFormat", "format", "text or json (default: text on a terminal, else json)"],
];

const wordsOf = (option: Key): string =>
  option.replace(/Ms$/, "").replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
const flagOf = (option: Key): string => `--${wordsOf(option)}`;
const variableOf = (option: Key): string => `ONCRD_${wordsOf(option).replaceAll("-", "_").toUpperCase()}`;

/** Commander's parser for a flag that may be given several times. */
export const repeatable = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** Gives a command these flags of `run`, or all of them. */
export function addFlags(command: Command, only?: readonly Key[]): Command {
  for (const [option, value, help] of FLAGS.filter(([each]) => only?.includes(each) ?? true)) {
    const flag = new Option(`${flagOf(option)} ${value === "bool" ? "[bool]" : `<${value}>`}`, help);
    if (value === "names")
      flag.argParser((name, earlier: string | undefined) => (earlier ? `${earlier},${name}` : name));
    command.addOption(flag);
  }
  return command;
}

/** `--leader-elect=false` is as Go programs take it, but a bare flag must not take the next word as its value. */
export function withExplicitBooleans(argv: readonly string[]): string[] {
  const booleans = FLAGS.filter(([, value]) => value === "bool").map(([option]) => flagOf(option));
  return argv.map((word) => (booleans.includes(word) ? `${word}=true` : word));
}

/** The options that a command's flags and their variables give, and the name under which each was given. */
export function readFlags(command: Command): { options: ManagerOptions; nameOf: NameOf } {
  const options: Record<string, unknown> = {};
  const names = new Map<Key, string>();
  for (const [option, value] of FLAGS) {
    const flag = command.options.find(({ long }) => long === flagOf(option));
    const typed: string | undefined = flag && command.getOptionValue(flag.attributeName());
    // A variable that is empty is one that a template left unset.
    const text = typed ?? (flag && (process.env[variableOf(option)]?.trim() || undefined));
    if (text === undefined) continue;
    const name = typed === undefined ? variableOf(option) : flagOf(option);
    names.set(option, name);
    try {
      options[option] = READERS[value as keyof typeof READERS]?.(text) ?? text;
    } catch (error) {
      throw new UsageError(`${name}: ${messageOf(error)}`);
    }
    for (const each of [options[option]].flat()) asUsage(() => optionChecks[option](each, name));
  }
  return { options, nameOf: (option) => names.get(option) ?? flagOf(option) };
}

/** Runs a check whose failure is the command line's fault. */
export function asUsage<T>(check: () => T): T {
  try {
    return check();
  } catch (error) {
    throw error instanceof InputError ? new UsageError(error.message) : error;
  }
}
