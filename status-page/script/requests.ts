import { serverNow } from "../../src/cli/wording/time.js";
import type { ExplainQuery, Explanation } from "../../src/definitions/explanation.js";
import type { StatusWithHistory } from "../../src/supervisor/status.js";

const TIMEOUT_MS = 5000;
const ONLY_LOCAL =
  'Objects are shown only on the process\'s own machine. For a pod, run "kubectl port-forward POD 8081" and open http://127.0.0.1:8081, or run "oncrd explain" through "kubectl exec".';

export interface Reading<Document> {
  readonly document: Document;
  /** By the server's clock. */
  readonly now: number;
}

/** Resolves with the objects, or with why they cannot be shown. Rejects if the process is out of reach. */
export type Explain = (query: ExplainQuery) => Promise<Reading<Explanation> | string>;

/** Paths are relative, so that the page works behind a proxy. */
function get(path: string): Promise<Response> {
  return fetch(path, { cache: "no-store", signal: AbortSignal.timeout(TIMEOUT_MS) });
}

async function readingOf<Document>(response: Response): Promise<Reading<Document>> {
  if (!response.ok) throw new Error(`it answered ${response.status}`);
  return { now: serverNow(response.headers.get("date"), Date.now()), document: await response.json() };
}

export async function readStatus(): Promise<Reading<StatusWithHistory>> {
  return readingOf(await get("statusz?history"));
}

/** A refusal is for where the page was opened from, so it does not ask again after one. */
export function createExplain(): Explain {
  let refused = false;
  return async (query) => {
    if (refused) return ONLY_LOCAL;
    const given = Object.entries(query).filter(([, value]) => value !== undefined);
    const response = await get(`statusz/objects?${new URLSearchParams(given)}`);
    refused = response.status === 403;
    if (refused) return ONLY_LOCAL;
    if (response.status === 400) return response.text();
    return response.ok ? readingOf(response) : `Cannot read the objects: it answered ${response.status}.`;
  };
}
