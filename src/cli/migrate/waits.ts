// The API server takes up a change of a CRD some time after it has stored it.
import { createHash } from "node:crypto";
import { sleep } from "../../async/time.js";
import { InputError } from "../../input/validation.js";
import { hasCode } from "../../kube/errors.js";
import { abortError } from "../../kube/transport.js";
import { type Api, discover, objectPath, readCrd, send, unlessMissing } from "./api.js";
import { type Installed, type Spec, servedBy, storageOf } from "./spec.js";

const POLL_MS = 100;
/** For requests that began before a change, and for the other API servers. Kubernetes allows a new CRD as long. */
const SETTLE_MS = 2000;

export interface PatientApi extends Api {
  /** The limit on each wait. */
  readonly timeoutMs: number;
}

/** Calls `obstacle` until it finds none. The last one ends the sentence "gave up waiting: …". */
export async function waitOut(api: PatientApi, obstacle: () => Promise<string | undefined>): Promise<void> {
  const deadline = performance.now() + api.timeoutMs;
  for (let tries = 1; ; tries++) {
    const found = await obstacle();
    if (found === undefined) return;
    if (performance.now() > deadline) throw new InputError(`gave up waiting: ${found}`);
    await pause(api, POLL_MS * Math.min(tries, 10));
  }
}

export const settle = (api: Api): Promise<void> => pause(api, SETTLE_MS);

async function pause({ signal }: Api, ms: number): Promise<void> {
  await sleep(ms, signal);
  if (signal.aborted) throw abortError(signal);
}

/** Until discovery lists each served version, and names the stored one. */
export function untilInForce(api: PatientApi, { metadata, spec }: Installed): Promise<void> {
  const stored = `${spec.group}/${storageOf(spec)}/${spec.names.kind}`;
  const hash = createHash("sha256").update(stored).digest().subarray(0, 8).toString("base64");
  return waitOut(api, async () => {
    for (const version of servedBy(spec)) {
      const listed = (await discover(api, spec.group, version)).find(
        ({ name }) => name === spec.names.plural,
      );
      if (listed && (listed.storageVersionHash ?? hash) === hash) continue;
      const { conditions } = (await readCrd(api, metadata.name))?.status ?? {};
      const refusal = conditions?.find(({ type, status }) => type === "NamesAccepted" && status === "False");
      return refusal?.message ?? `the API server has not taken up the change of ${version}.`;
    }
    return undefined;
  });
}

export function untilUnserved(api: PatientApi, spec: Spec, versions: readonly string[]): Promise<void> {
  return waitOut(api, async () => {
    for (const version of versions) {
      const request = { path: objectPath(spec, version), query: { limit: 1 } };
      // While it is served, a list also fails if its conversion does.
      const answer = await send(api, request).catch((error) =>
        hasCode(error, 500) ? true : unlessMissing(error),
      );
      if (answer) return `the API server still serves ${version}.`;
    }
    return undefined;
  });
}
