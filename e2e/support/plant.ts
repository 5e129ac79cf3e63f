import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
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
