import { expect, test, vi } from "vitest";
import { disk } from "./operator.js";
import { onStage } from "./play.js";

const looks = vi.hoisted(() => ({ atManifests: 0 }));

vi.mock("../../../controllers/stacks/manifests.js", async (original) => {
  const { parseManifests } = await original();
  const get = (manifest, field) => {
    looks.atManifests++;
    return manifest[field];
  };
  return {
    parseManifests: async (source) => (await parseManifests(source)).map((each) => new Proxy(each, { get })),
  };
});

/** Two stacks are applied. One is renamed, and then half of its files are removed. */
async function workFor(files: number) {
  const work = {};
  await onStage(async ({ author, cluster, rest }) => {
    const list = vi.spyOn(cluster.client, "list");
    disk.stat.mockClear();
    looks.atManifests = 0;
    for (const folder of ["api", "web"]) {
      for (let n = 0; n < files; n++) author.addFile({ folder, format: "documents", n: n * 48 });
    }
    await rest();
    author.renameFolder({ file: 0, folder: "jobs" });
    await rest();
    for (let n = 0; n < files / 2; n++) author.removeFile({ file: 0 });
    await rest();
    expect(cluster.ids()).toHaveLength(files * 1.5 + 2);
    Object.assign(work, {
      looks: looks.atManifests,
      stats: disk.stat.mock.calls.length,
      lists: list.mock.calls.length,
    });
  });
  return work;
}

test("four times the objects and files take no more than five times the work", async () => {
  const [small, large] = [await workFor(50), await workFor(200)];
  expect(large.looks).toBeLessThan(5 * small.looks);
  expect(large.stats).toBeLessThan(5 * small.stats);
  expect(large.lists).toBe(small.lists);
});
