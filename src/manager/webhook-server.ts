import { unwatchFile, watchFile } from "node:fs";
import { readFile } from "node:fs/promises";
import type { IncomingMessage, ServerResponse } from "node:http";
import { createServer } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createSecureContext } from "node:tls";
import { childOf, onAbort } from "../async/signals.js";
import type { Client } from "../kube/client-types.js";
import { InputError } from "../kube/validation.js";
import { type Logger, messageOf } from "../telemetry/logger.js";
import { listen, pathOf, respond, SERVER_LIMITS, type Serving } from "./http-server.js";
import { answer } from "./reviews.js";
import type { Webhook } from "./webhook.js";

/** One ConversionReview carries a whole page of a list. */
const BODY_LIMIT_BYTES = 64 * 1024 * 1024;
const CERTIFICATE_POLL_MS = 1000;

export interface WebhookServerOptions {
  readonly address: string;
  readonly certDir: string | undefined;
  find(path: string): Webhook | undefined;
  client(signal: AbortSignal): Client;
  readonly log: Logger;
}

/** Resolves once it listens. Rejects if it cannot, or if the certificate is unusable. */
export async function serveWebhooks(
  options: WebhookServerOptions,
  serving: Serving,
): Promise<{ closed: Promise<void> }> {
  const { certDir = join(tmpdir(), "k8s-webhook-server", "serving-certs"), log } = options;
  const files = [join(certDir, "tls.crt"), join(certDir, "tls.key")];

  async function readCertificate(): Promise<{ cert?: Buffer; key?: Buffer }> {
    try {
      const [cert, key] = await Promise.all(files.map((file) => readFile(file)));
      // An empty file would pass, and fail every handshake.
      if (!cert?.length || !key?.length) throw new Error("a file is empty");
      createSecureContext({ cert, key });
      return { cert, key };
    } catch (error) {
      throw new InputError(
        `cannot use the webhook certificate in ${certDir}: ${messageOf(error)}. Put tls.crt and tls.key there, or set --webhook-cert-dir.`,
      );
    }
  }

  const server = createServer({ ...SERVER_LIMITS, handshakeTimeout: 10_000, ...(await readCertificate()) });
  const listening = await listen(
    server,
    "webhooks",
    options.address,
    (...call) => handle(options, ...call),
    serving,
  );

  // The two files may change one after the other; the second change makes the pair match again.
  const reload = (): Promise<void> =>
    readCertificate().then(
      (certificate) => {
        server.setSecureContext(certificate);
        log.info("reloaded the webhook certificate");
      },
      (error) => log.warn("keeping the old webhook certificate", { error: messageOf(error) }),
    );
  // Polling follows the symlink that the kubelet swaps, which a watch of the file would not.
  for (const file of files) {
    watchFile(file, { interval: CERTIFICATE_POLL_MS }, reload);
    onAbort(serving.signal, () => unwatchFile(file, reload));
  }
  return listening;
}

async function handle(
  options: WebhookServerOptions,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const webhook = options.find(pathOf(request));
  if (!webhook) return respond(response, 404, "no webhook has this path\n");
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
  const reply = await answer(webhook, review, {
    client: options.client(signal),
    log: options.log.child({ webhook: webhook.path }),
    signal,
  });
  if (!reply)
    return respond(
      response,
      400,
      `the body is not a valid ${"admit" in webhook ? "Admission" : "Conversion"}Review\n`,
    );
  respond(response, 200, JSON.stringify(reply), { "content-type": "application/json" });
}

async function readBody(request: IncomingMessage): Promise<string | undefined> {
  if (Number(request.headers["content-length"]) > BODY_LIMIT_BYTES) return undefined;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    if (size > BODY_LIMIT_BYTES) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}
