import type { ClientRequest, IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import { type RequestOptions, request } from "node:https";
import type { Fault } from "./faults.js";
import type { Link } from "./relay.js";

const NEWLINE = 0x0a;
const JSON_TYPE = { "content-type": "application/json" };

export interface RecordedRequest {
  readonly method: string;
  /** The path with its query. */
  readonly url: string;
  readonly path: string;
  readonly query: URLSearchParams;
  readonly watch: boolean;
  readonly headers: IncomingHttpHeaders;
  /** `Date.now()` on arrival. */
  readonly time: number;
  /** Which connection carried it, counted from 1. */
  readonly connection: number;
  /** False once it has been answered in full, or the client has given it up. */
  open: boolean;
  /** The status sent to the client, once there is one. */
  status?: number;
  /** The size of the body sent to the client so far. */
  bytes: number;
  fault?: Fault["type"];
}

/** One request on its way through the proxy. */
export class Exchange {
  readonly record: RecordedRequest;
  readonly #incoming: IncomingMessage;
  readonly #response: ServerResponse;
  readonly #link: Link;
  readonly #target: RequestOptions;
  #upstream: ClientRequest | undefined;
  #held: Promise<void> | undefined;
  #cutting = false;
  #rewritten: IncomingHttpHeaders = {};

  constructor(incoming: IncomingMessage, response: ServerResponse, link: Link, target: RequestOptions) {
    this.#incoming = incoming;
    this.#response = response;
    this.#link = link;
    this.#target = target;
    const { method = "GET", url = "/", headers } = incoming;
    const [path = "", ...rest] = url.split("?");
    const query = new URLSearchParams(rest.join("?"));
    const watch = ["true", "1"].includes(query.get("watch") ?? "");
    const time = Date.now();
    this.record = {
      method,
      url,
      path,
      query,
      watch,
      headers,
      time,
      connection: link.id,
      open: true,
      bytes: 0,
    };
    response.on("error", () => {});
    response.on("close", () => this.#close());
  }

  async start(fault: Fault | undefined, released: Promise<void> | undefined): Promise<void> {
    if (fault) this.suffer(fault, released);
    if (fault?.type === "hold") await released;
    const passesOn = !fault || ["hold", "holdResponse", "cut", "rewrite"].includes(fault.type);
    if (passesOn && this.record.open) await this.#forward().catch(() => this.#fail());
  }

  suffer(fault: Fault, released: Promise<void> | undefined): void {
    this.record.fault = fault.type;
    if (fault.type === "answer") this.#finish(fault.code, fault.headers, fault.body);
    else if (fault.type === "errorEvent") {
      this.#finish(200, JSON_TYPE, `${JSON.stringify({ type: "ERROR", object: fault.status })}\n`);
    } else if (fault.type === "end") this.#finish(200, JSON_TYPE, "");
    else if (fault.type === "reset") this.#link.reset();
    else if (fault.type === "silence") this.#link.silence();
    else if (fault.type === "cut") this.#cutting = true;
    else if (fault.type === "rewrite") this.#rewritten = fault.headers;
    else this.#held = released;
  }

  async #forward(): Promise<void> {
    const { method, url: path, headers, watch } = this.record;
    const answer = await new Promise<IncomingMessage>((resolve, reject) => {
      this.#upstream = request(
        { ...this.#target, method, path, headers: { ...endToEnd(headers), ...this.#rewritten } },
        resolve,
      );
      this.#incoming.pipe(this.#upstream.on("error", reject));
    });
    await this.#held;
    const code = answer.statusCode ?? 502;
    const answerHeaders = endToEnd(answer.headers);
    if (this.#cutting) delete answerHeaders["content-length"];
    this.#head(code, answerHeaders);
    for await (const piece of watch && code === 200 ? wholeLines(answer) : answer) {
      await this.#held;
      if (!this.record.open) return;
      if (this.#cutting) return this.#finish(code, {}, piece.subarray(0, piece.length >> 1));
      this.record.bytes += piece.length;
      await new Promise((resolve) => this.#response.write(piece, resolve));
    }
    await this.#held;
    this.#upstream = undefined;
    this.#finish(code, {}, "");
  }

  #head(code: number, headers: IncomingHttpHeaders): void {
    if (this.record.status !== undefined || !this.record.open) return;
    this.record.status = code;
    this.#response.writeHead(code, headers);
    // HTTP/2 has sent them already.
    if (this.record.watch && this.#incoming.httpVersionMajor === 1) this.#response.flushHeaders();
  }

  #finish(code: number, headers: IncomingHttpHeaders, body: string | Buffer): void {
    if (!this.record.open) return;
    this.#head(code, headers);
    this.record.bytes += Buffer.byteLength(body);
    this.#incoming.resume();
    this.#response.end(body);
    this.#close();
  }

  /** The API server went away, which a client of its own would see as a broken connection. */
  #fail(): void {
    if (this.record.open && this.record.fault !== "silence") this.#link.reset();
  }

  #close(): void {
    this.record.open = false;
    this.#upstream?.destroy();
  }
}

function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  const ofOneHop = /^(:|(host|connection|keep-alive|transfer-encoding)$)/;
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !ofOneHop.test(name)));
}

/** One watch event at a time, so that an injected one never lands inside another. */
async function* wholeLines(stream: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  let rest = Buffer.alloc(0);
  for await (const chunk of stream) {
    rest = Buffer.concat([rest, chunk]);
    for (let end = rest.indexOf(NEWLINE); end >= 0; end = rest.indexOf(NEWLINE)) {
      yield rest.subarray(0, end + 1);
      rest = rest.subarray(end + 1);
    }
  }
  if (rest.length > 0) yield rest;
}
