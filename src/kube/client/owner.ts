import { InputError } from "../../input/validation.js";
import { hasCode } from "../errors.js";
import { groupOfApiVersion, idOf, isNewer, type OwnerReference } from "../objects.js";
import type { Served } from "../served.js";
import { endpointOf, unlessNotFound } from "./endpoint.js";
import type { CachedKind, ClientOptions } from "./options.js";
import { type OwnerState, stateOf } from "./ownership.js";
import type { ApplyOptions } from "./types.js";

type OwnerObject = NonNullable<ApplyOptions["owner"]>;
type OwnerMetadata = OwnerObject["metadata"];

/** The `owner` of an apply. The caller's copy of it may be out of date. */
export class Owner {
  readonly reference: OwnerReference;
  readonly #metadata: OwnerMetadata;
  readonly #options: ClientOptions;
  readonly #sources: readonly CachedKind[];

  constructor({ apiVersion, kind, metadata }: OwnerObject, options: ClientOptions) {
    const { name, uid } = metadata;
    if (!apiVersion || !kind || !uid)
      throw new InputError("an owner must be an object that was read from the cluster");
    this.reference = { apiVersion, kind, name, uid, controller: true };
    this.#metadata = metadata;
    this.#options = options;
    const group = groupOfApiVersion(apiVersion);
    this.#sources =
      options.sources?.filter(({ served }) => served?.kind === kind && served.group === group) ?? [];
  }

  get creationTimestamp(): string | undefined {
    return this.#metadata.creationTimestamp;
  }

  /** The namespace of a child that asks for this one, or for none. */
  namespaceFor(child: Served, wanted: string | undefined): string | undefined {
    const { name, namespace: own } = this.#metadata;
    const namespace = child.namespaced ? (wanted ?? own) : undefined;
    // The garbage collector would find no such owner, and delete the object.
    if (!own || namespace === own) return namespace;
    throw new InputError(
      `the ${this.reference.kind} "${name}" can own only objects in its own namespace, "${own}"`,
    );
  }

  /** By the newest copy at hand. */
  get knownState(): OwnerState {
    return stateOf(this.#newest);
  }

  async liveState(): Promise<OwnerState> {
    const live = await this.live();
    return live ? stateOf(live) : "gone";
  }

  /** Nothing if it has gone. Asks the server, if the owner's kind is known and the client may get it. */
  async live(): Promise<OwnerMetadata | undefined> {
    const { apiVersion, kind } = this.reference;
    const name = this.#options.nameOfKind(groupOfApiVersion(apiVersion), kind);
    if (!name) return this.#newest;
    const at = await endpointOf(this.#options, { name, metadataOnly: true });
    try {
      const live = (await at.read(this.#metadata).catch(unlessNotFound))?.metadata;
      return live?.uid === this.reference.uid ? live : undefined;
    } catch (error) {
      if (!hasCode(error, 403)) throw error;
      return this.#newest;
    }
  }

  get #newest(): OwnerMetadata {
    let newest = this.#metadata;
    for (const source of this.#sources) {
      const cached = source.get(idOf(newest))?.metadata;
      if (cached?.uid === this.reference.uid && !isNewer(newest, cached)) newest = cached;
    }
    return newest;
  }
}
