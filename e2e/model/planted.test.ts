import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { LATE_LISTS, scenarios, scenariosOf } from "./scenarios.js";

const BUGS = [
  {
    bug: "an informer released twice",
    file: "cache/shared-cache.ts",
    right: "informer.users.delete(user);",
    wrong: "informer.users.delete(user); informer.users.delete([...informer.users][0]);",
    caughtAs: /^guarantee [1689]/,
  },
  {
    bug: "a CRD keyed by name",
    file: "catalog/crds/fetch.ts",
    right: "incarnation: uid,",
    wrong: "incarnation: metadata.name,",
    caughtAs: /^guarantee 3: \S+ still runs on/,
  },
  {
    bug: "a late list applied after a stop",
    file: "cache/informer.ts",
    right: "if (!signal.aborted) this.#replace(",
    wrong: "this.#replace(",
    caughtAs: /^guarantee 2: a dropped informer of \S+ holds objects/,
    among: scenariosOf(LATE_LISTS),
  },
  {
    bug: "a change during a reconcile forgotten",
    file: "async/work-queue.ts",
    right: "if (again) this.add(key, again);",
    wrong: "",
    caughtAs: /last reconciled|stranded/,
  },
  {
    bug: "a write without a look at the lease",
    file: "run/ctx.ts",
    right: "guard: () => term.check()",
    wrong: "guard: undefined",
    caughtAs: /^guarantee 10: \S+ wrote without the lease/,
  },
  {
    bug: "a timer that outlives its run",
    file: "run/lifetime.ts",
    right: "cancelTimer?.();",
    wrong: "",
    caughtAs: /^guarantee 2: \d+ timers are left/,
  },
];

/** Loads the model over a product in which one file is an altered copy. */
async function playWith(file, right, wrong) {
  const original = fileURLToPath(new URL(`../../src/${file}`, import.meta.url));
  const source = await readFile(original, "utf8");
  expect(source.split(right), `src/${file} must contain "${right}" exactly once`).toHaveLength(2);
  const folder = await mkdtemp(join(tmpdir(), "oncrd-planted-"));
  const copy = join(folder, "planted.ts");
  const imported = (_, path) => `from ${JSON.stringify(join(dirname(original), `${path}.ts`))}`;
  await writeFile(copy, source.replace(right, wrong).replace(/from "(\.[^"]+)\.js"/g, imported));
  vi.resetModules();
  vi.doMock(original, () => import(copy));
  onTestFinished(async () => {
    vi.doUnmock(original);
    await rm(folder, { recursive: true });
  });
  return (await import("./play.js")).play;
}

test.for(BUGS)("the model catches $bug", async ({ file, right, wrong, caughtAs, among = scenarios }) => {
  const play = await playWith(file, right, wrong);
  const options = { numRuns: 2000, seed: 1, unbiased: true, endOnFailure: true };
  const { errorInstance, counterexample } = await fc.check(fc.asyncProperty(among, play), options);
  expect(errorInstance?.message).toMatch(caughtAs);
  // The same scenario with the bug taken out again.
  const unchanged = await playWith(file, right, right);
  await unchanged(counterexample[0]);
});
