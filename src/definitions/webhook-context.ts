import type { Client } from "../kube/client/types.js";
import type { UntypedObject } from "../kube/objects.js";
import type { Logger } from "../telemetry/logger.js";

export interface WebhookContext {
  /** For the host cluster. It works in every replica, leader or not. */
  readonly client: Client;
  readonly log: Logger;
  /** Fires when the API server stops waiting for the answer. */
  readonly signal: AbortSignal;
}

/** The `request` of an AdmissionReview. */
export interface AdmissionRequest<T = UntypedObject> {
  readonly uid: string;
  readonly operation: "CREATE" | "UPDATE" | "DELETE" | "CONNECT";
  readonly kind: { readonly group: string; readonly version: string; readonly kind: string };
  readonly resource: { readonly group: string; readonly version: string; readonly resource: string };
  readonly subResource?: string;
  readonly name?: string;
  readonly namespace?: string;
  readonly userInfo: {
    readonly username?: string;
    readonly uid?: string;
    readonly groups?: readonly string[];
  };
  /** `null` on a DELETE. */
  readonly object: T | null;
  /** `null` on a CREATE. */
  readonly oldObject: T | null;
  readonly dryRun?: boolean;
}
