import type { ClientRequest, IncomingMessage, OutgoingHttpHeaders } from "node:http";
import { onAbort, unlessAborted } from "../async/signals.js";
import { toJson } from "../input/json.js";
import { Connections, type Route } from "./connections.js";
import type { Access } from "./credentials/access.js";
import { hasCode } from "./errors.js";
import { type BodyReader, gzipReader, lineReader, parseJson, refusal, textReader } from "./responses.js";
import { parseWarnings } from "./warnings.js";

/** A watch is asked to end within 30 s and the server gives up on a write after 34, so this much silence is death. */
const SILENCE_MS = 35_000;
/** The server may work on a page of a list for 60 s before it sends a byte. */
const LIST_SILENCE_MS = 65_000;
/** The server's warnings alone can fill Node's own limit of 16 KiB. */
const HEADER_LIMIT_BYTES = 64 * 1024;

export type Query = Readonly<Record<string, string | number | boolean | undefined>>;

export interface ApiRequest {
  /** Default: `GET`. */
  readonly method?: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  readonly path: string;
  readonly query?: Query | undefined;
  readonly headers?: OutgoingHttpHeaders | undefined;
  readonly body?: unknown;
  /** A page of a list, which may be slow to come and large. */
  readonly isList?: boolean | undefined;
  /** A larger answer fails with a `TooLargeError`. Default: `RESPONSE_LIMIT_BYTES`. */
  readonly limitBytes?: number | undefined;
  /** Told the length of a successful answer's text. */
  readonly onBody?: (length: number) => void;
  /** The answer is text whatever its type, as an empty log has none. */
  readonly isText?: boolean | undefined;
  readonly signal: AbortSignal;
  /** Called at the last moment before anything is sent. A throw cancels the request. */
  readonly guard?: (() => void) | undefined;
  readonly onResponse?: (response: Pick<IncomingMessage, "headers" | "statusCode">) => void;
  /** Called with each warning that comes with the answer, be that a success or not. */
  readonly onWarning?: (text: string) => void;
}

/** A request with any method, and a body that is sent as it is. It has no limit of time or size. */
export interface RawRequest extends Omit<ApiRequest, "method" | "body"> {
  readonly method: string;
  readonly text: string | undefined;
  /** Makes the error for a status outside 2xx. */
  refusal(code: number, text: string): Error;
}

/** Requests to one API server. Any status outside 2xx is an `ApiError`. */
export interface Transport {
  /** For a library that makes requests of its own. A simulated server has none. */
  readonly connections?: Connections;
  /** If it is there, each request of such a library is sent through it. It throws to refuse one. */
  admit?(request: ClientRequest, send: () => void): void;
  /** Resolves with the parsed body, or with its text if it is plain text. */
  request<T>(request: ApiRequest): Promise<T>;
  /** Resolves when the server ends the stream. A throw from `onEvent` ends it too. */
  watch(request: ApiRequest, onEvent: (event: unknown) => void): Promise<void>;
}

/** The request's signal fired, for this reason. */
export function abortError(signal: AbortSignal): Error {
  return Object.assign(new Error(`the request was aborted: ${signal.reason}`), { name: "AbortError" });
}

export class HttpTransport implements Transport {
  readonly connections: Connections;
  /** How many requests were made, under `code method host`. */
  readonly counts = new Map<string, number>();

  constructor(access: () => Promise<Access>) {
    this.connections = new Connections(access);
  }

