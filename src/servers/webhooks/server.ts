import type { IncomingMessage, ServerResponse } from "node:http";
import { createServer } from "node:https";
import { isDeepStrictEqual } from "node:util";
import { childOf } from "../../async/signals.js";
import { admits } from "../../definitions/webhook.js";
import { readAtMost } from "../../input/read-at-most.js";
import type { Client } from "../../kube/client/types.js";
import type { Logger } from "../../telemetry/logger.js";
import { listen, pathOf, respond, SERVER_LIMITS, type Serving } from "../http-server.js";
import type { Pair } from "./certificate/pair.js";
import { answer, type Route } from "./reviews.js";

/** One ConversionReview carries a whole page of a list. */
const BODY_LIMIT_MIB = 64;

export interface WebhookServerOptions {
  readonly address: string;
  /** Until it has one, every handshake fails. */
  readonly certificate: Pair | undefined;
  /** From then on each answer ends its connection, so that the API server moves to another replica. */
  readonly leaving: AbortSignal;
  find(path: string): Route | undefined;
  client(fieldManager: string, signal: AbortSignal): Client;
  readonly log: Logger;
}

export interface WebhookServer {
  readonly closed: Promise<void>;
  hasCertificate(): boolean;
  /** New connections get this certificate. */
  serve(certificate: Pair): void;
}

/** Resolves once it listens, and rejects if it cannot. */
export async function serveWebhooks(options: WebhookServerOptions, serving: Serving): Promise<WebhookServer> {
  let { certificate } = options;
  const server = createServer({ ...SERVER_LIMITS, handshakeTimeout: 10_000, ...certificate });
  const { closed } = await listen(
    server,
    "webhooks",
    options.address,
    (...call) => handle(options, ...call),
    serving,
  );
  return {
    closed,
    hasCertificate: () => certificate !== undefined,
    serve(latest) {
      if (isDeepStrictEqual(latest, certificate)) return;
      server.setSecureContext(latest);
      options.log.info(`${certificate ? "reloaded" : "loaded"} the webhook certificate`);
      certificate = latest;
    },
  };
}

async function handle(
  options: WebhookServerOptions,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const route = options.find(pathOf(request));
  if (!route) return respond(response, 404, "no webhook has this path\n");
  if (request.method !== "POST") return respond(response, 405, "only POST is allowed\n", { allow: "POST" });
  const body = await readBody(request);
  if (body === undefined) return respond(response, 413, "the review is too large\n", { connection: "close" });
  let review: unknown;
  try {
    review = JSON.parse(body);
  } catch {
    return respond(response, 400, "the body is not JSON\n");
  }
  const call = childOf();
  response.once("close", () => call.abort("Closed"));
  const { signal } = call;
  const { webhook, name } = route;
  const reply = await answer(route, review, {
    client: options.client(name ?? "oncrd", signal),
    log: options.log.child({ webhook: name ?? webhook.path }),
    signal,
  });
  if (!reply)
    return respond(
      response,
      400,
      `the body is not a valid ${admits(webhook) ? "Admission" : "Conversion"}Review\n`,
    );
  if (options.leaving.aborted) response.setHeader("connection", "close");
  respond(response, 200, JSON.stringify(reply), { "content-type": "application/json" });
}

async function readBody(request: IncomingMessage): Promise<string | undefined> {
  if (Number(request.headers["content-length"]) > BODY_LIMIT_MIB * 2 ** 20) return undefined;
  return (await readAtMost(request.iterator({ destroyOnReturn: false }), BODY_LIMIT_MIB))?.toString();
}
