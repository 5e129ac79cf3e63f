import { type Client, type KubeObject, resource } from "oncrd";
import {
  applySetId,
  formatGroupKind,
  GROUP_KINDS,
  type GroupKind,
  ID,
  type Identity,
  NAMESPACES,
  OWNER,
  PARENT_PREFIX,
  parseGroupKind,
  TOOL,
  TOOL_VERSION,
  TOOLING,
} from "../applyset.js";
import type { Stack } from "../stack.js";

const ConfigMaps = resource<KubeObject>("configmaps");

/** The stacks that have a parent in a namespace, whoever owns them. */
export async function listParents(
  client: Client,
  namespace: string,
): Promise<{ stack: string; id: string; owner: string | undefined }[]> {
  const found = await client.list(resource("configmaps", { labelSelector: ID, metadataOnly: true }), {
    namespace,
  });
  return found.flatMap((object) => {
    const stack = object.metadata.name.slice(PARENT_PREFIX.length);
    const id = applySetId(stack, namespace);
    return isParent(object, id) ? [{ stack, id, owner: object.metadata.annotations?.[OWNER] }] : [];
  });
}

function isParent({ metadata: { name, labels, annotations } }: KubeObject, id: string): boolean {
  const isOurTool = annotations?.[TOOLING]?.startsWith(`${TOOL}/`) ?? false;
  return name.startsWith(PARENT_PREFIX) && labels?.[ID] === id && isOurTool;
}

/** A stack's ApplySet parent, which records where to look for its members. Read anew for each pass. */
export class Parent {
  readonly id: string;
  readonly key: { readonly namespace: string; readonly name: string };
  readonly #stack: Stack;
  #object: KubeObject | undefined;
  #recorded: Record<"kinds" | "namespaces", Set<string>> | undefined;

  private constructor(stack: Stack) {
    this.#stack = stack;
    this.id = applySetId(stack.name, stack.namespace);
    this.key = { namespace: stack.namespace, name: PARENT_PREFIX + stack.name };
  }

  static async read(stack: Stack): Promise<Parent> {
    const parent = new Parent(stack);
    parent.#object = await stack.client.get(ConfigMaps, parent.key);
    return parent;
  }

  /** Whether a ConfigMap that is no stack's parent has taken the name. */
  get isForeign(): boolean {
    return this.#object !== undefined && !isParent(this.#object, this.id);
  }

  get owner(): string | undefined {
    return this.#object?.metadata.annotations?.[OWNER];
  }

  get kinds(): GroupKind[] {
    return this.#list(GROUP_KINDS).map(parseGroupKind);
  }

  get namespaces(): string[] {
    return [...new Set([this.key.namespace, ...this.#list(NAMESPACES)])];
  }

  hasKind(kind: GroupKind): boolean {
    return this.#sets.kinds.has(formatGroupKind(kind));
  }

  hasNamespace(namespace: string | undefined): boolean {
    return namespace === undefined || this.#sets.namespaces.has(namespace);
  }

  /** Widens the record. Done before an object is applied, so that a crash leaves no member unrecorded. */
  async include(member: Identity): Promise<void> {
    if (this.hasKind(member) && this.hasNamespace(member.namespace)) return;
    await this.#write([...this.kinds, member], [...this.namespaces, member.namespace]);
  }

  /** Narrows the record to what these members need. */
  async narrowTo(members: readonly Identity[]): Promise<void> {
    await this.#write(
      members,
      members.map(({ namespace }) => namespace),
    );
  }

  /** Creates the parent, or makes this operator its owner. */
  async own(): Promise<void> {
    await this.#write(this.kinds, this.namespaces);
  }

  async delete(): Promise<void> {
    this.#stack.signal.throwIfAborted();
    if (this.#object) await this.#stack.client.delete(ConfigMaps, this.#object, { ifUnchanged: true });
  }

  get #sets(): Record<"kinds" | "namespaces", Set<string>> {
    this.#recorded ??= { kinds: new Set(this.#list(GROUP_KINDS)), namespaces: new Set(this.namespaces) };
    return this.#recorded;
  }

  #list(annotation: string): string[] {
    return this.#object?.metadata.annotations?.[annotation]?.split(",").filter(Boolean) ?? [];
  }

  async #write(kinds: readonly GroupKind[], namespaces: readonly (string | undefined)[]): Promise<void> {
    const { client, owner, signal } = this.#stack;
    const additional = namespaces.flatMap((each) => (each && each !== this.key.namespace ? [each] : []));
    const annotations = {
      [TOOLING]: `${TOOL}/${TOOL_VERSION}`,
      [GROUP_KINDS]: sortedList(kinds.map(formatGroupKind)),
      [NAMESPACES]: sortedList(additional),
      [OWNER]: owner,
    };
    const current = this.#object?.metadata;
    if (Object.entries(annotations).every(([key, value]) => current?.annotations?.[key] === value)) return;
    signal.throwIfAborted();
    // Neither call overwrites what another operator has written since the read.
    this.#object = current
      ? await client.patch(ConfigMaps, this.key, {
          metadata: { annotations, resourceVersion: current.resourceVersion },
        })
      : await client.create(ConfigMaps, {
          metadata: { ...this.key, annotations, labels: { [ID]: this.id } },
        });
    this.#recorded = undefined;
  }
}

const sortedList = (items: readonly string[]): string => [...new Set(items)].sort().join(",");
