import type { Informer } from "../cache/informer.js";
import { SharedCache } from "../cache/shared-cache.js";
import { Catalog } from "../catalog/catalog.js";
import { createClient } from "../kube/client/client.js";
import { ConditionTracker } from "../kube/client/condition-tracker.js";
import type { ClientOptions } from "../kube/client/options.js";
import type { Client } from "../kube/client/types.js";
import type { Transport } from "../kube/transport.js";
import { WarningLog } from "../kube/warnings.js";
import type { Logger } from "../telemetry/logger.js";

type OwnOptions = Pick<ClientOptions, "fieldManager" | "signal"> & Partial<ClientOptions>;

/** One cluster, as the controllers that run in it share it. */
export class Cluster {
  /** A member's name. The host has none. */
  readonly name: string | undefined;
  readonly transport: Transport;
  readonly warnings: WarningLog;
  readonly catalog: Catalog;
  readonly cache: SharedCache;
  /** What `--namespace` confines it to. Empty: the whole cluster. */
  readonly namespaces: readonly string[];

  constructor(options: {
    name?: string;
    transport: Transport;
    namespaces: readonly string[];
    log: Logger;
    /** This informer has gained or lost a user. */
    onInformersChanged(informer: Informer): void;
    /** A watch has ended with an error, and nothing will start it again. Default: the error is logged. */
    onFatal?: (error: unknown) => void;
  }) {
    const {
      transport,
      log,
      onFatal = (error) => log.error("a watch has ended for good", { error }),
    } = options;
    this.name = options.name;
    this.transport = transport;
    this.namespaces = options.namespaces;
    this.warnings = new WarningLog(log);
    this.catalog = new Catalog(transport, log, onFatal);
    this.cache = new SharedCache(transport, options.onInformersChanged, onFatal, {
      log,
      warnings: this.warnings,
    });
  }

  client(options: OwnOptions): Client {
    return createClient(this.clientOptions(options));
  }

  clientOptions(options: OwnOptions): ClientOptions {
    const { transport, warnings, namespaces, catalog } = this;
    return {
      transport,
      warnings,
      namespaces,
      resolve: (...call) => catalog.resolve(...call),
      nameOfKind: (group, kind) => catalog.nameOfKind(group, kind),
      conditionTracker: new ConditionTracker(),
      ...options,
    };
  }
}
