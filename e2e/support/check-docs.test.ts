import { join } from "node:path";
import { expect, test } from "vitest";
import { project, ROOT, runCli } from "./cli.js";

const check = (page) =>
  runCli(["page.md"], { main: join(ROOT, "scripts/check-docs.js"), cwd: project({ "page.md": page }) });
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

test.each([
  ["```ts\nconst a = 1;\n", "page.md:1: this code block is never closed\n"],
  ["No code.\n", "No TypeScript block in page.md\n"],
])("the page %j fails", async (page, stderr) => {
  expect(await check(page)).toMatchObject({ code: 1, stderr });
});
