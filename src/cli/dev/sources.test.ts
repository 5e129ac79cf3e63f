import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../../../e2e/support/cli.js";
import { scan, untilChanged } from "./sources.js";

const FILES = {
  "controllers/a.ts":
    'import "../lib/b.js"; import "oncrd"; import "pkg"; import "node:fs"; import("../lib/late.js");',
  "lib/b.ts": 'import data from "./data.json"; export default data;',
  "lib/data.json": "{}",
  "lib/late.js": "",
  "lib/unused.ts": "",
  "node_modules/pkg/index.js": 'require("./inner.js");',
  "node_modules/pkg/inner.js": "",
  "crds/a.yaml": "",
};
const pathsIn = (folder) => ({ paths: [join(folder, "controllers")], crds: [join(folder, "crds")] });

test("the sources are the modules, what they import, and the CRD files, and not what editors leave", async () => {
  const leavings = { "controllers/.a.ts.swp": "", "controllers/a.ts~": "", "controllers/a.test.ts": "" };
  const { stamps, flaws } = await scan(pathsIn(project({ ...FILES, ...leavings })));
  expect([...stamps.keys()].map((path) => path.replace(/.*oncrd-\w+\//, "")).sort()).toEqual([
    "controllers/a.ts",
    "crds/a.yaml",
    "lib/b.ts",
    "lib/data.json",
    "lib/late.js",
    "node_modules/pkg/index.js",
  ]);
  expect(flaws).toEqual([]);
});

const put =
  (name, text = "// new") =>
  (at) =>
    writeFileSync(at(name), text);
const inTurn =
  (...steps) =>
  (at) =>
    steps.map((step) => step(at));
const move = (from, to) => (at) => renameSync(at(from), at(to));

test.for([
  ["a write in place", put("lib/b.ts")],
  ["a rename over the file", inTurn(put("lib/tmp"), move("lib/tmp", "lib/b.ts"))],
  ["a backup and a new file", inTurn(move("lib/b.ts", "lib/b.ts~"), put("lib/b.ts"))],
  ["a new module", put("controllers/c.ts")],
  ["a deleted module", (at) => rmSync(at("controllers/a.ts"))],
  ["a deleted folder", (at) => rmSync(at("controllers"), { recursive: true })],
  ["a new CRD file", put("crds/b.yaml")],
  ["a folder that becomes a link", inTurn(move("lib", "old"), (at) => symlinkSync(at("crds"), at("lib")))],
  [
    "a missing import that comes",
    inTurn((at) => mkdirSync(at("far")), put("far/c.ts")),
    'import "../far/c.js";',
  ],
  [
    "the mending of an import that cannot be parsed",
    put("lib/unused.ts"),
    'import "../lib/unused.js";',
    "let =",
  ],
])("%s is a change", async ([, change, main = FILES["controllers/a.ts"], unused = ""], { signal }) => {
  const folder = project({ ...FILES, "controllers/a.ts": main, "lib/unused.ts": unused });
  const changed = untilChanged(pathsIn(folder), await scan(pathsIn(folder)), signal);
  change((name) => join(folder, name));
  await changed;
  expect(signal.aborted).toBe(false);
});
