import { map } from "rxjs";
import { aborted, childOf, subscribe } from "../../async/signals.js";
import { sleep } from "../../async/time.js";
import { parseAddress, type Serving } from "../../servers/http-server.js";
import { followFolder, readFolder } from "../../servers/webhooks/certificate/from-folder.js";
import type { Route } from "../../servers/webhooks/reviews.js";
import { serveWebhooks, type WebhookServer } from "../../servers/webhooks/server.js";
import { defaultCertDir, parseService } from "../options.js";
import type { Parts } from "../parts.js";
import { routesOf } from "./routes.js";
import { targetsOf } from "./targets.js";

/**
 * Resolves once the webhook server listens. Rejects if it cannot, or if the folder's certificate is unusable.
 * `namespace` is the operator's own.
 */
export async function startWebhooks(
  parts: Parts,
  namespace: string,
  serving: Serving,
): Promise<{ closed: Promise<void> }> {
  const { settings, items, clusters } = parts;
  // Shutdown begins before it is the server's turn to stop.
  const shutdown = parts.shutdown.signal;
  const { webhookBindAddress: address, webhookCertSecret } = settings;
  const { webhookCertDir: directory = defaultCertDir() } = settings;
  const { log } = serving;
  if (!parseAddress(address)) return { closed: Promise.resolve() };

  const closing = childOf();
  const { signal } = closing;
  let routes: ReadonlyMap<string, Route>;
  subscribe(items.all$, signal, (all) => {
    routes = routesOf(all, settings.disabled);
  });
  const server = await serveWebhooks(
    {
      address,
      certificate: webhookCertSecret ? undefined : await readFolder(directory),
      leaving: shutdown,
      find: (path) => routes.get(path),
      client: (fieldManager, call) => clusters.host.client({ fieldManager, signal: call }),
      log,
    },
    { ...serving, signal },
  );

  // Reviews keep coming until every node has learned that the pod is going.
  const delayed = aborted(shutdown).then(() => sleep(settings.webhookShutdownDelayMs, serving.deadline));
  void Promise.all([delayed, aborted(serving.signal)]).then(() => closing.abort("Shutdown"));
  const following = webhookCertSecret
    ? serveFromSecret(webhookCertSecret, server, parts, { namespace, signal })
    : followFolder({ directory, serve: server.serve, log }, signal);
  return { closed: Promise.all([server.closed, following]).then(() => {}) };
}

async function serveFromSecret(
  secretName: string,
  { serve, hasCertificate }: WebhookServer,
  { settings: { webhookService }, items, clusters: { host }, readiness, log }: Parts,
  { namespace, signal }: { namespace: string; signal: AbortSignal },
): Promise<void> {
  readiness.add("webhook-certificate", hasCertificate);
  const service = webhookService ? parseService(webhookService) : { namespace, name: secretName };
  const targets$ = items.all$.pipe(map((all) => targetsOf(all, service)));
  const { followSecret } = await import("../../servers/webhooks/certificate/from-secret.js");
  await followSecret({ host, service, secretName, targets$, serve, log }, signal);
}
