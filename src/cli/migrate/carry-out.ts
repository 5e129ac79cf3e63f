// Takes the steps of one CRD.
import { InputError } from "../../input/validation.js";
import { ApiError, isNetworkError } from "../../kube/errors.js";
import { idOf, type KubeObject } from "../../kube/objects.js";
import { isInjected } from "../../servers/webhooks/certificate/targets.js";
import { plain } from "../terminal.js";
import { causeOf } from "./causes.js";
import type { LostClaim } from "./claims.js";
import { forEachObject, type OnProgress } from "./each-object.js";
import type { Judgement } from "./judge.js";
import { Mover } from "./mover.js";
import { olderStored, type Step } from "./plan.js";
import type { Installed } from "./spec.js";
import { claimFindings, listingOrder } from "./survey.js";
import { Tally } from "./tally.js";
import { type PatientApi, settle, untilInForce, untilUnserved } from "./waits.js";
import { trusting, untilConverting } from "./webhook.js";
import { createCrd, disown, readUnchanged, trimStoredVersions, writeMarks, writeSpec } from "./write-crd.js";

/** How many objects are named for each cause. */
const NAMED = 50;
const MOST_CAUSES = 20;

export interface Observer {
  began(step: Step): void;
  readonly onProgress: OnProgress;
}

interface Run {
  readonly api: PatientApi;
  readonly judgement: Judgement;
  readonly accept: readonly string[];
  readonly observer: Observer;
}

/** Ends at the first step that fails. Whenever it ends, the CRD works, and a new judgement has the steps that are left. */
export async function carryOut(run: Run): Promise<void> {
  const { api, judgement, observer } = run;
  let crd = judgement.installed;
  // The last run may have ended between a write and this.
  if (crd) await disown(api, crd);
  for (const step of judgement.steps) {
    observer.began(step);
    crd = crd && step.action !== "create" ? await take(run, step, crd) : await create(run);
  }
}

async function create({ api, judgement }: Run): Promise<Installed> {
  const crd = await createCrd(api, judgement);
  await untilInForce(api, crd);
  return crd;
}

async function take(run: Run, step: Exclude<Step, { action: "create" }>, crd: Installed): Promise<Installed> {
  const { api, judgement } = run;
  switch (step.action) {
    case "label":
      // The answer may have a spec that someone has changed meanwhile, which the next write must notice.
      await writeMarks(api, crd, judgement.marks);
      return crd;
    case "prepare":
      return step.isExposed ? switchWebhook(api, crd, step) : writeSpec(api, crd, step.spec);
    case "probe":
      await untilConverting(api, crd, step.versions);
      return crd;
    case "rewrite":
      return rewrite(run, crd);
    case "clear":
      await clear(run, crd, step.versions);
      return crd;
    default: {
      const written = await writeSpec(api, crd, step.spec);
      await untilInForce(api, written);
      return written;
    }
  }
}

/** Requests need this webhook at once, so it is taken back if it does not work. */
async function switchWebhook(
  api: PatientApi,
  crd: Installed,
  { spec }: Step & { action: "prepare" },
): Promise<Installed> {
  const labelled = await readUnchanged(api, crd);
  const written = await writeSpec(
    api,
    labelled,
    isInjected(labelled) ? spec : await trusting(api, spec, crd.spec),
  );
  await settle(api);
  await untilConverting(api, written, listingOrder(crd)).catch(async (error) => {
    if (!api.signal.aborted) await writeSpec(api, written, crd.spec);
    throw error;
  });
  return written;
}

async function rewrite(run: Run, crd: Installed): Promise<Installed> {
  const { api } = run;
  await untilInForce(api, crd);
  await settle(api);
  const seen = await readUnchanged(api, crd);
  const mover = new Mover(api, seen.spec, olderStored(seen, seen.spec));
  await moveEach(run, seen, (object) => mover.rewrite(object));
  return trimStoredVersions(api, seen);
}

async function clear(run: Run, crd: Installed, versions: readonly string[]): Promise<void> {
  const { api, judgement, accept } = run;
  await untilUnserved(api, crd.spec, versions);
  await settle(api);
  /** A manager may have applied in a retired version since the judgement. */
  function check(lost: readonly LostClaim[]): void {
    const open = claimFindings(crd, judgement.wanted, lost).find(({ id }) => !accept.includes(id));
    if (open) throw new InputError(`[${open.id}] ${open.text}`);
  }
  const mover = new Mover(api, crd.spec, []);
  await moveEach(run, crd, (object) => mover.clear(object, check));
}

/** Tries every object, and then throws if any is left. */
async function moveEach(
  { api, observer }: Run,
  crd: Installed,
  move: (object: KubeObject) => Promise<void>,
): Promise<void> {
  const versions = listingOrder(crd);
  if (versions.length === 0)
    throw new InputError("its objects cannot be moved, because it serves no version. Serve one.");
  // Each write has a precondition, so it is safe to send again.
  const moveDespiteReset = (object: KubeObject): Promise<void> =>
    move(object).catch((error) =>
      isNetworkError(error, "ECONNRESET") ? move(object) : Promise.reject(error),
    );
  const left = new Tally<undefined>(NAMED);
  const listing = { spec: crd.spec, versions, metadataOnly: true, onProgress: observer.onProgress };
  await forEachObject(api, listing, (object) =>
    moveDespiteReset(object).catch((error) => {
      if (!(error instanceof ApiError || error instanceof InputError)) throw error;
      const cause = plain(causeOf(error));
      const isListed = left.has(cause) || left.subjects().length < MOST_CAUSES;
      left.add(isListed ? cause : "other causes", undefined, idOf(object.metadata));
    }),
  );
  const lines = left.subjects().map(([cause]) => `  ${cause}. That concerns ${left.describe(cause)}`);
  if (lines.length > 0)
    throw new InputError(
      ["some objects could not be moved, so no version was dropped.", ...lines].join("\n"),
    );
}
