import { waitFor } from "oncrd/testing";
import { expect, test } from "vitest";
import { project, runCli, startCli } from "../support/cli.js";

const controller = (fields: string) =>
  `import { defineController } from "oncrd";\nexport default defineController({ ${fields}, reconcile() {} });`;
const named = (name: string) => controller(`name: "${name}", for: "configmaps"`);
const good = { "c/a.js": named("a") };

// biome-ignore format: one case on each line
const CASES: [string, Record<string, string | Buffer>, string, number, RegExp][] = [
  ["a duplicate name", { ...good, "c/b.js": named("a") }, "c", 1, /c\/b.js: the name "a" is also used in c\/a.js. Rename/],
  ["an invalid name", { "c/a.js": named("My_Name") }, "c", 1, /c\/a.js: .*name must be .*My_Name/],
  ["an unknown field", { "c/a.ts": controller('name: "a", requiresCrd: "a.b.io"') }, "c", 1, /c\/a.ts: .*"requiresCrd". Did you mean "requiresCRD"/],
  ["a Kind for a resource", { "c/a.js": controller('name: "a", requiresCRD: "Certificate"') }, "c", 1, /c\/a.js: .*requiresCRD.*plural/],
  ["a group/version for a resource", { "c/a.js": controller('name: "a", requiresCRD: "b.io/v1"') }, "c", 1, /c\/a.js: .*requiresCRD.*plural/],
  ["a syntax error", { "c/a.ts": "\nconst = 1;" }, "c", 1, /cannot load c\/a.ts: .*a.ts:2:6/],
  [
    "a module in UTF-16",
    { "c/a.ts": Buffer.from("\uFEFFexport default [];", "utf16le") },
    "c",
    1,
    /c\/a.ts: it is UTF-16. Save it as UTF-8./,
  ],
  ["a missing import", { "c/a.js": 'import "./gone.js";' }, "c", 1, /cannot load c\/a.js: .*gone.js/],
  ["a module that throws", { "c/a.js": "null.field;" }, "c", 1, /cannot load c\/a.js: Cannot read/],
  ["a plain object as the export", { "c/a.js": 'export default { name: "a" };' }, "c", 1, /c\/a.js: the default export must be made by defineController/],
  ["an extension in capitals", { ...good, "c/b.TS": named("b") }, "c", 1, /c\/b.TS: write its extension in lower case/],
  ["a folder with no controller", { "c/a.js": "export const a = 1;" }, "c", 1, /c has no controller. Write "export default/],
  ["a path that does not exist", {}, "c", 1, /c does not exist/],
  ["a missing kubeconfig", good, "c --kubeconfig absent", 1, /no kubeconfig at absent. Name one with --kubeconfig/],
  ["an unknown flag", good, "c --leader-elec", 2, /unknown option '--leader-elec'\n\(Did you mean --leader-elect\?\)/],
  ["a wrong duration", good, "c --resync-period 10", 2, /--resync-period: "10" is not a duration/],
  ["a wrong combination", good, "c --leader-elect-renew-deadline 20s", 2, /--leader-elect-renew-deadline \(20s\) must be shorter/],
  ["an unknown name to disable", good, "c --disable b", 2, /--disable: nothing is called "b"/],
];

test.concurrent.for(CASES)("%s gets one clear message", async ([, files, args, status, message], context) => {
  const cleanUp = context.onTestFinished;
  const { code, stdout, stderr } = await runCli(["run", ...args.split(" ")], {
    cwd: project(files, cleanUp),
    cleanUp,
  });
  expect(stderr).toMatch(message);
  expect(stderr).toMatch(/^error: .*\n(\(Did you mean .*\n)?$/);
  expect([code, stdout]).toEqual([status, ""]);
});

test("a folder means its index or else its modules, whichever way they were saved or compiled", async () => {
  const broken = 'throw new Error("this must not be loaded");';
  const cwd = project({
    "flat/bom.ts": `\uFEFF${named("bom").replaceAll("\n", "\r\n")}`,
    "flat/bom.js": broken,
    "flat/helper.js": "export const a = 1;",
    "flat/a.test.ts": broken,
    "flat/a.d.ts": broken,
    "flat/._bom.ts": broken,
    "flat/deeper/a.js": broken,
    "indexed/index.js": 'export { default } from "./chosen.js";',
    "indexed/chosen.js": named("chosen"),
    "indexed/other.js": broken,
    "common/package.json": "{}",
    "common/a.js": `Object.defineProperty(exports, "__esModule", { value: true });
      exports.default = require("oncrd").defineTask({ name: "common", run() {} });`,
  });
  const { stderr } = await runCli(["run", "flat", "flat/bom.ts", "indexed", "common", "--disable=unknown"], {
    cwd,
  });
  expect(stderr).toContain("The names are: bom, chosen, common.");
});

test("SIGTERM ends a start that is stuck in a module", async () => {
  const stuck = 'console.log("loading"); await new Promise(() => setInterval(() => {}, 1000));';
  const cli = startCli(["run", "a.js"], { cwd: project({ "a.js": stuck }) });
  await waitFor(() => cli.stdout);
  expect(await cli.stop()).toMatchObject({ code: 0 });
});
