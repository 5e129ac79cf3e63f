import { once } from "node:events";
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { after, sleep } from "../../async/time.js";
import { InputError, isRecord } from "../../input/validation.js";
import type { Status } from "../../supervisor/status.js";
import { escapeControls, messageOf } from "../../telemetry/logger.js";
import { formatStatus } from "./table.js";

export interface StatusOptions {
  readonly watch?: boolean | undefined;
  readonly json?: boolean | undefined;
}

const POLL_MS = 500;
const TIMEOUT_MS = 10_000;
const CLEAR_SCREEN = "\x1b[H\x1b[J";
const HINT =
  'Give the --health-probe-bind-address of "oncrd run"; for a pod, use "kubectl port-forward" first.';

/** `oncrd status`: prints the status of a running process, once or until `signal` fires. */
export async function status(url: string, options: StatusOptions, signal: AbortSignal): Promise<void> {
  const endpoint = endpointOf(url);
  try {
    const first = await fetchStatus(endpoint, signal);
    if (options.watch) await follow(first, endpoint, options, signal);
    else
      console.log(
        options.json
          ? JSON.stringify(first, null, 2).split("\n").map(escapeControls).join("\n")
          : table(first),
      );
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}

/** Outlives restarts of the process that it follows. */
async function follow(
  first: Status,
  endpoint: URL,
  { json }: StatusOptions,
  signal: AbortSignal,
): Promise<void> {
  const redraws = process.stdout.isTTY && !json;
  let latest: Status | string = first;
  let shown: string | undefined;
  // Nobody reads on after `| head`.
  let read = true;
  process.stdout.once("error", () => {
    read = false;
  });
  while (read) {
    // Object counts change all the time, and would bury the changes of state.
    const gist = typeof latest === "string" ? latest : JSON.stringify([latest.leader, latest.controllers]);
    if (redraws) console.log(CLEAR_SCREEN + (typeof latest === "string" ? latest : table(latest)));
    else if (gist !== shown) {
      if (typeof latest === "string") console.error(latest);
      else console.log(json ? escapeControls(JSON.stringify(latest)) : `${table(latest)}\n`);
    }
    shown = gist;
    await sleep(POLL_MS, signal);
    if (signal.aborted) return;
    latest = await fetchStatus(endpoint, signal).catch(messageOf);
    signal.throwIfAborted();
  }
}

function table(document: Status): string {
  return formatStatus(document, {
    now: Date.now(),
    colors: process.stdout.isTTY && process.stdout.hasColors(),
  });
}

/** Takes `host:port` too, and keeps a path, as the API server's proxy to a pod has one. */
function endpointOf(given: string): URL {
  const address = given.includes("://") ? given : `http://${given.replace(/^:/, "127.0.0.1:")}`;
  // A bare number would be read as an IP address.
  const url = URL.canParse(address) && !/^\d+$/.test(given) ? new URL(address) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    const shown = escapeControls(given.replace(/[^/]*@/, "***@"));
    throw new InputError(`"${shown}" is not an HTTP address. Write one like http://127.0.0.1:8081.`);
  }
  url.pathname = url.pathname.replace(/\/*(\/statusz\/*)?$/, "/statusz");
  return url;
}

async function fetchStatus(endpoint: URL, signal: AbortSignal): Promise<Status> {
  // Without the password that the address may hold.
  const shown = endpoint.origin + endpoint.pathname;
  const { code, body } = await get(endpoint, signal).catch((error: unknown) => {
    throw new Error(`cannot reach ${shown}: ${escapeControls(messageOf(error).trim())}. ${HINT}`);
  });
  const document = code === 200 ? parseStatus(body) : undefined;
  if (document) return document;
  throw new Error(
    `${shown} answered ${code === 200 ? "with something other than oncrd's status" : code}. ${HINT}`,
  );
}

async function get(url: URL, signal: AbortSignal): Promise<{ code: number | undefined; body: string }> {
  const request = (url.protocol === "https:" ? https : http).get(url, { agent: false, signal });
  const cancel = after(TIMEOUT_MS, () => request.destroy(new Error(`no answer in ${TIMEOUT_MS / 1000}s`)));
  try {
    const [response] = (await once(request, "response")) as [IncomingMessage];
    // From here on a failure of the request also fails the response, which reports it.
    request.on("error", (error) => response.destroy(error));
    return { code: response.statusCode, body: await text(response) };
  } finally {
    cancel();
  }
}

function parseStatus(body: string): Status | undefined {
  const isRow = (row: unknown): boolean =>
    isRecord(row) && [row.name, row.state, row.since].every((field) => typeof field === "string");
  try {
    const document = JSON.parse(body) as Status;
    return typeof document.leader === "boolean" && document.controllers.every(isRow) ? document : undefined;
  } catch {
    return undefined;
  }
}
