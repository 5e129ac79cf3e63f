import type { Context } from "../../src/definitions/context.js";
import { InputError } from "../../src/input/validation.js";
import { hasCode, isObjectNotFound, ResourceUnavailableError } from "../../src/kube/errors.js";
import { CallEnded } from "../../src/run/reads/call-reads.js";
import { revisionIn } from "../support/revisions.js";
import type { Role } from "./cast.js";
import { describe, type OwnWrites } from "./own-writes.js";
import { LISTS, type Plan, type Read, resourceOf, type Write } from "./plans.js";
import { pass } from "./script.js";
import { contentsOf, ownedBy, type Stored, WIDGETS } from "./state.js";
import type { World } from "./world.js";

const PAUSE_MS = 20;
/** A documented limit: a watch with a selector that is later than this can bring an object that has been deleted. */
const SELECTED_DELETE_MS = 20_000;
const WRITES = ["create", "patch", "patchMetadata", "delete"];

/** One reconcile that follows its key's plan, with what it came to see. */
export class PlannedCall {
  readonly object: Stored;
  readonly beganAt = performance.now();
  /** The reads that subscribe, apart from a `need` that was not met. */
  readonly reads: { readonly read: Read; readonly found: readonly Stored[] }[] = [];
  unmet: { readonly read: Read; readonly error: CallEnded } | undefined;
  /** An object that it found absent, and then created. */
  ensured: Read | undefined;
  waits = false;
  hasReturned = false;
  readonly #world: World;
  readonly #role: Role;
  readonly #context: Context;
  readonly #written: ReturnType<OwnWrites["of"]>;
  readonly #writtenAtStart: number;

  constructor(world: World, role: Role, object: Stored, context: Context) {
    this.object = object;
    this.#world = world;
    this.#role = role;
    this.#context = context;
    this.#written = world.readers.writes.of(role);
    this.#writtenAtStart = this.#written.length;
    world.readers.writes.checkRead(role, ["get", WIDGETS, object.metadata.name], [object], this.#written);
  }

  /** `made` has the writes that the role need not make again. */
  async follow(plan: Plan, made: WeakSet<Write>): Promise<void> {
    for (const action of plan) {
      if (action[0] === "pause") await pass(PAUSE_MS, this.#context.signal);
      else if (!WRITES.includes(action[0])) await this.#read(action as Read);
      else if (!made.has(action as Write)) {
        await this.#write(action as Write);
        made.add(action as Write);
      }
      if (this.waits) break;
    }
    this.hasReturned = true;
  }

  async #read(read: Read): Promise<void> {
    const [verb, kind, name] = read;
    // `get`, `list` and `need` can ask the server, and so follow even the writes that end during the call.
    const before = this.#written.slice(0, verb.startsWith("cache") ? this.#writtenAtStart : undefined);
    const isAbsent = this.#isAbsent(kind);
    let found: Stored[];
    try {
      found = [(await this.#ask(read)) ?? []].flat() as Stored[];
    } catch (error) {
      // `ctx.cache` may refuse to answer, for a stranger or for a kind that is away.
      const isRefusal = error instanceof InputError || error instanceof ResourceUnavailableError;
      if (verb.startsWith("cache") && isRefusal) return;
      if (!(error instanceof CallEnded)) throw error;
      this.#note(read, "not met");
      this.unmet = { read, error };
      this.waits = true;
      return;
    }
    this.#note(read, `[${describe(found)}]`);
    // A documented limit: the news of a CRD's deletion can come after a write to the CRD that has replaced it.
    const isOldNews = isAbsent && this.#world.state.versionsOf(kind).length > 0;
    if (!isOldNews) this.#world.readers.writes.checkRead(this.#role, read, found, before);
    if (!verb.startsWith("cache")) this.reads.push({ read, found });
    if (found.length > 0) return;
    if (verb === "ensure" && (await this.#write(["create", kind, name, true]))) this.ensured = read;
    if (verb !== "await") return;
    this.#context.wait("Awaited");
    this.waits = true;
  }

  #ask([verb, kind, which]: Read): unknown {
    const { get, list, need, cache } = this.#context;
    const resource = resourceOf(this.#role, kind);
    if (verb === "list") return list(resource, LISTS[which]);
    if (verb === "cache.list") return cache.list(resource, LISTS[which]);
    if (verb === "cache.get") return cache.get(resource, { name: which });
    return verb === "need" ? need(resource, which) : get(resource, which);
  }

  /** Resolves with whether the server has stored it. */
  async #write(write: Write): Promise<boolean> {
    const [verb, kind, name] = write;
    if (this.#isAbsent(kind)) return false;
    const revision = await this.#send(write).catch((error) => {
      if (!hasCode(error, 409) && !isObjectNotFound(error)) throw error;
    });
    this.#note(write, revision ? `stored at ${revision}` : "refused");
    const isLimited = verb === "delete" && resourceOf(this.#role, kind).labelSelector;
    const promisedUntil = isLimited ? performance.now() + SELECTED_DELETE_MS : undefined;
    if (revision) this.#written.push({ kind, name, revision, promisedUntil });
    return Boolean(revision);
  }

  async #send([verb, kind, name, chosen = false]: Write): Promise<number | undefined> {
    const { client } = this.#context;
    const { writes } = this.#world.readers;
    const ticket = writes.nextTicket();
    if (verb === "delete") {
      await client.delete(kind, { name }, { gracePeriodSeconds: ticket });
      return writes.revisionOfDelete(ticket);
    }
    const contents = contentsOf(1000 + ticket, chosen);
    const metadata = { ...contents.metadata, name, ...ownedBy(this.object.metadata.name) };
    const answer = await (verb === "create"
      ? client.create(kind, { ...contents, metadata })
      : client.patch({ name: kind, metadataOnly: verb === "patchMetadata" }, { name }, contents));
    return revisionIn(answer.metadata.resourceVersion);
  }

  #isAbsent(kind: string): boolean {
    return this.#context.availability(resourceOf(this.#role, kind)) === "absent";
  }

  #note(action: Read | Write, result: string): void {
    if (this.#context.signal.aborted) return;
    this.#world.note(`  ${this.#role.name} ${this.object.metadata.name}: ${action.join(" ")}: ${result}`);
  }
}