  request<T>(request: ApiRequest): Promise<T> {
    return this.#exchange(request, ({ headers }) =>
      textReader((text) => {
        request.onBody?.(text.length);
        if (request.isText || headers["content-type"]?.startsWith("text/plain")) return text as T;
        return parseJson(text) as T;
      }, request.limitBytes),
    );
  }

  watch(request: ApiRequest, onEvent: (event: unknown) => void): Promise<void> {
    return this.#exchange(request, () => lineReader((line) => onEvent(parseJson(line))));
  }

  /** Resolves with the answer's text, whatever its type. */
  raw(request: RawRequest): Promise<string> {
    return this.#exchange(request, () => textReader((text) => text, Number.POSITIVE_INFINITY));
  }

  /** Asks for the access now, and not when that is next due. A failure is left to the request that meets it. */
  renewAccess(): void {
    this.connections.renewAfresh().catch(() => {});
  }

  close(): void {
    this.connections.close();
  }

  async #exchange<T>(
    request: ApiRequest | RawRequest,
    read: (response: IncomingMessage) => BodyReader<T>,
  ): Promise<T> {
    let refused: Route | undefined;
    for (let attempt = 1; ; attempt++) {
      const route: Route | undefined =
        (!refused && this.connections.current) ||
        (await unlessAborted(this.connections.renew(refused), request.signal));
      if (!route || request.signal.aborted) throw abortError(request.signal);
      try {
        return await this.#send(route, request, read);
      } catch (error) {
        if (attempt > 1) throw error;
        if (hasCode(error, 401)) refused = route;
        else if (!(error instanceof StaleConnectionError)) throw error;
      }
    }
  }

  #send<T>(
    route: Route,
    request: ApiRequest | RawRequest,
    read: (response: IncomingMessage) => BodyReader<T>,
  ): Promise<T> {
    const { method = "GET", signal, guard } = request;
    const isRaw = "text" in request;
    const text = isRaw ? request.text : request.body === undefined ? undefined : serialize(request.body);
    // With a body that is a string, Node would encode the headers as UTF-8, and without one as Latin-1.
    const body = text && Buffer.from(text);
    const refuse = isRaw ? request.refusal : refusal;
    const silenceMs = request.isList ? LIST_SILENCE_MS : SILENCE_MS;
    const headers = {
      accept: "application/json",
      "user-agent": "oncrd",
      ...(body && { "content-type": "application/json", "content-length": body.length }),
      // A kubeconfig's `disable-compression` overrides it, by way of the credentials' headers.
      ...(request.isList && { "accept-encoding": "gzip" }),
      ...route.credentials.headers,
      ...request.headers,
    };
    const path = route.server.pathname.replace(/\/$/, "") + request.path + queryString(request.query);

    return new Promise<T>((resolve, reject) => {
      const outgoing = route.send({
        method,
        path,
        headers,
        maxHeaderSize: HEADER_LIMIT_BYTES,
        ...route.options,
      });
      let answered = false;
      let over = false;
      // Node's own `timeout` makes several timers and listeners for each request.
      let silence: NodeJS.Timeout | undefined;
      const close = (): void => {
        over = true;
        clearTimeout(silence);
        stopListening();
      };
      const fail = (error: unknown): void => {
        if (over) return;
        close();
        outgoing.destroy();
        reject(error);
      };
      const stopListening = onAbort(signal, () => fail(abortError(signal)));
      /** Each step is a sign of life. Whatever it throws ends the request, and none is taken once that is over. */
      const step =
        <A>(take: (argument: A) => void) =>
        (argument: A): void => {
          if (over) return;
          silence?.refresh();
          try {
            take(argument);
          } catch (error) {
            fail(error);
          }
        };

      outgoing.on("error", (error: NodeJS.ErrnoException) => {
        if (over) return;
        if (!answered) this.#count("<error>", method, route);
        const stale = !answered && outgoing.reusedSocket && error.code === "ECONNRESET";
        if (stale) this.connections.dropIdle();
        fail(stale && method === "GET" ? new StaleConnectionError(error.message) : error);
      });
      const onSilence = (): void => {
        this.connections.dropIdle();
        outgoing.destroy(new Error(`the server was silent for ${silenceMs / 1000} s`));
      };
      const onResponse = step((response: IncomingMessage) => {
        answered = true;
        const code = response.statusCode ?? 0;
        this.#count(code, method, route);
        response.on("error", fail);
        const { warning } = response.headers;
        if (warning) for (const text of parseWarnings(warning)) request.onWarning?.(text);
        const succeeded = code >= 200 && code < 300;
        if (succeeded) request.onResponse?.(response);
        const plain = succeeded
          ? read(response)
          : textReader((text) => raise(refuse(code, text, response.headers["retry-after"])));
        const reader =
          response.headers["content-encoding"] === "gzip" ? gzipReader(plain, request.limitBytes) : plain;
        response.on("data", step(reader.write));
        const finish = step(() => {
          resolve(reader.end());
          close();
        });
        response.on("end", finish);
      });
      outgoing.on("response", onResponse);

      const send = step(() => {
        guard?.();
        outgoing.end(body);
      });
      outgoing.on("socket", (socket) => {
        if (!isRaw && !over) silence = setTimeout(onSilence, silenceMs);
        if (!guard) return;
        // A process can be frozen during a handshake, so the guard is asked only after it.
        const secure = "encrypted" in socket;
        if (outgoing.reusedSocket || !(secure || socket.connecting)) send(undefined);
        else socket.once(secure ? "secureConnect" : "connect", send);
      });
      if (!guard) send(undefined);
    });
  }

  #count(code: number | string, method: string, { server }: Route): void {
    const series = `${code} ${method} ${server.host}`;
    this.counts.set(series, (this.counts.get(series) ?? 0) + 1);
  }
}

/** The server closed a kept-alive connection just as it was reused. A read is safe to send again. */
class StaleConnectionError extends Error {}

/** The server reads an apply as YAML, which would fold or refuse these characters if they were left raw. */
export function serialize(body: unknown): string {
  return toJson(body).replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

function raise(error: Error): never {
  throw error;
}

export function queryString(query: Query = {}): string {
  let text = "";
  for (const name in query) {
    const value = query[name];
    if (value !== undefined && value !== "")
      text += `${text ? "&" : "?"}${encodeURIComponent(name)}=${encodeURIComponent(value)}`;
  }
  return text;
}
