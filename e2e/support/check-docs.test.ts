import { join } from "node:path";
import { expect, test } from "vitest";
import { project, ROOT, runCli } from "./cli.js";

const check = (page, others = {}) =>
  runCli(["page.md"], {
    main: join(ROOT, "scripts/check-docs.js"),
    cwd: project({ "page.md": page, ...others }),
  });
const block = (...lines) => ["```ts", ...lines, "```", ""].join("\n");
const good = block('import { startCluster } from "oncrd/testing";', "const cluster = await startCluster();");

test("blocks are checked apart, and other languages not at all", async () => {
  const page = `${good}${good.replaceAll("\n", "\r\n")}\`\`\`sh\nnpm test\n\`\`\`\n`;
  expect(await check(page)).toMatchObject({ code: 0, stdout: "TypeScript blocks checked: 2\n" });
});

test("a misuse of our declarations fails with the page and its line", async () => {
  const { code, stderr } = await check(
    `# Title\n\n${good}${good.replace("startCluster()", "startCluster(1)")}`,
  );
  expect(code).toBe(1);
  expect(stderr).toMatch(/^page\.md:9:36: error TS/);
});

test("a block cannot lean on the one before it", async () => {
  expect((await check(good + block("cluster.stop();"))).stderr).toContain("Cannot find name 'cluster'");
});

test("a block may import the example, or quote it word for word", async () => {
  const quotation = block("// examples/webapp/controllers/webapp.ts", '  name: "webapp",');
  expect(await check(block('import { WebApps } from "./webapp.js";') + quotation)).toMatchObject({ code: 0 });
  expect(await check(quotation.replace("name", "title"))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(
      "page.md:1: this code block is not in examples/webapp/controllers/webapp.ts",
    ),
  });
});

const checkTutorial = (...blocks) =>
  runCli(["tutorial.md"], {
    main: join(ROOT, "scripts/check-docs.js"),
    cwd: project({ "tutorial.md": blocks.join("") }),
  });

test("a tutorial's blocks are files of the template's project, which must compile after each", async () => {
  const first = block("// controllers/kind.ts", 'export { Greetings } from "./greeting.js";');
  const second = block("// test/kind.test.ts", 'export { Greetings } from "../controllers/kind.js";');
  expect(await checkTutorial(first, second)).toMatchObject({ code: 0, stderr: "" });
  expect((await checkTutorial(second, first)).stderr).toMatch(/^tutorial\.md:3:\d+: error TS2307/);
  expect((await checkTutorial(good)).stderr).toContain("tutorial.md:1: begin this block with its path");
});

test.each([
  ["```ts\nconst a = 1;\n", "page.md:1: this code block is never closed\n"],
  ["No code.\n", "No TypeScript block in page.md\n"],
])("the page %j fails", async (page, stderr) => {
  expect(await check(page)).toMatchObject({ code: 1, stderr });
});

const others = {
  "more/other page.md": "# `ctx.has`, again\n\n## Limits\n\n## Limits\n\n```sh\n# Comment\n```\n",
  "plot.svg": "",
};

test("links pass if they lead to a file, a folder or a heading, and URLs and code are passed over", async () => {
  const page = [
    "# The `top`",
    "[a](#the-top) [b](more) ![c](plot.svg) [d](plot.svg#layer) [e](https://example.com/none.md)",
    "[f](more/other%20page.md#ctxhas-again) [g](<more/other page.md#limits-1>) `[h](none.md)`",
    "```text\n[i](none.md)\n```",
    good,
  ];
  expect(await check(page.join("\n\n"), others)).toMatchObject({ code: 0, stderr: "" });
});

test("each broken link fails with its page and line", async () => {
  const page = [
    "[a text on\ntwo lines](none.md)",
    "![image](none.svg)",
    "| table |\n| - |\n| [cell](#none) |",
    "[by reference][name]",
    "[name]: more/other%20page.md#comment",
    good,
  ];
  const { code, stderr } = await check(page.join("\n\n"), others);
  expect(code).toBe(1);
  expect(stderr.trim().split("\n")).toEqual([
    "page.md:1: the link to none.md is broken: none.md does not exist",
    "page.md:4: the link to none.svg is broken: none.svg does not exist",
    "page.md:8: the link to #none is broken: page.md has no heading with that anchor",
    "page.md:10: the link to more/other%20page.md#comment is broken: more/other page.md has no heading with that anchor",
  ]);
});
