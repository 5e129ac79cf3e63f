import { skip } from "rxjs";
import { childOf, subscribe } from "../../async/signals.js";
import type { Manager } from "../../manager/manager.js";
import type { ManagerOptions } from "../../manager/options.js";
import { convertedCrds } from "../../manager/webhooks/needed.js";
import type { WebhookRegistry } from "./registry.js";

/** Whoever gives one of these registers the webhooks too. */
const OWN_SERVER = /^webhook(BindAddress|Cert)/;

export interface Served {
  readonly manager: Manager;
  readonly areRegistered: boolean;
  /** Resolves once the last `add` or `remove` is in force. */
  registered(): Promise<void>;
  unregister(): Promise<void>;
  /** Once the Manager has stopped. */
  close(): Promise<void>;
}

/** Makes a Manager whose webhooks are in force before it runs, so that not even its own first write escapes them. */
export async function withWebhooks(
  options: ManagerOptions,
  make: (options: ManagerOptions) => Manager,
  registry: WebhookRegistry,
): Promise<Served> {
  const plain = make(options);
  const items = plain.internals.items.all;
  const hasOwnServer = Object.entries(options).some(([name, value]) => value && OWN_SERVER.test(name));
  const hasAny = items.some(({ kind }) => kind === "admission") || convertedCrds(items).length > 0;
  const nothing = async (): Promise<void> => {};
  if (hasOwnServer || !hasAny)
    return { manager: plain, areRegistered: false, registered: nothing, unregister: nothing, close: nothing };

  const registration = await registry.open([options.disable ?? []].flat());
  const manager = make({ ...options, ...registration.options });
  const over = childOf();
  let latest = registration.set(items);
  let removed: Promise<void> | undefined;
  const unregister = (): Promise<void> => {
    over.abort();
    removed ??= registration.set([]);
    return removed;
  };
  try {
    await latest;
  } catch (error) {
    await unregister().finally(registration.close);
    throw error;
  }
  subscribe(manager.internals.items.all$.pipe(skip(1)), over.signal, (all) => {
    latest = registration.set(all);
  });
  return { manager, areRegistered: true, registered: () => latest, unregister, close: registration.close };
}
