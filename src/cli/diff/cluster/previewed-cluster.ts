import { Cluster } from "../../../cluster/cluster.js";
import type { ClientOptions } from "../../../kube/client/options.js";
import type { Access } from "../../../kube/credentials/access.js";
import type { Preview } from "../preview.js";
import { HarmlessTransport } from "./harmless-transport.js";
import { Shadow } from "./shadow.js";

/** A cluster that nothing can write to. Its caches hold what is stored, and its clients see the planned changes. */
export class PreviewedCluster extends Cluster {
  readonly shadow: Shadow;

  constructor(name: string | undefined, access: Access, preview: Preview) {
    const { settings, log, guard, calls, secrets } = preview;
    const transport = new HarmlessTransport(access, guard, calls);
    super({ name, transport, namespaces: settings.namespaces, log, onInformersChanged() {} });
    this.shadow = new Shadow(transport, calls, secrets);
  }

  override clientOptions(options: Parameters<Cluster["clientOptions"]>[0]): ClientOptions {
    return { ...super.clientOptions(options), transport: this.shadow };
  }
}
