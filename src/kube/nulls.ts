// The API server writes `null` for a field that is empty, if its Go type cannot be left out of JSON: a time that is
// no pointer, or a list or a pointer without `omitempty`. Neither its OpenAPI nor client-node's models say so.

type Time =
  | "eventTime"
  | "finishedAt"
  | "firstTimestamp"
  | "lastHeartbeatTime"
  | "lastObservedTime"
  | "lastProbeTime"
  | "lastTimestamp"
  | "lastTransitionTime"
  | "lastUpdateTime"
  | "startedAt";

/** Each is named with the field that holds it. Fields that validation never lets be empty are not here. */
type Nested =
  | "azureFile.secretNamespace"
  | `${"dataSource" | "dataSourceRef" | "resource"}.apiGroup`
  | "images.names"
  | "metadata.creationTimestamp"
  | "podFailurePolicy.rules"
  | "projected.sources"
  | "spec.limits"
  | "status.currentMetrics";

/** Of the kinds' statuses, only that of a CRD has such a list of conditions. */
type OfCrdStatus<T> = "storedVersions" extends keyof T ? "conditions" : never;

/** A model of client-node with the nulls that the API server sends. `Own` are such fields of `T` itself. */
export type WithNulls<T, Own = never, Holder extends string = ""> = T extends Date
  ? T
  : T extends readonly (infer Item)[]
    ? WithNulls<Item, never, Holder>[]
    : T extends object
      ? {
          [K in keyof T]:
            | WithNulls<T[K], never, K & string>
            | (K extends Time | Own | OfCrdStatus<T>
                ? null
                : `${Holder}.${K & string}` extends Nested
                  ? null
                  : never);
        }
      : T;
