import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { type Cluster, startCluster } from "../../src/testing/index.js";
import { temporaryFolder } from "../../src/testing/tether.js";
import { ROOT, runCli, startCli } from "../support/cli.js";
import { build, filesIn, projectWith } from "./support.js";

const FILES = {
  "api/greeting.ts": `
    import { defineCRD } from "oncrd";
    import { z } from "zod";
    export const Greetings = defineCRD({
      group: "example.com",
      kind: "Greeting",
      versions: { v1: { spec: z.object({ who: z.string() }) } },
    });
    class Unwelcome extends Error {}
    export function greet(who: string): string {
      if (who === "nobody") throw new Unwelcome(Unwelcome.name);
      return "Hello, " + who;
    }`,
  "controllers/greeting.ts": `
    import { defineController, defineWebhook } from "oncrd";
    import { ConfigMaps } from "oncrd/kinds";
    import { Counter } from "prom-client";
    import { Greetings, greet } from "../api/greeting.js";
    const seen = new Counter({ name: "greetings_seen_total", help: "Greetings." });
    console.log("evaluated");
    export default [
      defineController({
        name: "greeting",
        requiresCRD: Greetings,
        owns: [ConfigMaps],
        async reconcile(greeting, { client }) {
          seen.inc();
          const data = { message: greet(greeting.spec.who) };
          await client.apply(ConfigMaps, { metadata: { name: greeting.metadata.name }, data }, { owner: greeting });
        },
      }),
      defineWebhook({ name: "polite", for: Greetings, validate() {} }),
    ];`,
  "controllers/traces.mjs": `
    import { ConsoleSpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
    new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(new ConsoleSpanExporter())] }).register();`,
};

const cleanUps: (() => Promise<void>)[] = [];
const alone = temporaryFolder();
const main = join(alone.path, "operator.mjs");
let cluster: Cluster;
let folder: string;
let built: Record<string, string>;

beforeAll(async () => {
  folder = projectWith(FILES, (remove) => cleanUps.push(remove));
  [cluster] = await Promise.all([startCluster(), build(folder)]);
  built = filesIn(join(folder, "build"));
  copyFileSync(join(folder, "build/operator.mjs"), main);
});
afterAll(() => Promise.all([cluster.stop(), alone.remove(), ...cleanUps.map((remove) => remove())]));

const greeting = (who) => ({
  apiVersion: "example.com/v1",
  kind: "Greeting",
  metadata: { namespace: "default", name: who },
  spec: { who },
});

async function start(script, ...flags) {
  const kubeconfig = await cluster.kubeconfigFor({ rules: parse(built["values.yaml"]).rbac.rules });
  await cluster.installCRD(built["crds/greetings.example.com.yaml"]);
  return startCli(["run", "--webhook-bind-address=0", ...flags], {
    main: script,
    cwd: alone.path,
    kubeconfig,
  });
}

test("it writes one small file of one-byte text, with none of the tools in it", () => {
  expect(Object.keys(built)).toEqual([
    "crds/greetings.example.com.yaml",
    "operator.mjs",
    "operator.mjs.map",
    "values.yaml",
  ]);
  const code = built["operator.mjs"];
  expect(code.length).toBeLessThan(3_000_000);
  expect(code.match(/.{0,20}[\u0100-\uffff]/)?.[0]).toBeUndefined();
  expect(
    code.match(
      /createJiti|ESBUILD_BINARY_PATH|json-schema-to-typescript|does not come back|crdManifest|kube-apiserver --/,
    )?.[0],
  ).toBeUndefined();
  // Operators of rxjs that nothing uses, and imports of Node's modules, which would all be loaded at start.
  expect(code.match(/windowToggle|from ?"(node:\w+|http)"/)?.[0]).toBeUndefined();
  expect(JSON.parse(built["operator.mjs.map"]).sources.sort()).toEqual(
    Object.keys(FILES).map((file) => `../${file}`),
  );
});

test("the same project gives the same bytes from another place, folder and --out", async () => {
  const nested = Object.entries({ ...FILES, "package.json": '{ "type": "module" }' });
  const other = projectWith(Object.fromEntries(nested.map(([name, text]) => [`a b/é/${name}`, text])));
  const { code, stderr } = await runCli([
    "build",
    join(other, "a b/é/controllers"),
    "--out",
    join(other, "out"),
  ]);
  expect(code, stderr).toBe(0);
  const again = filesIn(join(other, "out"));
  expect(Object.keys(built).filter((name) => again[name] !== built[name])).toEqual([]);
});

