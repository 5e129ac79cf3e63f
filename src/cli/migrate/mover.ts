// The writes to single objects. None of them changes a value, and they avoid raising `generation` where that is safe.
import { isDeepStrictEqual } from "node:util";
import type { CrdVersion } from "../../definitions/crd/manifest.js";
import type { Node } from "../../definitions/crd/structural/node.js";
import { withDefaults } from "../../definitions/crd/structural/storing.js";
import { toJson } from "../../input/json.js";
import { InputError } from "../../input/validation.js";
import { type Preconditions, writeConditionally } from "../../kube/client/conditional.js";
import { APPLY_PATCH, JSON_PATCH, MERGE_PATCH, unlessNotFound } from "../../kube/client/endpoint.js";
import { hasCode } from "../../kube/errors.js";
import type { KubeObject, ManagedFieldsEntry, ObjectMeta } from "../../kube/objects.js";
import { type Api, objectPath, patch, send } from "./api.js";
import { heirOf, type LostClaim, movedClaims, versionOf } from "./claims.js";
import { type Spec, servedBy, storageOf, versionIn, versionsInUse } from "./spec.js";

export class Mover {
  readonly #api: Api;
  readonly #spec: Spec;
  readonly #home: string;
  readonly #hasStatus: boolean;
  readonly #schema: Node;
  /** The version to write in if the stored one would add a default. */
  readonly #older: string | undefined;

  /** `spec` is in force, and objects may still be stored in the versions `older`. */
  constructor(api: Api, spec: Spec, older: readonly string[]) {
    this.#api = api;
    this.#spec = spec;
    this.#home = heirOf(spec);
    const { subresources, schema } = versionIn(spec, this.#home) as CrdVersion;
    this.#hasStatus = Boolean(Object(subresources).status);
    this.#schema = schema.openAPIV3Schema as Node;
    const hasDefaults = toJson(schema).includes('"default":');
    // Among several, nothing tells which one an object is stored in, and a write in another could lose a field.
    const isKnown = older.length === 1 && this.#home === storageOf(spec);
    this.#older = hasDefaults && isKnown ? older.find((name) => servedBy(spec).includes(name)) : undefined;
  }

  /** Has the server store the object again. It must have been listed since the stored version changed. */
  async rewrite(listed: KubeObject): Promise<void> {
    const isGone = (version: string): boolean => !versionIn(this.#spec, version);
    // Such an entry would fail the apply. The patch that moves it stores the object too.
    if (listed.metadata.managedFields?.map(versionOf).some(isGone)) return this.#moveClaims(listed, isGone);
    await this.#unlessGone(listed, async (seen, preconditions) => {
      // Whoever has written it since has stored it in the new version.
      if (seen === listed) await this.#touch(listed.metadata, preconditions);
    });
  }

  /** Moves its claims out of the retired versions. `check` may throw, to leave the object as it is. */
  clear(listed: KubeObject, check: (lost: readonly LostClaim[]) => void): Promise<void> {
    return this.#moveClaims(listed, (version) => !versionsInUse(this.#spec).includes(version), check);
  }

  async #touch(metadata: ObjectMeta, preconditions: Preconditions): Promise<void> {
    const version = this.#hasStatus ? this.#home : await this.#versionWithNoNewDefault(metadata);
    const path = objectPath(this.#spec, version, metadata) + (this.#hasStatus ? "/status" : "");
    const { group, names } = this.#spec;
    const body = {
      apiVersion: `${group}/${version}`,
      kind: names.kind,
      metadata: { name: metadata.name, ...preconditions },
    };
    // If a conversion fails, an apply fails too, whereas a merge patch goes on and erases `managedFields`.
    // But where there are none, an apply gives all fields to a manager that the next one would conflict with.
    await patch(this.#api, path, metadata.managedFields?.length ? APPLY_PATCH : MERGE_PATCH, body);
  }

  /** An object that lacks a default of the stored version is not stored in that yet, so the older one loses nothing. */
  async #versionWithNoNewDefault(metadata: ObjectMeta): Promise<string> {
    if (!this.#older) return this.#home;
    const object = await this.#read(metadata);
    return isDeepStrictEqual(withDefaults(object, this.#schema), object) ? this.#home : this.#older;
  }

  #moveClaims(
    listed: KubeObject,
    isMoved: (version: string) => boolean,
    check?: (lost: readonly LostClaim[]) => void,
  ): Promise<void> {
    return this.#unlessGone(listed, async ({ metadata }) => {
      const before = metadata.managedFields ?? [];
      if (!before.map(versionOf).some(isMoved)) return;
      const { entries, lost } = movedClaims(before, this.#spec, this.#home, isMoved);
      check?.(lost);
      await this.#writeClaims(metadata, entries);
    });
  }

  /** Only a read tells that an object has gone. A write also gets a 404 if its namespace has, or from a webhook. */
  #unlessGone(
    listed: KubeObject,
    write: (seen: KubeObject, preconditions: Preconditions) => Promise<void>,
  ): Promise<void> {
    return writeConditionally<KubeObject | undefined, void>({
      seen: listed,
      read: () => this.#read(listed.metadata),
      write: async (seen, preconditions) => seen && write(seen, preconditions),
      // A `test` that fails is a 422.
      isConflict: (error) => hasCode(error, 404, 409, 422),
      signal: this.#api.signal,
    });
  }

  async #writeClaims(metadata: ObjectMeta, entries: readonly ManagedFieldsEntry[]): Promise<void> {
    const version = await this.#versionWithNoNewDefault(metadata);
    const path = objectPath(this.#spec, version, metadata);
    // An edit may have added a field that the older version lacks.
    const isUnedited = { op: "test", path: "/metadata/resourceVersion", value: metadata.resourceVersion };
    const isSame = { op: "test", path: "/metadata/uid", value: metadata.uid };
    // In the home version it depends on no value of the object, so one that is written all the time gets its turn too.
    const written = await patch<KubeObject>(this.#api, path, JSON_PATCH, [
      isSame,
      ...(version === this.#home ? [] : [isUnedited]),
      { op: "test", path: "/metadata/managedFields", value: metadata.managedFields },
      { op: "replace", path: "/metadata/managedFields", value: entries },
    ]);
    if (written.metadata.managedFields?.length) return;

    // The server has erased them, because a conversion failed. In the version of the request they need none.
    const rescued = movedClaims(entries, this.#spec, this.#home, (each) => each !== this.#home).entries;
    await patch(this.#api, objectPath(this.#spec, this.#home, metadata), JSON_PATCH, [
      isSame,
      { op: "test", path: "/metadata/managedFields", value: null },
      { op: "add", path: "/metadata/managedFields", value: rescued },
    ]);
    throw new InputError(
      `the conversion webhook failed during the write, so all their managedFields are now in ${this.#home}`,
    );
  }

  #read(metadata: ObjectMeta): Promise<KubeObject | undefined> {
    return send<KubeObject>(this.#api, { path: objectPath(this.#spec, this.#home, metadata) }).catch(
      unlessNotFound,
    );
  }
}
