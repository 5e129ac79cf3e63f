import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { sleep } from "../../../async/time.js";
import { InputError } from "../../../input/validation.js";
import { checkKeyPair } from "../../../kube/credentials/access.js";
import { type Logger, messageOf } from "../../../telemetry/logger.js";
import type { Pair } from "./pair.js";

const POLL_MS = 1000;

/** The pair in a folder, which is `last` itself if it has not changed. */
export async function readFolder(directory: string, last?: Pair): Promise<Pair> {
  try {
    const read = (name: string): Promise<string> => readFile(join(directory, name), "utf8");
    const pair = { cert: await read("tls.crt"), key: await read("tls.key") };
    if (last && isDeepStrictEqual(pair, last)) return last;
    checkKeyPair(pair.cert, pair.key);
    return pair;
  } catch (error) {
    throw new InputError(
      `cannot use the webhook certificate in ${directory}: ${messageOf(error)}. Put tls.crt and tls.key there, or set --webhook-cert-dir or --webhook-cert-secret. To serve no webhooks, set --webhook-bind-address 0. "oncrd dev" makes its own certificate.`,
    );
  }
}

/** Reading again follows the symlink that the kubelet swaps, which a watch of the files would not. */
export async function followFolder(
  { directory, serve, log }: { directory: string; serve(pair: Pair): void; log: Logger },
  signal: AbortSignal,
): Promise<void> {
  let last: Pair | undefined;
  let reported: string | undefined;
  while (!signal.aborted) {
    await sleep(POLL_MS, signal);
    try {
      last = await readFolder(directory, last);
      serve(last);
      reported = undefined;
    } catch (error) {
      if (messageOf(error) !== reported)
        log.warn("keeping the old webhook certificate", { error: messageOf(error) });
      reported = messageOf(error);
    }
  }
}
