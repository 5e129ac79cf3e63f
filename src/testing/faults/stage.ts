import type { ResourceWebhook } from "../../definitions/resource-webhook.js";
import type { Item } from "../../manager/items.js";
import { servesWebhooks } from "../../manager/webhooks/needed.js";
import type { Connection } from "../connection.js";
import { type Rigging, type RunManagerOptions, type RunningManager, runManager } from "../run-manager.js";
import { waitFor } from "../wait-for.js";
import type { WebhookRegistry } from "../webhooks/registry.js";
import { Inventory } from "./inventory.js";
import type { Turnover } from "./journal.js";
import type { Started } from "./operator.js";
import { checkOptions, type Outside, type TryFaultsOptions } from "./options.js";
import { ignoring, type Outcome, outcomeOf } from "./outcome.js";

/** What `tryFaults` needs of its cluster. */
export interface Host {
  readonly connection: Connection;
  readonly webhooks: WebhookRegistry;
  readonly collectsGarbage: boolean;
  /** While it is set, it is told of each change through the cluster's methods, which wait for it. */
  onChange: ((what: string) => Promise<void>) | undefined;
}

/** The state at one point of a play, in the form for each comparison. */
export interface Outcomes {
  readonly acrossPlays: Outcome;
  readonly acrossRestart: Outcome;
}

/** A crashed Manager would keep its Lease, and two Managers cannot share a port. */
const ALONE = {
  leaderElect: false,
  ignoreLeader: true,
  healthProbeBindAddress: "0",
  metricsBindAddress: "0",
};

/** What all plays of one scenario share: the cluster, the state outside it, and the webhooks. */
export class Stage {
  readonly inventory: Inventory;
  readonly #host: Host;
  readonly #options: RunManagerOptions;
  readonly #outside: Outside | undefined;
  readonly #isIgnored: (path: string) => boolean;
  #webhookServer: RunningManager | undefined;
  #isClearing = false;

  constructor(host: Host, options: TryFaultsOptions) {
    this.#options = { ...checkOptions(options), ...ALONE };
    this.#host = host;
    this.#outside = options.outside;
    this.#isIgnored = ignoring(options.ignore ?? []);
    this.inventory = new Inventory(host.connection);
  }

  /** A Manager of its own serves the webhooks through all crashes, as a second replica would. */
  async setUp(): Promise<void> {
    const { connection, webhooks } = this.#host;
    const { controllers: items = [], disable = [] } = this.#options;
    if (servesWebhooks(items)) {
      const working = items.flatMap((item) =>
        item.kind === "webhook" || item.kind === "admission" ? [] : item.name,
      );
      const controllers = items.map(
        (item): Item => (item.kind === "admission" ? this.#unlessClearing(item) : item),
      );
      const options = { ...this.#options, controllers, disable: [disable, working].flat() };
      this.#webhookServer = (await runManager(connection, webhooks, options)).running;
      await this.#webhookServer.settled();
    }
    await this.inventory.open();
  }

  async tearDown(): Promise<void> {
    await this.#webhookServer?.stop();
  }

  /** Begins a play. */
  async open(namespace: string, onChange: Host["onChange"]): Promise<void> {
    await this.#outside?.reset();
    await this.#host.connection.request("POST", "/api/v1/namespaces", { metadata: { name: namespace } });
    this.inventory.noteWritten("namespaces");
    this.#host.onChange = onChange;
  }

  /** Ends a play. */
  async clear(hasFailed: boolean): Promise<void> {
    this.#host.onChange = undefined;
    // It may have failed before the search that tells what the scenario writes.
    if (hasFailed) await this.inventory.search();
    this.#isClearing = true;
    await this.inventory.clear();
    this.#isClearing = false;
  }

  startManager(namespace: string, rigging: Rigging): Promise<Started> {
    const given = [this.#options.namespace ?? []].flat();
    const options = {
      ...this.#options,
      namespace: given.length > 0 ? [...given, namespace] : undefined,
      webhookBindAddress: "0",
    };
    return runManager(this.#host.connection, this.#host.webhooks, options, rigging);
  }

  /** The outcome once the operator and the garbage collector have both finished. `searches` is for a clean play. */
  async outcome(namespace: string, settle: () => Promise<void>, searches: boolean): Promise<Outcomes> {
    const { inventory } = this;
    await settle();
    if (searches) await inventory.search();
    let objects = await inventory.read();
    if (this.#host.collectsGarbage && inventory.awaitCollection(objects)) {
      const isCollected = async (): Promise<boolean> => !inventory.awaitCollection(await inventory.read());
      await waitFor(isCollected, { description: "the garbage collector" });
      await settle();
      objects = await inventory.read();
    }
    const state = { objects, outside: await this.#outside?.read() };
    return {
      acrossPlays: outcomeOf(state, namespace, this.#isIgnored),
      acrossRestart: outcomeOf(state, namespace, this.#isIgnored, { keepsTimesInSpec: true }),
    };
  }

  /** What was created or deleted more often than in any of the `allowed`, in sentences. */
  excessOf(actual: Turnover, allowed: readonly Turnover[]): string[] {
    return [...actual].flatMap(([key, count]) => {
      const [change, resource = ""] = key.split(" ");
      const most = Math.max(...allowed.map((each) => each.get(key) ?? 0));
      if (count <= most || this.#isIgnored(this.inventory.kindOf(resource) ?? "")) return [];
      return `the operator ${change} ${count} ${resource}, and should have ${change} ${most}`;
    });
  }

  /** A webhook that protects objects from deletion must not keep them from being removed between plays. */
  #unlessClearing(webhook: ResourceWebhook): ResourceWebhook {
    const { validate } = webhook;
    return validate
      ? { ...webhook, validate: (...call) => (this.#isClearing ? undefined : validate.apply(webhook, call)) }
      : webhook;
  }
}
