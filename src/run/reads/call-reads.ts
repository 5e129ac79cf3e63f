import { isBulky, type Source } from "../../cluster/source.js";
import { MESSAGE_BYTES } from "../../definitions/conditions.js";
import type { ExplainedRead, ExplainedWait } from "../../definitions/explanation.js";
import { clip } from "../../input/text.js";
import {
  callable,
  fields,
  InputError,
  isRecord,
  matching,
  notNegative,
  text,
} from "../../input/validation.js";
import { freeze, type KeyLike, type KubeObject, keyOf, parseId } from "../../kube/objects.js";
import { type ResourceRef, toResource } from "../../kube/resource.js";
import { allOf } from "../../kube/selectors.js";
import { isObjectName } from "../../kube/served.js";
import { abortError } from "../../kube/transport.js";
import type { Turn } from "../explain/turn.js";
import { whyNotReady } from "../readiness/readiness.js";
import { checkNamespace, idIn } from "./cache-reader.js";
import type { CachedKinds } from "./cached-kinds.js";
import { queryOf } from "./query.js";
import type { Reader } from "./reader.js";
import type { ReadSet, Subscriptions } from "./subscriptions.js";
import type { Topic } from "./topics.js";

const checkReason = matching('one word in CamelCase, such as "InUse"', /^[A-Za-z]([\w,:]{0,1000}\w)?$/);
const checkWaitOptions = fields({ requeueAfterMs: notNegative });
const checkNeedOptions = fields({ ready: callable });

/** What the reads of all calls in one run share. */
export interface ReadParts {
  readonly kinds: CachedKinds;
  readonly subscriptions: Subscriptions;
  readonly reader: Reader;
}

/** Thrown where a call ends before its hook does, as at a `need` that is not met, and by each write after that. */
export class CallEnded extends Error {
  override readonly name = "CallEnded";
}

export type Hook = "reconcile" | "finalize" | "other";
type Read = { -readonly [K in keyof ExplainedRead]: ExplainedRead[K] };

/** `ctx.get`, `list`, `need` and `wait` for one call of a hook. Only a `reconcile` or a `finalize` subscribes. */
export class CallReads {
  /** Set once the call is to end as waiting. */
  wait: ExplainedWait | undefined = undefined;
  requeueAfterMs: number | undefined = undefined;
  /** Set once the call has ended, whatever its hook goes on to do. */
  ended: CallEnded | undefined = undefined;
  readonly #parts: ReadParts;
  readonly #turn: Turn | undefined;
  readonly #signal: AbortSignal;
  #hook: Hook;
  #read: (ReadSet & { readonly before: readonly Topic[] }) | undefined = undefined;

  constructor(parts: ReadParts, hook: Hook, turn: Turn | undefined, signal: AbortSignal) {
    this.#parts = parts;
    this.#hook = hook;
    this.#turn = turn;
    this.#signal = signal;
  }

  /** Whether its hook has yet to return or throw. */
  get isOpen(): boolean {
    return this.#hook !== "other";
  }

