import { join } from "node:path";
import { expect } from "vitest";
import { stringify } from "yaml";
import { project, startCli } from "../support/cli.js";
import { object, secret, startSites } from "./support.js";

const { cluster, test } = await startSites();

const times = (count, text) => Array.from({ length: count }, (_, n) => text(n)).join("");
// Its CRD is absent, so that what is read is not sent.
const widget = (name, fields) => object("example.com/v1", "Widget", name, fields);
const HEAD = stringify(widget("a"));
const ITEM = stringify([
  widget("NAME", {
    spec: {
      selector: { matchLabels: { app: "web" } },
      template: {
        metadata: { labels: { app: "web" } },
        spec: { containers: [{ name: "web", image: "nginx:1.27", ports: [{ containerPort: 80 }] }] },
      },
    },
  }),
]);

const TOO_LARGE = "a document has more than 400000 tokens. Split it.";
const LIST = `kind: List\nitems:\n${times(6000, (n) => ITEM.replace("NAME", `w${n}`))}`;

const STACKS = {
  list: [LIST, "0 of 6000 objects"],
  // Each of these is just within the limit.
  items: [`${HEAD}spec: [${"1,".repeat(180_000)}]`, "0 of 1 object applied"],
  nested: [
    times(2, (n) => `---\n${stringify(widget(`n${n}`))}spec: [${"[[[[[[[[]]]]]]]],".repeat(15_900)}]\n`),
    "0 of 2 objects",
  ],
  quoted: [`${HEAD}spec: [${`"${"a".repeat(1000)}",`.repeat(4600)}]`, "0 of 1 object applied"],
  commas: [`${HEAD}spec: [${",".repeat(399_000)}]`, "Unexpected , in flow sequence"],
  // And these are far past it.
  brackets: [`${HEAD}spec: [${"[[[[[[[[]]]]]]]],".repeat(400_000)}]`, TOO_LARGE],
  lines: [`${HEAD}spec: |\n${" a\n".repeat(2_700_000)}`, TOO_LARGE],
};

test("large files are read or refused within the chart's memory, and other stacks go on", {
  timeout: 300_000,
}, async ({ site }) => {
  for (const [name, [text]] of Object.entries(STACKS)) site.write(`${name}/a.yaml`, text);
  for (let n = 0; n < 20; n++) {
    site.write(`aliases/${n}.yaml`, `${HEAD}spec: [&a ${"a".repeat(20_000)}${", *a".repeat(200)}]`);
  }
  const own = (name) => secret(name, { metadata: { namespace: site.namespace } });
  site.write("web/a.yaml", own("a"));
  site.write("web/b.yaml", own("b"));
  const options = JSON.stringify({ directory: site.directory, pruneDelayMs: 0 });
  const folder = project({
    "main.js": `import { stacks } from "oncrd/controllers";
      process.on("exit", () => console.log(process.resourceUsage().maxRSS));
      export default stacks(${options});`,
  });
  const cli = startCli(["run", join(folder, "main.js")], {
    kubeconfig: cluster.kubeconfig,
    nodeArgs: ["--max-old-space-size=256"],
  });
  const says = (name, text) =>
    expect
      .poll(async () => (await cli.status()).controllers.find(({ instance }) => instance === name)?.message, {
        timeout: 200_000,
        interval: 100,
      })
      .toContain(text);

  await says("web", "2 of 2 objects applied");
  await says("aliases", "the directory's manifests take more than 64 MiB");
  for (const [name, [, message]] of Object.entries(STACKS)) await says(name, message);
  site.remove("web/b.yaml");
  await says("web", "aliases cannot be read, and may need it");
  site.remove("aliases");
  await site.gone(own("b"));

  cli.process.kill("SIGTERM");
  const { code, stdout } = await cli.exited;
  expect(code).toBe(0);
  expect(Number(stdout) / 1024).toBeLessThan(512);
});
