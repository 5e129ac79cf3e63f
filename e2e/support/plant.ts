import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, vi } from "vitest";
import { editedFiles } from "./markers.js";
import { searchOf } from "./search.js";

/** Most bugs are one `edit`, at the marker that has the bug's name. */
export const editsOf = ({ bug, edit, edits = { [bug]: edit } }) => edits;

/** Has the next import of the product get a copy with the bug. Resolves with a function that takes it out again. */
export async function plant(bug): Promise<() => void> {
  const files = editedFiles(editsOf(bug));
  const folder = await mkdtemp(join(tmpdir(), "oncrd-planted-"));
  vi.resetModules();
  for (const [index, [original, text]] of [...files].entries()) {
    const copy = join(folder, `${index}.ts`);
    const imported = (_, path) => `from ${JSON.stringify(join(dirname(original), `${path}.ts`))}`;
    await writeFile(copy, text.replace(/from "(\.[^"]+)\.js"/g, imported));
    vi.doMock(original, () => import(copy));
  }
  const remove = (): void => {
    for (const original of files.keys()) vi.doUnmock(original);
    vi.resetModules();
  };
  onTestFinished(async () => {
    remove();
    await rm(folder, { recursive: true });
  });
  return remove;
}

/**
 * Requires the bug's scenario to fail with the bug, and to pass without it. That is its own `scenario`, or else the
 * one for it in the JSON file `store`, which was found `among` random ones. `load` imports the model's `play`.
 */
export async function expectCaught(bug, store: URL, load): Promise<void> {
  const remove = await plant(bug);
  const { play } = await load();
  const failureOf = (scenario) =>
    play(structuredClone(scenario)).then(
      () => "no failure",
      (error) => error.message,
    );
  const shows = async (scenario) => scenario !== undefined && bug.caughtAs.test(await failureOf(scenario));

  const stored = JSON.parse(await readFile(store, "utf8"));
  if (process.env.ONCRD_FIND_SCENARIOS && bug.among && !(await shows(stored[bug.bug]))) {
    stored[bug.bug] = await findScenario(bug.among, shows);
    await writeFile(store, JSON.stringify(stored));
  }

  const scenario = bug.scenario ?? stored[bug.bug];
  const hint = bug.among && "to store a scenario that shows this bug, run again with ONCRD_FIND_SCENARIOS=1";
  expect(scenario, hint).toBeDefined();
  expect(await failureOf(scenario), hint).toMatch(bug.caughtAs);
  remove();
  await (await load()).play(scenario);
}

/** A short scenario that `shows` a bug, as JSON can hold it. */
async function findScenario(among, shows) {
  const asStored = among.map((scenario) => JSON.parse(JSON.stringify(scenario)));
  const property = fc.asyncProperty(asStored, async (scenario) => !(await shows(scenario)));
  const { counterexample } = await fc.check(property, {
    ...searchOf(2000),
    interruptAfterTimeLimit: 100_000,
  });
  return counterexample?.[0];
}
