import type { DeepReadonly, KubeObject } from "oncrd";
import { ID, type Identity, PART_OF } from "../applyset.js";
import type { Folder } from "../files/folder.js";
import { Mentions } from "../mentions.js";
import type { Stack } from "../stack.js";
import { listParents } from "./parent.js";

/** Says why the stack must not apply an object. */
export type ConflictOver = (
  identity: Identity,
  live?: DeepReadonly<KubeObject>,
) => Promise<string | undefined>;

/** With the other ApplySets, for one pass. An object is in one at most, and moves only once that has let it go. */
export function conflictsOf(stack: Stack, id: string, folders: ReadonlyMap<string, Folder>): ConflictOver {
  const mentionsIn = new Map<string, Mentions>();
  let siblings: Map<string, string> | undefined;

  /** Two stacks would both find it free, so it goes to the first by name. */
  function twinOf(identity: Identity): string | undefined {
    for (const [name, { manifestOf, errors }] of folders) {
      if (name >= stack.name || errors.length > 0) continue;
      const twin = manifestOf(identity, stack.namespace);
      if (twin) return `${twin.location} declares it too. Keep it in one stack.`;
    }
    return undefined;
  }

  function mentionsOf(sibling: string): Mentions {
    let mentions = mentionsIn.get(sibling);
    if (!mentions) {
      const names = folders.get(stack.name)?.manifests.map(({ name }) => name) ?? [];
      mentions = new Mentions(folders.get(sibling)?.files ?? [], names, stack.namespace);
      mentionsIn.set(sibling, mentions);
    }
    return mentions;
  }

  return async (identity, live) => {
    const { [PART_OF]: partOf, [ID]: ownId } = live?.metadata.labels ?? {};
    if (ownId === id) return "it is the stack's own record. Give it another name.";
    if (partOf === id) return undefined;
    if (!partOf) return twinOf(identity);
    siblings ??= await listSiblings(stack);
    const sibling = siblings.get(partOf);
    if (!sibling) return `it belongs to another ApplySet. To take it over, remove its label ${PART_OF}.`;
    const mention = mentionsOf(sibling).of(identity);
    return mention && `it belongs to the stack ${sibling}, and ${mention}. Keep it in one stack.`;
  };
}

/** This operator's stacks, by their IDs. */
async function listSiblings({ client, namespace, owner, signal }: Stack): Promise<Map<string, string>> {
  signal.throwIfAborted();
  const parents = await listParents(client, namespace);
  return new Map(parents.filter((each) => each.owner === owner).map(({ id, stack }) => [id, stack]));
}
