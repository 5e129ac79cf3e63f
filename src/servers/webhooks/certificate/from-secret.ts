import { map, type Observable } from "rxjs";
import { aborted, first, subscribe } from "../../../async/signals.js";
import { superviseEach } from "../../../async/supervise-each.js";
import { BackoffCounter, jittered, sleep } from "../../../async/time.js";
import { TokenBucket } from "../../../async/token-bucket.js";
import { Wake } from "../../../async/wake.js";
import type { Cluster } from "../../../cluster/cluster.js";
import { hasCode } from "../../../kube/errors.js";
import { selectName } from "../../../kube/selectors.js";
import { followSource } from "../../../supervisor/follow-source.js";
import { messageOf } from "../../../telemetry/logger.js";
import { CertificateKeeper, KEEPER, type KeeperOptions } from "./keeper.js";
import type { Target } from "./targets.js";

/** Timers stand still while a machine is suspended, and certificates do not. */
const LONGEST_WAIT_MS = 3_600_000;
const RETRY = { firstMs: 250, longestMs: 10_000 };

export interface FromSecretOptions extends Omit<KeeperOptions, "client"> {
  readonly host: Cluster;
  /** It must emit at once. */
  readonly targets$: Observable<readonly Target[]>;
}

/** Keeps the Secret and each target's `caBundle` right, and hands on what to serve, until `signal` fires. */
export async function followSecret(options: FromSecretOptions, signal: AbortSignal): Promise<void> {
  const { host, service, secretName, targets$ } = options;
  const log = options.log.child({ secret: secretName });
  const wake = new Wake();
  let targets: readonly Target[] = [];
  subscribe(targets$, signal, (latest) => {
    targets = latest;
    wake.now();
  });

  /** The watches only say when to look. */
  function watch(_: string, { resource: name, name: objectName }: Target, stop: AbortSignal): Promise<void> {
    const resource = { name, fieldSelector: selectName(objectName), metadataOnly: true };
    let reported: string | undefined;
    const where = { cluster: host, user: "webhook certificate", resource, namespaces: [service.namespace] };
    subscribe(followSource(where), stop, (source) => {
      const problem = source.problem?.message;
      if (problem && problem !== reported) log.warn(problem);
      reported = problem;
      wake.now();
    });
    return aborted(stop);
  }

  async function keep(): Promise<void> {
    const client = host.client({ fieldManager: KEEPER, signal });
    const keeper = new CertificateKeeper({ ...options, client, log });
    // Should another writer undo ours, the two must not spin.
    const pace = new TokenBucket(2, 30);
    let reported: readonly string[] = [];
    await first(host.catalog.answered$, signal);
    const backoff = new BackoffCounter(RETRY);
    while (!signal.aborted) {
      const { waitMs, errors } = await keeper
        .pass(targets)
        .catch((error) => ({ waitMs: LONGEST_WAIT_MS, errors: [error] }));
      if (signal.aborted) return;
      // A conflict means that another replica came first.
      const problems = errors.filter((error) => !hasCode(error, 409)).map(explained);
      for (const error of problems)
        if (!reported.includes(error)) log.warn("cannot keep the webhook certificate; retrying", { error });
      reported = problems;
      if (errors.length === 0) backoff.reset();
      const limitMs = errors.length > 0 ? jittered(backoff.nextMs()) : LONGEST_WAIT_MS;
      await wake.wait(Math.min(waitMs, limitMs), signal);
      for (let ms = pace.take(); ms > 0 && !signal.aborted; ms = pace.take()) await sleep(ms, signal);
    }
  }

  const watched$ = targets$.pipe(
    map((each) => [...each, { resource: "secrets", name: secretName }]),
    map((all) => new Map(all.map((each) => [`${each.resource}/${each.name}`, each]))),
  );
  await Promise.all([superviseEach(watched$, watch, signal), keep()]);
}

function explained(error: unknown): string {
  const hint = hasCode(error, 403) ? '. "oncrd rbac --webhook-cert-secret" prints the rights.' : "";
  return messageOf(error) + hint;
}
