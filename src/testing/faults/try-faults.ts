import { callable, InputError } from "../../input/validation.js";
import { messageOf } from "../../telemetry/logger.js";
import { type Fault, faultsOf, nameOf } from "./fault.js";
import type { Scenario, TryFaultsOptions } from "./options.js";
import { Difference, Play } from "./play.js";
import { type Host, Stage } from "./stage.js";

/** Plays the scenario twice with no fault, and then once for each fault. Rejects at the first play that goes wrong. */
export async function tryFaults(
  host: Host,
  options: TryFaultsOptions,
  scenario: Scenario,
): Promise<{ plays: number }> {
  const stage = new Stage(host, options);
  callable(scenario, "tryFaults: the scenario");
  try {
    await stage.setUp();
    const clean = [await playClean(stage, scenario), await playClean(stage, scenario)] as const;
    // The first play may also have had work with objects that were there before.
    const [, { journal, checkpointsAfterChange }] = clean;
    if (journal.points.length === 0)
      throw new InputError(
        "tryFaults: the operator made no write and ran no effect, so there is no fault to try. Is its CRD installed, and does the scenario make its objects?",
      );
    const faults = chosen(faultsOf(journal.points, checkpointsAfterChange), options.only);
    for (const fault of faults) await playWith(fault, stage, scenario, clean);
    return { plays: clean.length + faults.length };
  } finally {
    await stage.tearDown();
  }
}

function chosen(faults: Fault[], only: string | undefined): Fault[] {
  const found = faults.filter((fault) => only === undefined || nameOf(fault) === only);
  if (found.length > 0) return found;
  throw new InputError(
    [`tryFaults: no play is called ${JSON.stringify(only)}. The plays are:`, ...faults.map(nameOf)].join(
      "\n  ",
    ),
  );
}

async function playClean(stage: Stage, scenario: Scenario): Promise<Play> {
  const play = new Play(stage);
  try {
    await play.run(scenario);
    return play;
  } catch (error) {
    throw failure("a clean play, with no fault,", play, error);
  }
}

async function playWith(
  fault: Fault,
  stage: Stage,
  scenario: Scenario,
  clean: readonly [Play, Play],
): Promise<void> {
  const play = new Play(stage, fault, clean);
  try {
    await play.run(scenario);
    const excess = stage.excessOf(
      play.journal.countTurnover(),
      clean.map(({ journal }) => journal.countTurnover()),
    );
    if (excess.length > 0) throw new Difference("Over the whole play", excess);
  } catch (error) {
    const name = JSON.stringify(nameOf(fault));
    throw failure(`the play ${name}`, play, error, `To repeat this play alone, add the option only: ${name}`);
  }
}

function failure(subject: string, { journal }: Play, cause: unknown, ...last: string[]): Error {
  const story = ["What happened:", ...journal.lines].join("\n  ");
  const message = [`tryFaults: ${subject} went wrong.`, messageOf(cause), story, ...last].join("\n\n");
  return new Error(message, cause instanceof Difference ? {} : { cause });
}
