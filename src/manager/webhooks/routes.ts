import { conversionPath } from "../../definitions/crd/definition.js";
import { hooksOf, pathOfHook } from "../../definitions/resource-webhook.js";
import { convertBy } from "../../servers/webhooks/conversion.js";
import { admitBy } from "../../servers/webhooks/hooks.js";
import type { Route } from "../../servers/webhooks/reviews.js";
import type { Item } from "../items.js";
import { convertedCrds } from "./needed.js";

/** What answers at each path of the webhook server. */
export function routesOf(items: readonly Item[], disabled: ReadonlySet<string>): Map<string, Route> {
  const routes = items.flatMap((item): Route[] => {
    if (item.kind === "webhook") return [{ webhook: item }];
    if (item.kind !== "admission") return [];
    return hooksOf(item).map((hook) => {
      // It may still be registered, and a 404 would then refuse every write.
      const admit = disabled.has(item.name) ? () => ({ allowed: true }) : admitBy(hook, item);
      return { webhook: { kind: "webhook", path: pathOfHook(hook, item), admit }, name: item.name, hook };
    });
  });
  const conversions = convertedCrds(items).map(
    (crd): Route => ({ webhook: { kind: "webhook", path: conversionPath(crd), convert: convertBy(crd) } }),
  );
  // A `convert` at a CRD's own path takes the place of its `up` and `down`.
  return new Map([...conversions, ...routes].map((route) => [route.webhook.path, route]));
}
