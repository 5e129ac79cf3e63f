// Finds out by dry runs which extras of a child have to go. The server is the judge, so this knows no kind's rules.
import { isDeepStrictEqual } from "node:util";
import type { ApiError } from "../../../kube/errors.js";
import type { KubeObject } from "../../../kube/objects.js";
import type { Draft } from "./draft.js";
import { nameOf, valueAt } from "./field-sets.js";
import type { Extra } from "./merge.js";

/** Of each of the two sorts of extras, at most this many are tried one by one. */
const MOST_TRIED = 16;

/** `stuck`: what has left the entry, and was put back by the server. */
export type Answer =
  | { readonly refusal: ApiError }
  | { readonly refusal?: undefined; readonly result: KubeObject; readonly stuck: readonly Extra[] };

export type Trial = Answer & { readonly dropped: readonly Extra[] };

interface Cause {
  readonly field?: string;
  readonly reason?: string;
}

type Ask = (dropped: readonly Extra[]) => Promise<Answer>;

const TEMPLATE = ["f:spec", "f:template"];
const isInTemplate = ({ path }: Extra): boolean => TEMPLATE.every((step, at) => path[at] === step);

/** A leftover is not worth a restart of pods, so it leaves a template only when that changes anyway. */
export async function searchSparingPods(child: KubeObject, draft: Draft, ask: Ask): Promise<Trial> {
  const [leftovers, staying] = [draft.withFate("leftover"), draft.withFate("stays")];
  if (leftovers.some(isInTemplate) && !draft.withFate("goes").some(isInTemplate)) {
    const outside = leftovers.filter((extra) => !isInTemplate(extra));
    const best = await search(outside, staying, ask);
    if (!best.refusal && isDeepStrictEqual(valueAt(best.result, TEMPLATE), valueAt(child, TEMPLATE)))
      return best;
  }
  return search(leftovers, staying, ask);
}

/** The best trial. Of `staying`, it drops only those whose absence mended a fault. */
async function search(leftovers: readonly Extra[], staying: readonly Extra[], ask: Ask): Promise<Trial> {
  const attempt = async (dropped: readonly Extra[]): Promise<Trial> => ({ ...(await ask(dropped)), dropped });
  let best = await attempt(leftovers);
  if (best.refusal && leftovers.length > 0) {
    const cautious = await attempt([]);
    if (isBetter(cautious, best)) {
      best = cautious;
      for (const extra of leftovers.length > 1 ? leftovers.slice(0, MOST_TRIED) : []) {
        const next = await attempt([...best.dropped, extra]);
        if (!isBetter(best, next)) best = next;
      }
    }
  }
  const untried = new Set(staying);
  for (let tries = 0; tries < MOST_TRIED; tries++) {
    const suspect = nearest([...untried], faultsOf(best));
    if (!suspect) break;
    untried.delete(suspect);
    const next = await attempt([...best.dropped, suspect]);
    if (isBetter(next, best)) best = next;
  }
  return best;
}

/** The fields at fault, each as often as it is blamed. One that is not named is "". */
export function faultsOf(answer: Answer): string[] {
  if (!answer.refusal) return answer.stuck.map(({ path }) => nameOf(path));
  const causes = causesOf(answer.refusal);
  return causes.length > 0 ? causes.map(({ field = "" }) => field) : [""];
}

/** Leaving out anything of others' could mend such a refusal, although none of it conflicts with the entry. */
export function isForSize(refusal: ApiError): boolean {
  return causesOf(refusal).some(
    ({ reason }) => reason === "FieldValueTooLong" || reason === "FieldValueTooMany",
  );
}

function causesOf({ details }: ApiError): readonly Cause[] {
  return (details as { causes?: Cause[] } | undefined)?.causes ?? [];
}

/** A policy's denial ranks last, as it hides whatever else is wrong. */
function isBetter(a: Answer, b: Answer): boolean {
  const rankOf = ({ refusal }: Answer): number => (refusal ? (refusal.code === 422 ? 1 : 2) : 0);
  return (rankOf(a) - rankOf(b) || faultsOf(a).length - faultsOf(b).length) < 0;
}

/** The extra whose path has most in common with that of a fault. Of several, the first. */
function nearest(extras: readonly Extra[], faults: readonly string[]): Extra | undefined {
  if (faults.length === 0) return undefined;
  const partsOf = (field: string): string[] => field.replace(/\[[^\]]*\]/g, "").split(".");
  function closeness({ path }: Extra): number {
    const own = partsOf(nameOf(path));
    const shared = faults
      .map(partsOf)
      .map((parts) => [...parts, ""].findIndex((part, at) => part !== own[at]));
    return Math.max(...shared);
  }
  return extras.toSorted((a, b) => closeness(b) - closeness(a))[0];
}
