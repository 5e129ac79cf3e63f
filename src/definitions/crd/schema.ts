import type { DeepReadonly } from "../../kube/objects.js";

/** The part of Standard JSON Schema (standardschema.dev) that we use. Zod, ArkType and Valibot implement it. */
export interface StandardJsonSchema {
  readonly "~standard": {
    readonly vendor: string;
    readonly types?: { readonly input: unknown; readonly output: unknown } | undefined;
    readonly jsonSchema: {
      input(options: { target: string; libraryOptions?: Record<string, unknown> }): Record<string, unknown>;
    };
  };
}

/** A schema of a library, or plain JSON Schema. */
export type Schema = StandardJsonSchema | (Plain & { readonly "~standard"?: never });

/** The second is for a value whose type is an interface, such as `JSONSchema7`. */
type Plain = { readonly [keyword: string]: unknown } | { readonly type?: unknown };

type Typed<In, Out> = {
  readonly "~standard": { readonly types?: { readonly input: In; readonly output: Out } | undefined };
};

/** What the API server returns: it fills in defaults, but runs no transform. */
export type Stored<S> =
  S extends Typed<infer In, infer Out> ? ([Out] extends [DeepReadonly<In>] ? Out : In) : Described<S, true>;

/** What the API server takes: a field with a default may be left out. */
export type Written<S> = S extends Typed<infer In, unknown> ? In : Described<S, false>;

export type Flat<T> = { [K in keyof T]: T[K] } & {};

/**
 * The type of the values of a plain JSON Schema that is written as a literal. TypeScript 5 would hold the
 * literal's other keywords against it as excess ones, but not those of a copy.
 */
type Described<S, Defaulted> = ByKeyword<Flat<S>, Defaulted>;

type ByKeyword<S, Defaulted> =
  | (S extends { nullable: true } ? null : never)
  | (S extends { const: infer Value }
      ? Value
      : S extends { enum: readonly (infer Value)[] }
        ? Value
        : S extends { "x-kubernetes-int-or-string": true }
          ? number | string
          : S extends { type: infer Name }
            ? OfType<Name extends readonly (infer Each)[] ? Each : Name, S, Defaulted>
            : S extends { anyOf: readonly (infer Choice)[] } | { oneOf: readonly (infer Choice)[] }
              ? Described<Choice, Defaulted>
              : unknown);

interface Scalars {
  string: string;
  number: number;
  integer: number;
  boolean: boolean;
  null: null;
}

type OfType<Name, S, Defaulted> = Name extends keyof Scalars
  ? Scalars[Name]
  : Name extends "array"
    ? (S extends { items: infer Item } ? Described<Item, Defaulted> : unknown)[]
    : Name extends "object"
      ? S extends { properties: infer Fields }
        ? WithFields<Fields, Present<S, Fields, Defaulted>, Defaulted>
        : Record<string, S extends { additionalProperties: infer V } ? Described<V, Defaulted> : unknown>
      : unknown;

type Present<S, Fields, Defaulted> =
  | (S extends { required: readonly (infer Name)[] } ? (string extends Name ? never : Name) : never)
  | (Defaulted extends true
      ? { [K in keyof Fields]: "default" extends keyof Fields[K] ? K : never }[keyof Fields]
      : never);

type WithFields<Fields, Always, Defaulted> = Flat<
  { -readonly [K in keyof Fields as Extract<K, Always>]: Described<Fields[K], Defaulted> } & {
    -readonly [K in keyof Fields as Exclude<K, Always>]?: Described<Fields[K], Defaulted>;
  }
>;
