import type { Client, Logger } from "oncrd";
import type { Manifest } from "./manifests.js";
import type { Settings } from "./options.js";

/** What one stack's loop works with. */
export interface Stack {
  readonly name: string;
  /** The value of the owner annotation on this operator's parents. */
  readonly owner: string;
  /** The operator's: where the parent is, and the default for manifests. */
  readonly namespace: string;
  readonly settings: Settings;
  /** The manifests whose objects are in the cluster. All stacks share it. */
  readonly applied: WeakSet<Manifest>;
  readonly client: Client;
  readonly log: Logger;
  /** Fires when the loop is to stop. No write starts after it. */
  readonly signal: AbortSignal;
}
