import { randomBytes } from "node:crypto";
import { childOf } from "../../async/signals.js";
import { type CrdDefinition, converts } from "../../definitions/crd/definition.js";
import { crdManifest } from "../../definitions/crd/manifest.js";
import { InputError } from "../../input/validation.js";
import type { Item } from "../../manager/items.js";
import type { ManagerOptions } from "../../manager/options.js";
import { webhookConfigurations } from "../../manager/webhooks/entries.js";
import { convertedCrds } from "../../manager/webhooks/needed.js";
import type { Connection } from "../connection.js";
import type { Manifest } from "../manifests.js";
import { reservePorts } from "../ports.js";
import { Admission } from "./admission.js";
import { addressOf, type LocalCertificate, writeCertificate } from "./certificate.js";
import { redirectConversion } from "./conversion.js";
import { type Relay, startRelay, whenListening } from "./relay.js";

/** One Manager's webhooks in a cluster. */
export interface Registration {
  readonly options: Pick<ManagerOptions, "webhookBindAddress" | "webhookCertDir">;
  /** Resolves once the webhooks of these items are in force, and no others. Calls take turns. */
  set(items: readonly Item[]): Promise<void>;
  /** Once the Manager has stopped. */
  close(): Promise<void>;
}

interface Server {
  readonly listening: Promise<number | undefined>;
  crds: readonly CrdDefinition[];
}

/** Lets a cluster's API server call the Managers of this process. */
export class WebhookRegistry {
  readonly #connection: Connection;
  /** Unset for an existing cluster. */
  readonly #folder: string | undefined;
  readonly #servers = new Set<Server>();
  /** One for each CRD, which therefore need not change as Managers come and go. */
  readonly #relays = new Map<string, Promise<Relay>>();
  #lastTurn = Promise.resolve();
  #certificate: Promise<LocalCertificate> | undefined;

  constructor(connection: Connection, folder: string | undefined) {
    this.#connection = connection;
    this.#folder = folder;
  }

  async manifestOf(crd: CrdDefinition): Promise<Manifest> {
    return crdManifest(crd, converts(crd) ? await this.#addressFor(crd) : undefined);
  }

  /** Sees to it that each installed CRD that a Manager converts leads there. */
  redirectConversions(): Promise<void> {
    return this.#inTurn(() => this.#redirect());
  }

  async open(disable: readonly string[]): Promise<Registration> {
    const { certDir, ca } = await this.#certify();
    const ports = await reservePorts();
    const [port] = ports.numbers;
    const over = childOf();
    const listening = whenListening(port, over.signal);
    const relay = await startRelay(() => listening);
    const place = { name: `oncrd-test-${randomBytes(5).toString("hex")}`, url: relay.url, ca, disable };
    const admission = new Admission(this.#connection.request);
    const server: Server = { listening, crds: [] };
    this.#servers.add(server);
    const set = (items: readonly Item[]): Promise<void> => {
      server.crds = convertedCrds(items);
      return this.#inTurn(async () => {
        await this.#redirect();
        await admission.set(webhookConfigurations(items, place));
      });
    };
    const close = (): Promise<void> => {
      this.#servers.delete(server);
      over.abort();
      relay.close();
      return ports.release();
    };
    return { options: { webhookCertDir: certDir, webhookBindAddress: `127.0.0.1:${port}` }, set, close };
  }

  async close(): Promise<void> {
    for (const relay of this.#relays.values()) (await relay).close();
  }

  /** Each step waits for a sign of its own change, which another's would hide. */
  #inTurn(step: () => Promise<void>): Promise<void> {
    const turn = this.#lastTurn.then(step);
    this.#lastTurn = turn.catch(() => {});
    return turn;
  }

  async #redirect(): Promise<void> {
    const crds = new Map([...this.#servers].flatMap(({ crds }) => crds).map((crd) => [crd.name, crd]));
    await Promise.all(
      [...crds.values()].map(async (crd) =>
        redirectConversion(this.#connection, crd, await this.#addressFor(crd)),
      ),
    );
  }

  async #addressFor({ name }: CrdDefinition): Promise<ReturnType<typeof addressOf>> {
    const { ca } = await this.#certify();
    const converter = (): Server | undefined =>
      [...this.#servers].findLast(({ crds }) => crds.some((crd) => crd.name === name));
    const relay = this.#relays.get(name) ?? startRelay(() => converter()?.listening);
    this.#relays.set(name, relay);
    return addressOf((await relay).url, ca);
  }

  #certify(): Promise<LocalCertificate> {
    if (!this.#folder) {
      throw new InputError(
        "An existing cluster cannot call webhooks on this machine's loopback. Register them yourself, give runManager a webhookCertDir, and install CRDs with a conversion from YAML.",
      );
    }
    this.#certificate ??= writeCertificate(this.#folder);
    return this.#certificate;
  }
}
