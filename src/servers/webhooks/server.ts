import { readFile } from "node:fs/promises";
import type { IncomingMessage, ServerResponse } from "node:http";
import { createServer } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { childOf } from "../../async/signals.js";
import { sleep } from "../../async/time.js";
import { admits } from "../../definitions/webhook.js";
import { InputError } from "../../input/validation.js";
import type { Client } from "../../kube/client/types.js";
import { checkKeyPair } from "../../kube/credentials/access.js";
import { type Logger, messageOf } from "../../telemetry/logger.js";
import { listen, parseAddress, pathOf, respond, SERVER_LIMITS, type Serving } from "../http-server.js";
import { answer, type Route } from "./reviews.js";

/** One ConversionReview carries a whole page of a list. */
const BODY_LIMIT_BYTES = 64 * 1024 * 1024;
const CERTIFICATE_POLL_MS = 1000;

type Certificate = Readonly<Record<"cert" | "key", string>>;

export interface WebhookServerOptions {
  readonly address: string;
  readonly certDir: string | undefined;
  find(path: string): Route | undefined;
  client(fieldManager: string, signal: AbortSignal): Client;
  readonly log: Logger;
}

/** Resolves once it listens. Rejects if it cannot, or if the certificate is unusable. */
export async function serveWebhooks(
  options: WebhookServerOptions,
  serving: Serving,
): Promise<{ closed: Promise<void> }> {
  const { address, certDir = join(tmpdir(), "k8s-webhook-server", "serving-certs"), log } = options;
  const { signal } = serving;
  if (!parseAddress(address)) return { closed: Promise.resolve() };
  const first = await readCertificate(certDir);
  if (typeof first === "string") throw new InputError(first);
  const server = createServer({ ...SERVER_LIMITS, handshakeTimeout: 10_000, ...first });
  const { closed } = await listen(
    server,
    "webhooks",
    address,
    (...call) => handle(options, ...call),
    serving,
  );

  // Reading again follows the symlink that the kubelet swaps, which a watch of the files would not.
  async function reload(last: Certificate | string): Promise<void> {
    while (!signal.aborted) {
      await sleep(CERTIFICATE_POLL_MS, signal);
      const read = await readCertificate(certDir, last);
      if (read === last) continue;
      last = read;
      if (typeof read === "string") {
        log.warn("keeping the old webhook certificate", { error: read });
      } else {
        server.setSecureContext(read);
        log.info("reloaded the webhook certificate");
      }
    }
  }
  return { closed: Promise.all([closed, reload(first)]).then(() => {}) };
}

/** The pair, which is `last` itself if it has not changed, or what is wrong with it. */
async function readCertificate(
  directory: string,
  last?: Certificate | string,
): Promise<Certificate | string> {
  try {
    const read = (name: string): Promise<string> => readFile(join(directory, name), "utf8");
    const pair = { cert: await read("tls.crt"), key: await read("tls.key") };
    if (last && isDeepStrictEqual(pair, last)) return last;
    checkKeyPair(pair.cert, pair.key);
    return pair;
  } catch (error) {
    return `cannot use the webhook certificate in ${directory}: ${messageOf(error)}. Put tls.crt and tls.key there, or set --webhook-cert-dir.`;
  }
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
