import type { ObjectMeta } from "../../kube/objects.js";
import type { Resource } from "../../kube/resource.js";
import type { StatusCondition } from "../conditions.js";
import { checkedDefinition } from "./checks.js";
import { DEFINITION, type VersionOptions } from "./definition.js";
import type { Flat, Schema, Stored, Written } from "./schema.js";

/** No value has this type. Without it, a literal that `up` returns is widened before the schemas are inferred. */
type KeepLiterals = { readonly spec: Literal; readonly status: Literal; readonly impossible: never };
type Literal = "" | 0 | true | Literal[] | { [field: string]: Literal };

type Returned<T> = T | KeepLiterals | PromiseLike<T | KeepLiterals>;

/** A kind's conditions may have fields of their own. */
type ConditionOf<Own> = Own extends { conditions?: readonly (infer C)[] | undefined }
  ? unknown extends C
    ? StatusCondition
    : Flat<StatusCondition & C>
  : StatusCondition;

type WithConditions<Own> = Flat<
  (Own extends object
    ? { [K in keyof Own as Exclude<K, "conditions" | "observedGeneration">]: Own[K] }
    : unknown) & {
    conditions?: ConditionOf<Own>[];
    observedGeneration?: number;
  }
>;

/** An object of a kind from `defineCRD`. */
export interface CustomObject<Spec, Status> {
  apiVersion?: string;
  kind?: string;
  metadata: ObjectMeta;
  spec: Spec;
  status?: Status;
}

type At<Schemas, Version> = Version extends keyof Schemas ? Schemas[Version] : unknown;

type ObjectIn<Specs, Statuses, Version> = CustomObject<
  Stored<At<Specs, Version>>,
  WithConditions<Stored<At<Statuses, Version>>>
>;

/** What a conversion leaves out is carried over. */
interface Converted<Specs, Statuses, Version> {
  metadata?: Partial<ObjectMeta>;
  spec: Written<At<Specs, Version>>;
  status?: WithConditions<Written<At<Statuses, Version>>> | undefined;
}

type Versions<Specs, Statuses, Hub> = {
  readonly [V in keyof Specs]: VersionOptions & {
    readonly spec: Specs[V];
    readonly status?: Schema;
    /** Converts an object of this version to the hub. */
    up?(object: NoInfer<ObjectIn<Specs, Statuses, V>>): Returned<NoInfer<Converted<Specs, Statuses, Hub>>>;
    /** Converts an object of the hub to this version. */
    down?(object: NoInfer<ObjectIn<Specs, Statuses, Hub>>): Returned<NoInfer<Converted<Specs, Statuses, V>>>;
  };
} & { readonly [V in keyof Statuses]: { readonly status?: Statuses[V] } };

/**
 * Defines a kind and its schema once. The result is a typed resource, and `oncrd crds` prints its CRD.
 *
 * @example defineCRD({ group: "example.com", kind: "WebApp", versions: { v1: { spec: z.object({ image: z.string() }) } } })
 */
export function defineCRD<
  const Specs extends Record<string, Schema>,
  const Statuses,
  const Storage extends keyof Specs = keyof Specs,
  const Hub extends keyof Specs = Storage,
>(definition: {
  readonly group: string;
  readonly kind: string;
  /** Default: the kind in lower case, with a regular English ending. */
  readonly plural?: string;
  /** Default: `Namespaced`. */
  readonly scope?: "Namespaced" | "Cluster";
  readonly shortNames?: readonly string[];
  readonly categories?: readonly string[];
  readonly versions: Versions<Specs, Statuses, Hub>;
  /** The version that is stored. Required if there are several. */
  readonly storage?: Storage;
  /** The version that controllers and webhooks see, and that `up` and `down` convert to and from. Default: `storage`. */
  readonly hub?: Hub;
}): Resource<ObjectIn<Specs, Statuses, NoInfer<Hub>>> {
  const crd = checkedDefinition(definition);
  const { name, scope, hub } = crd;
  return Object.freeze({ name, scope, versions: Object.freeze([hub]), [DEFINITION]: crd });
}
