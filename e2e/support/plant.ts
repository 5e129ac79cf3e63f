import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import fc from "fast-check";
import { expect, onTestFinished, vi } from "vitest";

/** Has the next import of one file of the product get an altered copy. */
export async function plant({ file, right, wrong }) {
  const original = fileURLToPath(new URL(`../../${file}`, import.meta.url));
  const source = await readFile(original, "utf8");
  expect(source.split(right), `${file} must contain "${right}" exactly once`).toHaveLength(2);
  const folder = await mkdtemp(join(tmpdir(), "oncrd-planted-"));
  const copy = join(folder, "planted.ts");
  const imported = (_, path) => `from ${JSON.stringify(join(dirname(original), `${path}.ts`))}`;
  await writeFile(copy, source.replace(right, wrong).replace(/from "(\.[^"]+)\.js"/g, imported));
  vi.doMock(original, () => import(copy));
  onTestFinished(async () => {
    vi.doUnmock(original);
    await rm(folder, { recursive: true });
  });
}

/**
 * Searches `among` for a scenario that fails with the edits planted in `src`, and requires it to pass without them.
 * `load` imports the model's `play`.
 */
export async function expectCaught({ edits, caughtAs, among }, load): Promise<void> {
  const playWith = async (planted) => {
    vi.resetModules();
    for (const edit of planted) await plant({ ...edit, file: `src/${edit.file}` });
    return (await load()).play;
  };
  const options = { numRuns: 2000, seed: 1, unbiased: true, endOnFailure: true };
  const property = fc.asyncProperty(among, await playWith(edits));
  const { errorInstance, counterexample } = await fc.check(property, options);
  expect(errorInstance?.message).toMatch(caughtAs);
  const unchanged = await playWith(edits.map((edit) => ({ ...edit, wrong: edit.right })));
  await unchanged(counterexample[0]);
}