test("alone in a folder, with the rights in its values, it reconciles, explains, counts and traces", async () => {
  const operator = await start(main, "--tracing", "--metrics-bind-address=127.0.0.1:0");
  await cluster.apply(greeting("world"));
  const child = { apiVersion: "v1", kind: "ConfigMap", metadata: greeting("world").metadata };
  await expect.poll(async () => (await cluster.get(child))?.data).toEqual({ message: "Hello, world" });
  await expect.poll(() => operator.stdout).toContain("reconcile greeting");
  const metrics = await operator.metrics();
  expect(metrics).toMatch(/^greetings_seen_total [1-9]/m);
  expect(metrics).toContain("controller_runtime_reconcile_total");
  expect(await (await operator.fetch("/")).text()).toContain("Objects in trouble");

  const url = `http://${await operator.address()}`;
  const { stdout } = await runCli(["status", url], { main });
  expect(stdout).toMatch(/^greeting +running/m);
  expect(stdout).not.toContain("evaluated");
  expect((await runCli(["explain", "default/world", url], { main })).stdout).toContain(
    "configmaps default/world",
  );
  expect((await operator.stop()).code).toBe(0);
  expect(operator.lines({ level: /warn|error/ })).toEqual([]);
});

test("an uncaught exception stops it in order, with status 1", async () => {
  const project = projectWith({
    "controllers/emitter.js": `
      import { defineTask } from "oncrd";
      export default defineTask({ name: "emitter", run({ log, stopping }) {
        stopping.addEventListener("abort", () => log.info("told to stop"));
        setImmediate(() => { throw new Error("the emitter broke"); });
      } });`,
  });
  await build(project);
  const operator = await start(join(project, "build/operator.mjs"));
  await operator.waitForLine({ message: "told to stop" });
  expect(await operator.exited).toMatchObject({ code: 1 });
});

test("a logged stack names the project's files and classes, and without the map it names the bundle", async () => {
  await cluster.apply(greeting("nobody"));
  const stackFrom = async (script) => (await (await start(script)).waitForLine({ error: "Unwelcome" })).stack;
  const stack = await stackFrom(join(folder, "build/operator.mjs"));
  expect(stack).toContain("at greet (api/greeting.ts:11:35)");
  expect(stack.match(/controllers\/.*/g)).toEqual(["controllers/greeting.ts:15:35)"]);
  expect(await stackFrom(main)).toMatch(/at greet \(file:.*operator\.mjs:\d+:\d+\)/);
});

test("a module shares oncrd's rxjs and gets Node's modules, however it imports them, and its closures keep their names", async () => {
  const project = projectWith({
    "controllers/imports.mjs": `
      import fs, * as wholeFs from "fs";
      import { readFileSync } from "node:fs";
      import { defineTask, Manager } from "oncrd";
      import rxjs, { Observable } from "rxjs";
      import { map } from "rxjs/operators";
      const closure = () => {};
      console.log(
        fs.readFileSync === readFileSync && wholeFs.default === fs,
        rxjs.map === map && new Manager({ controllers: [] }).status$ instanceof Observable,
        closure.name,
      );
      export default defineTask({ name: "task", run: closure });`,
  });
  await build(project);
  const { stdout } = await runCli(["load"], { main: join(project, "build/operator.mjs") });
  expect(stdout).toBe("true true closure\n");
});

test("the packages that it loads on demand make a certificate and speak to a SOCKS proxy", async () => {
  const own = (path) => JSON.stringify(join(ROOT, "dist/src", path));
  const project = projectWith({
    "controllers/lazy.mjs": `
      import { X509Certificate } from "node:crypto";
      import { once } from "node:events";
      import { createServer } from "node:net";
      import { defineTask } from "oncrd";
      import { TunnelAgent } from ${own("kube/tunnels.js")};
      import { makeCertificate } from ${own("servers/webhooks/certificate/make.js")};
      console.log(new X509Certificate((await makeCertificate(["hooks.example"])).cert).subjectAltName);
      const proxy = createServer().listen(0, "127.0.0.1");
      await once(proxy, "listening");
      const url = "socks5://127.0.0.1:" + proxy.address().port;
      new TunnelAgent(new URL("http://127.0.0.1:1"), { url }, {}, {}).connect();
      const [socket] = await once(proxy, "connection");
      const [greeting] = await once(socket, "data");
      console.log("SOCKS", greeting[0]);
      export default defineTask({ name: "task", run() {} });`,
  });
  await build(project);
  const { stdout } = await runCli(["load"], { main: join(project, "build/operator.mjs") });
  expect(stdout).toBe("DNS:hooks.example\nSOCKS 5\n");
});

test("it has no tools, and takes no paths", async () => {
  expect(await runCli(["rbac"], { main })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("unknown command"),
  });
  expect(await runCli(["run", "controllers"], { main })).toMatchObject({ code: 2 });
});

test("its values have the rights of oncrd rbac, and its webhooks", async () => {
  const { rbac, webhook } = parse(readFileSync(join(folder, "build/values.yaml"), "utf8"));
  const printed = await runCli(["rbac", "--rules", "controllers"], { cwd: folder });
  expect(rbac).toEqual(parse(printed.stdout.replace("evaluated\n", "")).rbac);
  expect(webhook).toMatchObject({ enabled: true, validating: [{ path: "/validate/polite" }], mutating: [] });
});
