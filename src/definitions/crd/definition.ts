import type { UntypedObject } from "../../kube/objects.js";
import type { ResourceRef } from "../../kube/resource.js";
import type { Schema } from "./schema.js";

/** A column of `kubectl get`. */
export interface Column {
  readonly name: string;
  /** Such as `.spec.replicas`. */
  readonly jsonPath: string;
  /** Default: that of the field, where the path leads to one. */
  readonly type?: "string" | "integer" | "number" | "boolean" | "date";
  readonly description?: string;
  readonly format?: string;
  /** Above 0, it is shown only with `-o wide`. */
  readonly priority?: number;
}

/** A CEL validation. `self` is the whole object. */
export interface Rule {
  readonly rule: string;
  readonly message?: string;
  readonly messageExpression?: string;
  readonly reason?:
    | "FieldValueInvalid"
    | "FieldValueForbidden"
    | "FieldValueRequired"
    | "FieldValueDuplicate";
  readonly fieldPath?: string;
  readonly optionalOldSelf?: boolean;
}

/** The fields behind the `scale` subresource. */
export interface Scale {
  readonly specReplicasPath: string;
  readonly statusReplicasPath: string;
  readonly labelSelectorPath?: string;
}

export interface VersionOptions {
  readonly columns?: readonly Column[];
  readonly scale?: Scale;
  readonly rules?: readonly Rule[];
  /** Default: true. */
  readonly served?: boolean;
  /** Clients are warned, with this text if it is one. */
  readonly deprecated?: boolean | string;
}

type Conversion = (object: UntypedObject) => object | PromiseLike<object>;

export interface VersionDefinition extends VersionOptions {
  readonly spec: Schema;
  readonly status?: Schema;
  readonly up?: Conversion;
  readonly down?: Conversion;
}

/** What `defineCRD` was given, with its defaults filled in. */
export interface CrdDefinition {
  /** `plural.group`. */
  readonly name: string;
  readonly group: string;
  readonly kind: string;
  readonly plural: string;
  readonly scope: "Namespaced" | "Cluster";
  readonly shortNames?: readonly string[];
  readonly categories?: readonly string[];
  readonly versions: Readonly<Record<string, VersionDefinition>>;
  readonly storage: string;
  readonly hub: string;
}

/** A symbol survives a spread and is no field to the checks. A registered one is the same in every copy of oncrd. */
export const DEFINITION = Symbol.for("oncrd.crd");

/** Set if the resource comes from `defineCRD`. */
export function definitionOf(resource: ResourceRef): CrdDefinition | undefined {
  return (resource as { [DEFINITION]?: CrdDefinition })[DEFINITION];
}

/** Whether it needs the conversion webhook. Then every version but the hub has `up` and `down`. */
export function converts({ versions }: CrdDefinition): boolean {
  return Object.values(versions).some(({ up }) => up);
}

export function conversionPath({ name }: CrdDefinition): string {
  return `/convert/${name}`;
}
