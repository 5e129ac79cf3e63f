import type { DeepReadonly, KubeObject } from "oncrd";
import { ID, type Identity, PART_OF } from "../applyset.js";
import type { Folder } from "../files/folder.js";
import { Mentions } from "../mentions.js";
import type { Stack } from "../stack.js";
import { listParents } from "./parent.js";

/** The other ApplySets, for one pass. An object is in one at most, and moves only once that has let it go. */
export class Rivals {
  readonly #stack: Stack;
  readonly #id: string;
  readonly #folders: ReadonlyMap<string, Folder>;
  readonly #mentions = new Map<string, Mentions>();
  /** This operator's stacks, by their IDs. */
  #siblings: Map<string, string> | undefined;

  constructor(stack: Stack, id: string, folders: ReadonlyMap<string, Folder>) {
    this.#stack = stack;
    this.#id = id;
    this.#folders = folders;
  }

  /** Why the stack must not apply the object. */
  async conflictOver(
    identity: Identity,
    live: DeepReadonly<KubeObject> | undefined,
  ): Promise<string | undefined> {
    const { [PART_OF]: partOf, [ID]: ownId } = live?.metadata.labels ?? {};
    if (ownId === this.#id) return "it is the stack's own record. Give it another name.";
    if (partOf === this.#id) return undefined;
    if (!partOf) return this.#twinOf(identity);
    this.#siblings ??= await this.#listSiblings();
    const sibling = this.#siblings.get(partOf);
    if (!sibling) return `it belongs to another ApplySet. To take it over, remove its label ${PART_OF}.`;
    const mention = this.#mentionsOf(sibling).of(identity);
    return mention && `it belongs to the stack ${sibling}, and ${mention}. Keep it in one stack.`;
  }

  /** Two stacks would both find it free, so it goes to the first by name. */
  #twinOf(identity: Identity): string | undefined {
    for (const [name, { declarations, errors }] of this.#folders) {
      if (name >= this.#stack.name || errors.length > 0) continue;
      const twin = declarations.of(identity, this.#stack.namespace);
      if (twin) return `${twin.location} declares it too. Keep it in one stack.`;
    }
    return undefined;
  }

  async #listSiblings(): Promise<Map<string, string>> {
    const { client, namespace, owner, signal } = this.#stack;
    signal.throwIfAborted();
    const parents = await listParents(client, namespace);
    return new Map(parents.filter((each) => each.owner === owner).map(({ id, stack }) => [id, stack]));
  }

  #mentionsOf(sibling: string): Mentions {
    let mentions = this.#mentions.get(sibling);
    if (!mentions) {
      const names = this.#folders.get(this.#stack.name)?.manifests.map(({ name }) => name) ?? [];
      mentions = new Mentions(this.#folders.get(sibling)?.files ?? [], names, this.#stack.namespace);
      this.#mentions.set(sibling, mentions);
    }
    return mentions;
  }
}