  async get(ref: ResourceRef, key: string | KeyLike): Promise<KubeObject | undefined> {
    return (await this.#get("get", ref, key)).object;
  }

  async list(ref: ResourceRef, options: unknown = {}): Promise<KubeObject[]> {
    const source = this.#sourceOf(ref);
    const query = queryOf(options, source.served?.namespaced ?? true);
    const { namespace, labels } = query;
    // Their contents are not cached, so each list by a field would fetch them all.
    if (query.fields.length > 0 && isBulky({ name: source.resource.name }))
      throw new InputError(`ctx.list: ${source.resource.name} cannot be listed by "fields". Use "labels".`);
    const by = [...labels.map(({ key }) => key), ...query.fields.map(({ path }) => path.join("."))];
    const read = this.#note({
      verb: "list",
      resource: source.resource.name,
      namespace,
      by: by.length > 0 ? by : undefined,
    });
    let objects: KubeObject[] = [];
    if (this.#isPresent(source, namespace)) {
      const topics = this.#parts.subscriptions.topicsOf(source);
      objects = await this.#parts.reader.list(
        topics,
        query,
        this.#subscribe(() => topics.ofList(query)),
      );
    }
    read.found = objects.length;
    return objects.map(freeze);
  }

  need(ref: ResourceRef, key: string | KeyLike, options: unknown = {}): Promise<KubeObject> {
    const needed = this.#need(ref, key, options);
    // The hook may have started several, and then awaits only the first that is unmet.
    needed.catch(() => {});
    return needed;
  }

  waitFor(reason: string, message = "", options: { requeueAfterMs?: number } = {}): undefined {
    if (this.#hook === "other")
      throw new InputError("ctx.wait can be called only during reconcile or finalize");
    checkReason(reason, "ctx.wait: the reason");
    text(message, "ctx.wait: the message");
    checkWaitOptions(options, "ctx.wait:");
    if (this.ended) return;
    this.wait = { reason, message: clip(message, MESSAGE_BYTES) };
    this.requeueAfterMs = options.requeueAfterMs;
  }

  /** Ends the call, unless it has ended already. */
  endWith(error: CallEnded, wait?: ExplainedWait): void {
    if (this.ended) return;
    this.ended = error;
    this.wait = wait;
    // Prevents: a waiting object that spins.
    this.requeueAfterMs = undefined;
  }

  /** The hook has returned or thrown. What it reads from now on subscribes to nothing. */
  end(hasThrown: boolean): void {
    if (this.#hook === "other" || !this.#turn) return;
    this.#hook = "other";
    const { subscriptions } = this.#parts;
    const { id } = this.#turn;
    if (!hasThrown) subscriptions.replace(id, this.#read);
    else subscriptions.keepBoth(id, this.#read, this.#read?.before ?? subscriptions.of(id));
  }

  async #need(ref: ResourceRef, key: string | KeyLike, options: unknown): Promise<KubeObject> {
    if (this.#hook !== "reconcile")
      throw new InputError(
        "ctx.need can be called only during reconcile, as the object may be gone for good elsewhere. Use ctx.get.",
      );
    checkNeedOptions(options, "ctx.need:");
    const { ready } = options as { ready?: (object: KubeObject) => unknown };
    const { source, id, topic, object } = await this.#get("need", ref, key);
    const { served, resource } = source;
    if (!served) return this.#endAt("ReferenceNotFound", `${resource.name} is not installed`);
    const subject = `the ${served.kind} ${JSON.stringify(id)}`;
    const selector = allOf(resource.labelSelector, resource.fieldSelector);
    if (!object)
      return this.#endAt(
        "ReferenceNotFound",
        `${subject} does not exist${selector && `, or lacks ${selector}`}`,
      );
    if (!ready && topic && this.#closesCycle(topic))
      return this.#endAt("ReferenceNotReady", `${subject} needs this object in turn`);
    if (object.metadata.deletionTimestamp)
      return this.#endAt("ReferenceNotReady", `${subject} is being deleted`);
    // Why it is not ready stays out: that may be for other eyes, and in a chain each message would quote the next.
    return whyNotReady(source, object, ready)
      ? this.#endAt("ReferenceNotReady", `${subject} is not ready`)
      : object;
  }

  #closesCycle(topic: Topic): boolean {
    if (this.#hook !== "reconcile" || !this.#turn || this.#signal.aborted) return false;
    this.#read?.needs.add(topic);
    return this.#parts.subscriptions.addNeed(this.#turn.id, topic);
  }

  #endAt(reason: string, message: string): never {
    this.endWith(new CallEnded(`the call has ended, because ${message}`), {
      reason,
      message: clip(message, MESSAGE_BYTES),
    });
    throw this.ended;
  }

  async #get(
    verb: "get" | "need",
    ref: ResourceRef,
    like: string | KeyLike,
  ): Promise<{ source: Source; id: string; topic?: Topic | undefined; object?: KubeObject | undefined }> {
    const source = this.#sourceOf(ref);
    if (typeof like !== "string" && !isRecord(like))
      throw new InputError(
        `ctx.${verb}: the key of ${source.resource.name} must be a name or { namespace?, name }, not ${like}`,
      );
    const own = this.#turn && parseId(this.#turn.id).namespace;
    const id = idIn(source, typeof like === "string" ? { namespace: own, name: like } : like);
    const key = parseId(id);
    const read = this.#note({ verb, resource: source.resource.name, ...key });
    read.found = 0;
    // A name from a spec may hold a slash, and must not reach into another namespace.
    const name = typeof like === "string" ? like : keyOf(like).name;
    if (!this.#isPresent(source, key.namespace) || !isObjectName(name)) return { source, id };
    read.found = undefined;
    // First, so that a change during a fetch is heard.
    // Prevents: a change between a read and its subscription.
    const topic = this.#subscribe(() => this.#parts.subscriptions.topicsOf(source).ofObject(id));
    // The subscription stands, whatever this finds.
    // Prevents: a read of an absent object that is forgotten.
    const object = freeze(await this.#parts.reader.get(source, id, topic));
    read.found = object ? 1 : 0;
    return { source, id, topic, object };
  }

  #sourceOf(ref: ResourceRef): Source {
    if (this.#signal.aborted) throw abortError(this.#signal);
    const source = this.#parts.kinds.find(ref);
    if (source) return source;
    const { name } = toResource(ref);
    const how = this.#parts.kinds.caches(name) ? " with these options" : "";
    throw new InputError(`${name} is not declared${how}. Add it to "reads".`);
  }

  /** Throws unless the answer is certain. Every object is reconciled when an absent kind arrives. */
  #isPresent(source: Source, namespace: string | undefined): boolean {
    if (!source.available && !this.#parts.kinds.has(source.resource)) return false;
    checkNamespace(source, namespace);
    return true;
  }

  #subscribe(topicOf: () => Topic): Topic | undefined {
    if (this.#hook === "other" || !this.#turn) return undefined;
    const { subscriptions } = this.#parts;
    const { id } = this.#turn;
    const topic = topicOf();
    this.#read ??= { topics: new Set(), needs: new Set(), before: subscriptions.of(id) };
    this.#read.topics.add(topic);
    subscriptions.add(id, topic);
    return topic;
  }

  #note(read: Read): Read {
    this.#turn?.read(read);
    return read;
  }
}
