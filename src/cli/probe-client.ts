import { once } from "node:events";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { after } from "../async/time.js";
import { readAtMost } from "../input/read-at-most.js";
import { unlessThrows } from "../input/unless-throws.js";
import { InputError } from "../input/validation.js";
import { messageOf } from "../telemetry/logger.js";
import { plain } from "./terminal.js";
import { serverNow } from "./wording/time.js";

const TIMEOUT_MS = 10_000;
const LONGEST_ANSWER_MIB = 16;
const HINT =
  'Give the --health-probe-bind-address of "oncrd run"; for a pod, use "kubectl port-forward" first.';

/** What a running process's probe server answered. */
export interface Answer {
  /** What was asked, fit to print: with no query, and without the password that an address may hold. */
  readonly source: string;
  readonly code: number | undefined;
  readonly body: string;
  /** By the server's clock. */
  readonly now: number;
}

/** Takes `host:port` too, and keeps a path, as the API server's proxy to a pod has one. */
export function routeAt(given: string, route: "/statusz" | "/statusz/objects"): URL {
  const address = given.includes("://") ? given : `http://${given.replace(/^:/, "127.0.0.1:")}`;
  // A bare number would be read as an IP address.
  const url = URL.canParse(address) && !/^\d+$/.test(given) ? new URL(address) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    const shown = plain(given.replace(/[^/]*@/, "***@"));
    throw new InputError(`"${shown}" is not an HTTP address. Write one like http://127.0.0.1:8081.`);
  }
  url.pathname = url.pathname.replace(/\/*(\/statusz(\/objects)?\/*)?$/, route);
  return url;
}

export async function ask(url: URL, signal?: AbortSignal): Promise<Answer> {
  const source = url.origin + url.pathname;
  const { response, body } = await get(url, signal).catch((error: unknown) => {
    throw new Error(`cannot reach ${source}: ${plain(messageOf(error).trim())}. ${HINT}`);
  });
  if (body === undefined)
    throw new Error(`${source} answered with more than ${LONGEST_ANSWER_MIB} MiB. ${HINT}`);
  return { source, code: response.statusCode, body, now: serverNow(response.headers.date, Date.now()) };
}

/** The JSON of a 200, if it `fits`, which may throw. Any other answer is an error that says `what` was expected. */
export function documentIn<T>(
  { source, code, body }: Answer,
  what: string,
  fits: (document: T) => boolean,
): T {
  if (code !== 200) throw new Error(`${source} answered ${code}. ${HINT}`);
  const document = unlessThrows(() => JSON.parse(body) as T);
  if (document && unlessThrows(() => fits(document))) return document;
  throw new Error(`${source} answered with something other than ${what}. ${HINT}`);
}

export function areStrings(...values: unknown[]): boolean {
  return values.every((value) => typeof value === "string");
}

/** There is no `body` if it is too long. */
async function get(url: URL, signal?: AbortSignal): Promise<{ response: IncomingMessage; body?: string }> {
  const request = (url.protocol === "https:" ? https : http).get(url, { agent: false, signal });
  const cancel = after(TIMEOUT_MS, () => request.destroy(new Error(`no answer in ${TIMEOUT_MS / 1000}s`)));
  try {
    const [response] = (await once(request, "response")) as [IncomingMessage];
    // From here on a failure of the request also fails the response, which reports it.
    request.on("error", (error) => response.destroy(error));
    return { response, body: (await readAtMost(response, LONGEST_ANSWER_MIB))?.toString() };
  } finally {
    cancel();
  }
}
