import type { ClientRequest } from "node:http";
import { isDeepStrictEqual } from "node:util";
import { childOf, release } from "../../../async/signals.js";
import { Slots } from "../../../async/slots.js";
import { throughJson } from "../../../input/json.js";
import type { Connections } from "../../../kube/connections.js";
import { hasCode } from "../../../kube/errors.js";
import { copy, type KubeObject } from "../../../kube/objects.js";
import type { Page } from "../../../kube/pages.js";
import { splitName } from "../../../kube/resource.js";
import type { ApiRequest, Transport } from "../../../kube/transport.js";
import type { Calls } from "../calls.js";
import type { Secrets } from "../report/secrets.js";
import type { Server } from "./creation.js";
import { withMetadata } from "./edits.js";
import type { HarmlessTransport } from "./harmless-transport.js";
import { notFound, planWrite, type Write } from "./plan-write.js";
import type { Planned } from "./planned.js";
import { inShapeFor, overlaidPage } from "./reads.js";
import { pathOf, type Target, targetOf } from "./target.js";

/** Above any revision of etcd, so that the ledger takes each planned version for newer than what the cache has. */
const FIRST_VERSION = 10n ** 19n;
/** A POST to a kind in one of these groups asks a question, and stores nothing. */
const QUESTIONS = ["authentication.k8s.io", "authorization.k8s.io"];
const EVENTS = ["events", "events.events.k8s.io"];
const MISSING_RIGHT = /User "[^"]*" cannot \w+ resource .*/;

/** A planned change, with the controllers that would make it. */
export type Authored = Planned & { readonly controllers: readonly string[] };

/** The cluster as the hooks' writes would have left it, which is what their clients see. */
export class Shadow implements Transport {
  readonly connections: Connections;
  /** Under each object's path. */
  readonly planned = new Map<string, Authored>();
  /** The writes that are under way. */
  readonly writing = new Set<Promise<unknown>>();
  readonly #transport: HarmlessTransport;
  readonly #calls: Calls;
  readonly #secrets: Secrets;
  readonly #oneAtATime = new Slots(1);
  #version = FIRST_VERSION;

  readonly #server: Server = {
    send: (request) => this.#send(request),
    wouldHave: (name) =>
      [...this.planned.values()].some(({ before, target }) => !before && target.name === name),
  };

  constructor(transport: HarmlessTransport, calls: Calls, secrets: Secrets) {
    this.connections = transport.connections;
    this.#transport = transport;
    this.#calls = calls;
    this.#secrets = secrets;
  }

  async request<T>(request: ApiRequest): Promise<T> {
    const target = targetOf(request.path);
    if ((request.method ?? "GET") === "GET") return (await this.#read(target, request)) as T;
    this.#calls.current?.ending.signal.throwIfAborted();
    const writing = this.#write(target, request);
    this.writing.add(writing);
    try {
      return (await writing) as T;
    } catch (error) {
      // One that is a dry run anyway is a question, to which no is an answer.
      if (!request.query?.dryRun) this.#noteRefusal(error);
      throw error;
    } finally {
      this.writing.delete(writing);
    }
  }

  watch(request: ApiRequest, onEvent: (event: unknown) => void): Promise<void> {
    return this.#transport.watch(request, onEvent);
  }

  admit(request: ClientRequest, send: () => void): void {
    this.#transport.admit(request, send);
  }

  async #read(target: Target, request: ApiRequest): Promise<unknown> {
    if (!target.name)
      return overlaidPage(await this.#send<Page>(request), target, request, this.planned.values());
    const planned = this.planned.get(pathOf(objectOf(target)));
    if (!planned) return this.#send(request);
    if (!planned.after) throw notFound(target);
    return inShapeFor(request, planned.after);
  }

  async #write(addressed: Target, request: ApiRequest): Promise<unknown> {
    const { resource, subresource } = addressed;
    const { method, body } = request;
    // An Event tells of a change and is none. Nearly every build would otherwise seem to change something.
    if (EVENTS.includes(resource) && method !== "DELETE") return { metadata: {}, ...(body as object) };
    if (QUESTIONS.includes(splitName(resource).group) || subresource === "token") return this.#send(request);
    this.#secrets.noteIn(resource, body);
    const name = addressed.name ?? (body as Partial<KubeObject>).metadata?.name;
    const target = objectOf({ ...addressed, name });
    const turn = childOf();
    await this.#oneAtATime.take(turn.signal, pathOf(target));
    try {
      request.guard?.();
      const { accept: _, ...headers } = request.headers ?? {};
      return inShapeFor(request, await this.#plan({ target, subresource, request: { ...request, headers } }));
    } finally {
      release(turn);
    }
  }

  async #plan(write: Write): Promise<object> {
    const earlier = this.planned.get(pathOf(write.target));
    const { planned, answer } = await planWrite(this.#server, write, earlier);
    const last = earlier?.after ?? planned.before;
    const { resourceVersion } = last?.metadata ?? {};
    const inVersion = (object: KubeObject, resourceVersion: string | undefined): KubeObject =>
      throughJson(withMetadata(object, { resourceVersion }));
    // A hook's own dry run stays one.
    if (write.request.query?.dryRun) return answer;
    let after = planned.after && inVersion(planned.after, resourceVersion);
    if (after && isDeepStrictEqual(after, last)) return after;
    // A Scale has the version of its Deployment, which is not planned to change with it.
    if (after && !write.target.subresource) after = inVersion(after, String(++this.#version));
    // With generateName, only the answer tells.
    const target = { ...write.target, name: write.target.name ?? after?.metadata.name };
    const author = this.#calls.current?.subject.controller ?? [];
    const controllers = [...new Set([earlier?.controllers ?? [], author].flat())];
    this.planned.set(pathOf(target), { ...planned, target, after, controllers });
    return answer === planned.after ? (after as KubeObject) : copy(answer);
  }

  async #send<T = KubeObject>(request: ApiRequest): Promise<T> {
    const answer = await this.#transport.request<T>(request);
    this.#secrets.noteIn(targetOf(request.path).resource, answer);
    return answer;
  }

  /** Also if the hook catches it, as the hook would have gone on otherwise. */
  #noteRefusal(error: unknown): void {
    const call = this.#calls.current;
    if (call && hasCode(error, 409) && error.reason === "Conflict") call.metConflict = true;
    const right = hasCode(error, 403) && MISSING_RIGHT.exec(error.message)?.[0];
    if (right) throw this.#calls.end("failed", `a dry run needs the right to write, and ${right}`);
  }
}

/** The status and an eviction concern the object itself. Any other subresource counts as an object of its own. */
function objectOf(target: Target): Target {
  const isOwn = target.subresource === "status" || target.subresource === "eviction";
  return isOwn ? { ...target, subresource: undefined } : target;
}
