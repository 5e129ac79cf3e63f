import { childOf } from "../../async/signals.js";
import type { Crd } from "../../definitions/crd/manifest.js";
import { parseDuration } from "../../input/duration.js";
import { InputError, parsedBy } from "../../input/validation.js";
import { type AccessOptions, hostAccess } from "../../kube/credentials/host.js";
import { ApiError } from "../../kube/errors.js";
import { HttpTransport } from "../../kube/transport.js";
import { escapeControls } from "../../telemetry/logger.js";
import { readCrdFiles } from "../crd-files.js";
import { afterAccepting, listFindings } from "../crds/findings.js";
import { asUsage } from "../flags.js";
import { plain } from "../terminal.js";
import { carryOut } from "./carry-out.js";
import { causeOf } from "./causes.js";
import { type Judgement, judgeMigration } from "./judge.js";
import type { Step } from "./plan.js";
import { Progress } from "./progress.js";
import type { PatientApi } from "./waits.js";
import { wordOrder, wordStep, wordSteps } from "./wording.js";

export interface MigrateOptions extends AccessOptions {
  readonly dryRun: boolean;
  readonly accept: readonly string[];
  readonly timeout: string;
  /** What stands in for files if no path is given. */
  readonly ownCrds: (() => Crd[]) | undefined;
}

const AGAIN = "Run the same command again to go on.";

/** `oncrd migrate`: brings a cluster's CRDs, and their stored objects, to the CRDs in these files. */
export async function migrate(paths: readonly string[], options: MigrateOptions): Promise<void> {
  asUsage(() => parsedBy(parseDuration)(options.timeout, "--timeout"));
  const timeoutMs = parseDuration(options.timeout);
  const transport = new HttpTransport(() => hostAccess(options));
  const progress = new Progress(process.stderr);
  const interrupted = childOf();
  try {
    const own = paths.length === 0 ? options.ownCrds?.() : undefined;
    const crds = own ?? (await readCrdFiles(paths)).map(({ crd }) => crd);
    if (crds.length === 0) return console.log("This operator defines no CRD.");
    // As the first process of a container, it would otherwise ignore them.
    for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => interrupted.abort(name));
    await judgeAndAct({ transport, signal: interrupted.signal, timeoutMs }, crds, options, progress);
  } catch (error) {
    throw interrupted.signal.aborted ? new InputError(`interrupted. ${AGAIN}`) : error;
  } finally {
    interrupted.abort("Ended");
    progress.clear();
    transport.close();
  }
}

async function judgeAndAct(
  api: PatientApi,
  crds: readonly Crd[],
  { dryRun, accept }: MigrateOptions,
  progress: Progress,
): Promise<void> {
  const judgements = await judgeMigration(api, crds, (name, ...counts) =>
    progress.show(`of ${name} read`, ...counts),
  );
  progress.clear();
  const { open, notes } = afterAccepting(
    judgements.flatMap(({ findings }) => findings),
    accept,
  );
  for (const note of [...judgements.flatMap((each) => each.notes), ...notes])
    console.error(`note: ${plain(note)}`);

  const obstacles = judgements.flatMap((each) => each.obstacles).map(plain);
  if (obstacles.length > 0) throw new InputError(["nothing was changed.", ...obstacles].join("\n  "));
  if (dryRun) console.log([...judgements.flatMap(wordSteps), ...wordOrder(judgements)].join("\n"));
  if (open.length > 0)
    throw new InputError(listFindings("something would be lost or refused, so nothing was changed.", open));
  if (dryRun) return;

  // One CRD's trouble does not hold up the others, which the same release may need.
  const failures: string[] = [];
  for (const judgement of judgements)
    await act(api, judgement, accept, progress).catch((error) => {
      if (!(error instanceof ApiError || error instanceof InputError)) throw error;
      failures.push(`${judgement.name}: ${causeOf(error)}`);
    });
  if (failures.length > 0) throw new InputError([...failures, AGAIN].join("\n"));
}

async function act(
  api: PatientApi,
  judgement: Judgement,
  accept: readonly string[],
  progress: Progress,
): Promise<void> {
  const { name } = judgement;
  const observer = {
    began(step: Step): void {
      progress.clear();
      console.log(escapeControls(`${name}: ${wordStep(step)}`));
    },
    onProgress: progress.show.bind(progress, "done"),
  };
  await carryOut({ api, judgement, accept, observer }).finally(() => progress.clear());
  console.log(`${name} is up to date.`);
}
