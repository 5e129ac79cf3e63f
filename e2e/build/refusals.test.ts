import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, runCli } from "../support/cli.js";
import { build, filesIn, tryBuild } from "./support.js";

const task = (prelude = "") => `import { defineTask } from "oncrd";
  ${prelude}
  export default defineTask({ name: "idle", run() {} });`;
const crd = (kind) => `import { defineCRD } from "oncrd";
  export const it = defineCRD({ group: "example.com", kind: "${kind}", versions: { v1: { spec: { type: "object" } } } });`;

/** A project whose module imports the installed package `thing`. */
function using(files) {
  const inPackage = Object.entries({ "package.json": "{}", ...files });
  return project({
    ...Object.fromEntries(inPackage.map(([name, text]) => [`node_modules/thing/${name}`, text])),
    "controllers/a.ts": task('import "thing";'),
  });
}

test.each([
  [
    "a binary that it requires",
    { "index.js": 'exports.load = () => require("./a.node");', "a.node": "" },
    "thing/a.node is a native module",
  ],
  [
    "a binary that it looks for",
    { "index.js": "exports.load = (name) => require(name);", "prebuilds/a.node": "" },
    "thing is a native module (prebuilds/a.node)",
  ],
  [
    "a file beside its own",
    { "index.js": 'require("fs").readFileSync(__dirname + "/words");', words: "" },
    "thing uses __dirname",
  ],
])("a package with %s is named, and --external is the way out", async (_, files, cause) => {
  const folder = using(files);
  const { code, stderr } = await tryBuild(folder);
  expect(code).toBe(1);
  expect(stderr).toContain(cause);
  expect(stderr).toContain("--external thing");
  expect(existsSync(join(folder, "build"))).toBe(false);
  expect((await build(folder, "--external", "thing")).stderr).toBe("");
});

test("a package that may need a file later is bundled, with a note", async () => {
  const { stderr } = await build(using({ "index.js": "exports.load = (name) => require(name);" }));
  expect(stderr).toMatch(/^note: thing chooses a module at run time.* --external thing\.\n$/);
});

test("a build replaces the last one if it succeeds, and touches no file of the user's", async () => {
  const mine = { "build/notes.txt": "mine", "build/crds/theirs.yaml": "kind: CustomResourceDefinition" };
  // A module's timer holds up neither the build nor its trial.
  const folder = project({
    ...mine,
    "controllers/a.ts": task("setInterval(() => {}, 1000);"),
    "controllers/b.ts": crd("Cat"),
  });
  const edit = (file, text) => writeFileSync(join(folder, file), text);
  const output = () => filesIn(join(folder, "build"));
  await build(folder);
  const first = output();

  for (const [text, message] of [
    ["\nconst = 1;", "controllers/b.ts:2:7: Expected identifier"],
    ['import "absent/part";', "cannot find absent. Install it, or leave it out with --external absent."],
    [Buffer.from("\uFEFFexport {};", "utf16le"), "controllers/b.ts:1:1: it is UTF-16. Save it as UTF-8."],
    ['import "oncrd/part";', 'controllers/b.ts:1:8: oncrd exports no "oncrd/part"'],
    ['throw new Error("not today");', "cannot load controllers/b.ts: not today"],
  ]) {
    edit("controllers/b.ts", text);
    expect(await tryBuild(folder)).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  }
  edit("controllers/b.ts", crd("Dog"));
  edit("build/crds/dogs.example.com.yaml", "by hand");
  expect((await tryBuild(folder)).stderr).toContain("dogs.example.com.yaml was not written by oncrd build");
  expect(output()).toEqual({ ...first, "crds/dogs.example.com.yaml": "by hand" });

  edit("controllers/b.ts", crd("Hen"));
  await build(folder);
  expect(Object.keys(output()).filter((name) => !/^(operator|values)/.test(name))).toEqual([
    "crds/dogs.example.com.yaml",
    "crds/hens.example.com.yaml",
    "crds/theirs.yaml",
    "notes.txt",
  ]);
});

test.each([
  ["--external=./local.js", "must be a package's name"],
  ["--external=oncrd", "always bundled"],
  ["--out=", "--out needs a folder"],
  ["--webhook-service=mine", "NAMESPACE/NAME"],
])("%s is refused", async (flag, message) => {
  expect(await runCli(["build", "controllers", flag])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
});

test.each([
  ["no conversion", "", "v2 as v1, unconverted: status.url: the field is removed"],
  [
    "a conversion that forgets it",
    "up: (it) => it, down: (it) => it",
    "v2 to v1 and back: status.url is lost",
  ],
])("a field of the hub that cannot be stored fails the build, with %s", async (_, conversion, cause) => {
  const folder = project({
    "controllers/a.ts": `import { defineController, defineCRD } from "oncrd";
      const [spec, status] = [{ type: "object" }, { type: "object", properties: { url: { type: "string" } } }];
      const Apps = defineCRD({
        group: "example.com", kind: "App", storage: "v1", hub: "v2",
        versions: { v1: { spec, ${conversion} }, v2: { spec, status } },
      });
      export default defineController({ name: "app", for: Apps, reconcile() {} });`,
  });
  const service = ["--webhook-service", "shop/hooks"];
  const { code, stderr } = await tryBuild(folder, ...service);
  expect(code).toBe(1);
  expect(stderr).toContain(cause);
  expect(existsSync(join(folder, "build"))).toBe(false);
  await build(folder, ...service, "--accept", /\[(\w+)\]/.exec(stderr)[1]);
});
