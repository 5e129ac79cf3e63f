import type { ManagerOptions } from "../../manager/options.js";
import type { Configuration } from "../../manager/webhooks/entries.js";
import type { Manifest } from "../../testing/manifests.js";

/** What `oncrd dev` tells the process that runs the modules: first `load`, and then, if all is well, `start`. */
export type Order = Load | { readonly type: "start" };

export interface Load {
  readonly type: "load";
  readonly paths: readonly string[];
  readonly options: ManagerOptions;
  /** Where a debugger can attach, on loopback. */
  readonly inspectPort: number | undefined;
  /** Where the API server finds the webhook server, and its CA in PEM. */
  readonly webhooks: { readonly url: string; readonly ca: string };
}

/** What that process answers to each. */
export type Answer = Loaded | { readonly type: "running" } | Failed;

/** What the modules need in the cluster. */
export interface Loaded {
  readonly type: "loaded";
  readonly crds: readonly Manifest[];
  readonly configurations: readonly Configuration[];
}

export interface Failed {
  readonly type: "failed";
  readonly message: string;
  readonly stack?: string | undefined;
  /** A module could not listen on a port, which its previous version may be holding. */
  readonly portTaken?: boolean;
}
