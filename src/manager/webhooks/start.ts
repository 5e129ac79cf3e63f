import { subscribe } from "../../async/signals.js";
import type { Cluster } from "../../cluster/cluster.js";
import type { Serving } from "../../servers/http-server.js";
import type { Route } from "../../servers/webhooks/reviews.js";
import { serveWebhooks } from "../../servers/webhooks/server.js";
import type { Items } from "../items.js";
import type { Settings } from "../options.js";
import { routesOf } from "./routes.js";

export interface WebhookParts {
  readonly settings: Settings;
  readonly items: Items;
  readonly host: Cluster;
}

export function startWebhooks(
  { settings, items, host }: WebhookParts,
  serving: Serving,
): Promise<{ closed: Promise<void> }> {
  let routes: ReadonlyMap<string, Route>;
  subscribe(items.all$, serving.signal, (all) => {
    routes = routesOf(all, settings.disabled);
  });
  return serveWebhooks(
    {
      address: settings.webhookBindAddress,
      certDir: settings.webhookCertDir,
      find: (path) => routes.get(path),
      client: (fieldManager, signal) => host.client({ fieldManager, signal }),
      log: serving.log,
    },
    serving,
  );
}
