import { sleep } from "../../async/time.js";
import { reportIn } from "../../leases/reports/format.js";
import type { Status } from "../../supervisor/status.js";
import { escapeControls, messageOf } from "../../telemetry/logger.js";
import { areStrings, ask, documentIn, routeAt } from "../probe-client.js";
import { displayAt, formatJson, plain } from "../terminal.js";
import { complaintOf, newsIn } from "./judge.js";
import { formatStatus } from "./table.js";

export interface StatusOptions {
  readonly watch?: boolean | undefined;
  readonly json?: boolean | undefined;
  readonly check?: boolean | undefined;
  /** Leaves the other replicas out. */
  readonly local?: boolean | undefined;
}

interface Reading {
  readonly document: Status;
  readonly now: number;
}

const POLL_MS = 500;
const CLEAR_SCREEN = "\x1b[H\x1b[J";

/** `oncrd status`: prints the status of a running process, once or until `signal` fires. */
export async function status(url: string, options: StatusOptions, signal: AbortSignal): Promise<void> {
  const endpoint = routeAt(url, "/statusz");
  try {
    const first = await read(endpoint, options, signal);
    if (options.watch) return await follow(first, endpoint, options, signal);
    console.log(options.json ? formatJson(first.document) : table(first));
    if (options.check) check(first.document);
  } catch (error) {
    // A check that was interrupted has not passed.
    if (!signal.aborted || options.check) throw error;
  }
}

function check(document: Status): void {
  const complaint = complaintOf(document);
  if (complaint) throw new Error(`the check failed: ${plain(complaint)}`);
}

/** Outlives restarts of the process that it follows. */
async function follow(
  first: Reading,
  endpoint: URL,
  options: StatusOptions,
  signal: AbortSignal,
): Promise<void> {
  const { json } = options;
  const redraws = process.stdout.isTTY && !json;
  let latest: Reading | string = first;
  let shown: string | undefined;
  // Nobody reads on after `| head`.
  let hasReader = true;
  process.stdout.once("error", () => {
    hasReader = false;
  });
  while (hasReader) {
    const news = typeof latest === "string" ? latest : newsIn(latest.document);
    if (redraws) console.log(CLEAR_SCREEN + (typeof latest === "string" ? latest : table(latest)));
    else if (news !== shown) {
      if (typeof latest === "string") console.error(latest);
      else console.log(json ? escapeControls(JSON.stringify(latest.document)) : `${table(latest)}\n`);
    }
    shown = news;
    await sleep(POLL_MS, signal);
    if (signal.aborted) return;
    latest = await read(endpoint, options, signal).catch(messageOf);
    signal.throwIfAborted();
  }
}

function table({ document, now }: Reading): string {
  return formatStatus(document, displayAt(now));
}

async function read(endpoint: URL, { local }: StatusOptions, signal: AbortSignal): Promise<Reading> {
  const answer = await ask(endpoint, signal);
  const document = documentIn(answer, "oncrd's status", isStatus);
  const replicas = local && document.replicas?.filter(({ self }) => self);
  return { document: replicas ? { ...document, replicas } : document, now: answer.now };
}

function isStatus(status: Status): boolean {
  const { leader, replicas = [], shards, controllers, outages = [], unhandledRejections } = status;
  return (
    typeof leader === "boolean" &&
    replicas.every(({ identity, report }) => areStrings(identity) && (!report || reportIn(report))) &&
    (!shards || [shards.held, shards.total, shards.replicas].every(Number.isInteger)) &&
    (!unhandledRejections || Number.isInteger(unhandledRejections.count)) &&
    controllers.every(({ name, state, since }) => areStrings(name, state, since)) &&
    outages.every(({ message = "", since }) => areStrings(message, since))
  );
}
