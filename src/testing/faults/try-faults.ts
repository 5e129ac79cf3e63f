import { callable, InputError } from "../../input/validation.js";
import { messageOf } from "../../telemetry/logger.js";
import { type Fault, faultsOf, nameOf } from "./fault.js";
import type { Scenario, TryFaultsOptions } from "./options.js";
import { Difference, Play } from "./play.js";
import { type Host, Stage } from "./stage.js";

type Clean = readonly [Play, Play];

/** How often one fault is tried again because the clean plays had agreed by chance. */
const MOST_REPLAYS = 3;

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
    let clean: Clean = [await playClean(stage, scenario), await playClean(stage, scenario)];
    // The first play may also have had work with objects that were there before.
    const [first, { journal, checkpointsAfterChange }] = clean;
    if (journal.points.length === 0)
      throw new InputError(
        "tryFaults: the operator made no write and ran no effect, so there is no fault to try. Is its CRD installed, and does the scenario make its objects?",
      );
    const faults = chosen(
      faultsOf(first.journal.points, journal.points, checkpointsAfterChange),
      options.only,
    );
    for (const fault of faults) clean = await tryFault(fault, stage, scenario, clean);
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

/**
 * Two clean plays can agree by chance, as on a time in whole seconds. So a difference counts only if one more clean play
 * agrees with them. If it does not, it takes the place of the second. Returns the clean plays to go on with.
 */
async function tryFault(fault: Fault, stage: Stage, scenario: Scenario, given: Clean): Promise<Clean> {
  let clean = given;
  for (let replays = 0; ; replays++) {
    const play = new Play(stage, fault, clean);
    try {
      await play.run(scenario);
      checkTurnover(stage, play, clean);
      return clean;
    } catch (error) {
      const isInDoubt = error instanceof Difference && replays < MOST_REPLAYS;
      const witness = isInDoubt ? await playClean(stage, scenario) : undefined;
      if (!witness || witness.agreesWith(clean)) {
        const name = JSON.stringify(nameOf(fault));
        throw failure(
          `the play ${name}`,
          play,
          error,
          `To repeat this play alone, add the option only: ${name}`,
        );
      }
      clean = [clean[0], witness];
    }
  }
}

function checkTurnover(stage: Stage, play: Play, clean: Clean): void {
  const allowed = clean.map(({ journal }) => journal.countTurnover());
  const excess = stage.excessOf(play.journal.countTurnover(), allowed);
  if (excess.length > 0) throw new Difference("Over the whole play", excess);
}

function failure(subject: string, { journal }: Play, cause: unknown, ...last: string[]): Error {
  const story = ["What happened:", ...journal.lines].join("\n  ");
  const message = [`tryFaults: ${subject} went wrong.`, messageOf(cause), story, ...last].join("\n\n");
  return new Error(message, cause instanceof Difference ? {} : { cause });
}
