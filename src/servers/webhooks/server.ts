import { createServer } from "node:https";
import { isDeepStrictEqual } from "node:util";
import { childOf, onAbort } from "../../async/signals.js";
import { TokenBucket } from "../../async/token-bucket.js";
import { admits } from "../../definitions/webhook.js";
import { toJson } from "../../input/json.js";
import type { Client } from "../../kube/client/types.js";
import type { Logger } from "../../telemetry/logger.js";
import { type Handler, listen, pathOf, respond, SERVER_LIMITS, type Serving } from "../http-server.js";
import type { Pair } from "./certificate/pair.js";
import type { Consumer } from "./memory-budget.js";
import { budgetForReviews, readReview } from "./read-review.js";
import { answer, type Route } from "./reviews.js";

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
  const { closed } = await listen(server, "webhooks", options.address, reviewHandler(options), serving);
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

function reviewHandler(options: WebhookServerOptions): Handler {
  const memory = budgetForReviews();
  const warnings = new TokenBucket(0.1, 10);
  return async (request, response) => {
    const route = options.find(pathOf(request));
    if (!route) return respond(response, 404, "no webhook has this path\n");
    if (request.method !== "POST") return respond(response, 405, "only POST is allowed\n", { allow: "POST" });
    const { webhook, name } = route;
    const log = options.log.child({ webhook: name ?? webhook.path });
    const reading = await readReview(request, webhook, memory);
    if ("refusal" in reading) {
      const { code, message, headers } = reading.refusal;
      // The API server tells its client little more than the code.
      if (warnings.take() === 0) log.warn("refused a review", { code, because: message });
      return respond(response, code, `${message}\n`, headers);
    }

    const call = childOf();
    response.once("close", () => call.abort("Closed"));
    const { signal } = call;
    function reserveUntilClosed(consumer: Consumer, bytes: number): void {
      memory.reserve(consumer, bytes);
      onAbort(signal, () => memory.release(consumer));
    }

    const atWork = {};
    reserveUntilClosed(atWork, reading.cost);
    const client = options.client(name ?? "oncrd", signal);
    const reply = await answer(route, reading.review, { client, log, signal }).finally(() =>
      memory.release(atWork),
    );
    const sort = admits(webhook) ? "Admission" : "Conversion";
    if (!reply) return respond(response, 400, `the body is not a valid ${sort}Review\n`);
    if (options.leaving.aborted) response.setHeader("connection", "close");
    const text = toJson(reply);
    respond(response, 200, text, { "content-type": "application/json" });
    // Until the peer has read it, the answer is in memory as text and as bytes.
    reserveUntilClosed({ evict: () => response.destroy() }, 2 * Buffer.byteLength(text));
  };
}
