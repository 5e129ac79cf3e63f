import { Command } from "commander";
import { afterEach, expect, test, vi } from "vitest";
import { settingsOf } from "../manager/options.js";
import { addFlags, asUsage, readFlags, UsageError, withExplicitBooleans } from "./flags.js";

afterEach(() => void vi.unstubAllEnvs());

/** Reads a line as a shell would: `VARIABLE=value --flag value path`. */
function read(line: string) {
  const words = line.split(" ");
  while (words[0]?.startsWith("ONCRD_")) {
    const [name, value] = String(words.shift()).split("=");
    vi.stubEnv(name, value);
  }
  const command = addFlags(new Command().argument("[path...]").exitOverride());
  const { options, nameOf } = readFlags(command.parse(withExplicitBooleans(words), { from: "user" }));
  asUsage(() => settingsOf(options, nameOf));
  return options;
}

test.for([
  ["--resync-period 1h30m --max-retries 0", { resyncPeriodMs: 5_400_000, maxRetries: 0 }],
  ["--namespace a --namespace=b,c", { namespace: ["a", "b", "c"] }],
  ["--leader-election-id x --leader-elect path", { leaderElect: true, leaderElectionId: "x" }],
  ["ONCRD_LEADER_ELECT=True ONCRD_LEADER_ELECTION_ID=x", { leaderElect: true, leaderElectionId: "x" }],
  ["ONCRD_LEADER_ELECT=true --leader-elect=false", { leaderElect: false }],
  ["ONCRD_NAMESPACE=a --namespace b", { namespace: ["b"] }],
  ["ONCRD_NAMESPACE= ONCRD_GRACEFUL_SHUTDOWN_TIMEOUT=0\n", { gracefulShutdownTimeoutMs: 0 }],
  ["--metrics-bind-address [::1]:8080", { metricsBindAddress: "[::1]:8080" }],
] as const)("%j is read", ([line, options]) => {
  expect(read(line)).toEqual(options);
});

test.for([
  ["--resync-period 10", '--resync-period: "10" is not a duration'],
  ["ONCRD_RESYNC_PERIOD=-1s", 'ONCRD_RESYNC_PERIOD: "-1s" is not a duration'],
  ["--leader-elect-retry-period 0s", "--leader-elect-retry-period must be a number above 0"],
  ["--metrics-bind-address 8080", '--metrics-bind-address: "8080" is not an address'],
  ["ONCRD_WEBHOOK_BIND_ADDRESS=:70000", 'ONCRD_WEBHOOK_BIND_ADDRESS: ":70000" is not an address'],
  ["--max-retries 1.5", "--max-retries must be a whole number"],
  ["ONCRD_LEADER_ELECT=constructor", "ONCRD_LEADER_ELECT must be true or false, not 'constructor'"],
  ["--namespace a,Prod", "--namespace must be the name of a namespace, such as \"prod\", not 'Prod'"],
  ["--log-level loud", '--log-level must be "debug" or'],
  ["--member-secret-selector=", "--member-secret-selector: an empty selector would match every Secret"],
  ["--member-secret-namespace a", "--member-secret-namespace needs --member-secret-selector"],
  [
    "--webhook-cert-secret a --webhook-cert-dir b",
    "give --webhook-cert-secret or --webhook-cert-dir, not both",
  ],
  ["--webhook-service a/b", "--webhook-service needs --webhook-cert-secret"],
  [
    "--webhook-cert-secret a --webhook-service b",
    '--webhook-service: "b" is not a Service. Write NAMESPACE/NAME',
  ],
  ["--webhook-cert-secret a.b", 'no Service can be called "a.b"'],
  ["--webhook-shutdown-delay 30s", "(30s) must be shorter than --graceful-shutdown-timeout (30s)"],
  ["--leader-elect", "--leader-elect needs --leader-election-id"],
  [
    "ONCRD_LEADER_ELECT_RENEW_DEADLINE=15s",
    "ONCRD_LEADER_ELECT_RENEW_DEADLINE (15s) must be shorter than --leader-elect-lease-duration (15s)",
  ],
  ["--leader-elect-retry-period 1m", "(60s) must be shorter than --leader-elect-renew-deadline (10s)"],
])("%j is refused under the name that was used", ([line, message]) => {
  let error: unknown;
  try {
    read(line);
  } catch (thrown) {
    error = thrown;
  }
  expect(error).toBeInstanceOf(UsageError);
  expect(String(error)).toContain(message);
});

test.for([
  ["", 30_000, 0],
  ["10.0.0.1", 30_000, 5000],
  ["10.0.0.1", 4000, 2000],
  ["10.0.0.1", 0, 0],
] as const)(
  "webhooks outlast a SIGTERM only in a pod, and within the timeout: %j",
  ([host, graceMs, delayMs]) => {
    vi.stubEnv("KUBERNETES_SERVICE_HOST", host);
    expect(settingsOf({ gracefulShutdownTimeoutMs: graceMs }).webhookShutdownDelayMs).toBe(delayMs);
  },
);
