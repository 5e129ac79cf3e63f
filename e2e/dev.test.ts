import { once } from "node:events";
import { existsSync, mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { waitFor } from "oncrd/testing";
import { afterAll, afterEach, describe, expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { writeKubeconfig } from "../src/testing/kubeconfig.js";
import { runKubectl } from "../src/testing/kubectl.js";
import { reservePorts } from "../src/testing/ports.js";
import { project, ROOT, runCli, startCli } from "./support/cli.js";
import { CONTROLLER_MANAGER } from "./support/controller-manager.js";
import { standInCRD } from "./support/crds.js";
import { attachDebugger } from "./support/debugger.js";
import { leftIn, lives } from "./support/leftovers.js";

const kind = (fields = "", options = "") => `import { defineCRD } from "oncrd";
import { z } from "zod";
export const Apps = defineCRD({
  group: "example.com", kind: "App", storage: "v2", ${options}
  versions: {
    v1: {
      spec: z.object({ size: z.int() }),
      up: ({ spec }) => ({ spec: { replicas: spec.size } }),
      down: ({ spec }) => ({ spec: { size: spec.replicas } }),
    },
    v2: { spec: z.object({ replicas: z.int(), ${fields} }) },
  },
});`;

const FILES = {
  "lib/kind.ts": kind(),
  "lib/word.ts": 'export const word: string = "one";',
  "controllers/app.ts": `import { defineController } from "oncrd";
    import { Apps } from "../lib/kind.js";
    import { word } from "../lib/word.js";
    export default defineController({
      name: "app",
      requiresCRD: Apps,
      reconcile: ({ spec }, { log }) => log.info("seen", { word, ...spec, pid: process.pid }),
    });`,
  "crds/gadgets.yaml": stringify(standInCRD("gadgets.example.com")),
  "controllers/early.js": 'throw new Error("not yet");',
};

function startDev(env = {}, cleanUp = onTestFinished, flags = []) {
  const folder = project(FILES, cleanUp);
  symlinkSync(join(ROOT, "node_modules/zod"), join(folder, "node_modules/zod"));
  const TMPDIR = join(folder, "tmp");
  mkdirSync(TMPDIR);
  const args = ["dev", "controllers", "--crds", "crds", "--log-format", "json", ...flags];
  const cli = startCli(args, { cwd: folder, env: { TMPDIR, ...env }, cleanUp });
  return { cli, folder, leftOver: () => leftIn(TMPDIR) };
}

describe("one session", async () => {
  const cleanUps = [];
  const cleanUp = (step) => cleanUps.unshift(step);
  afterAll(async () => {
    for (const step of cleanUps) await step();
  });
  let usersRequests = 0;
  const usersCluster = createServer((_, response) => response.end(`${++usersRequests}`));
  await once(usersCluster.listen(0, "127.0.0.1"), "listening");
  cleanUp(() => usersCluster.close());
  const { port } = usersCluster.address();
  const users = writeKubeconfig(
    join(project({}, cleanUp), "config"),
    { server: `http://127.0.0.1:${port}` },
    "token",
  );
  const reserved = await reservePorts();
  cleanUp(reserved.release);
  const [inspectPort] = reserved.numbers;
  const { cli, folder, leftOver } = startDev(
    {
      KUBECONFIG: users,
      ONCRD_KUBECONFIG: users,
      ONCRD_CONTEXT: "production",
      ONCRD_LEADER_ELECT: "true",
      USE_EXISTING_CLUSTER: "true",
      KUBERNETES_SERVICE_HOST: "127.0.0.1",
      KUBERNETES_SERVICE_PORT: `${port}`,
    },
    cleanUp,
    ["--inspect-port", `${inspectPort}`],
  );

  const kubeconfig = () => /export KUBECONFIG=(\S+)/.exec(cli.stdout)[1];
  const kubectl = (...args) =>
    runKubectl(args, { KUBECONFIG: kubeconfig(), KUBECACHEDIR: join(folder, "cache") });
  const apply = (object) => {
    writeFileSync(join(folder, "object.json"), JSON.stringify(object));
    return kubectl("apply", "--server-side", "--validate=false", "-f", join(folder, "object.json"));
  };
  const app = (name, size) => ({
    apiVersion: "example.com/v1",
    kind: "App",
    metadata: { name },
    spec: { size },
  });

  /** Writes a file in one step, or deletes it. */
  function write(name, text) {
    if (text === undefined) return rmSync(join(folder, name));
    writeFileSync(join(folder, "saving"), text);
    renameSync(join(folder, "saving"), join(folder, name));
  }

  const nextLine = (match) => cli.waitForLine(match, { count: cli.lines(match).length + 1 });

  /** Waits until the save runs, and gives the next line that matches. */
  async function save(name, text, match = { message: "loaded" }) {
    const lines = Promise.all([nextLine(match), nextLine({ message: "loaded" })]);
    write(name, text);
    return (await lines)[0];
  }

  let size = 100;
  /** The process that reconciles a change now. */
  async function reconciler() {
    await apply(app("a", ++size));
    return (await cli.waitForLine({ message: "seen", replicas: size })).pid;
  }

  afterEach(() => expect(usersRequests).toBe(0));

  test("it says how to reach the cluster once the first load is over, also if that fails", async () => {
    await waitFor(() => cli.stdout.includes("Ctrl-C"), { timeoutMs: 110_000 });
    expect(cli.lines({ level: "error" })).toMatchObject([{ at: "controllers/early.js:1" }]);
    expect(await kubectl("get", "crd", "-o", "name")).toBe("");
  });

  test("it installs the CRDs, serves their conversion, and shows the status", async () => {
    await save("controllers/early.js", undefined);
    expect(await kubectl("get", "crd", "-o", "name")).toMatch(/apps.example.com\n.*gadgets.example.com/);
    await reconciler();
    const [, url] = /The status page is at (\S+)/.exec(cli.stdout);
    expect((await runCli(["status", url])).stdout).toMatch(/app +running/);
    expect((await runCli(["explain", "a", url])).stdout).toContain("default/a");
  });

  test("a save of an imported file runs on the objects that were there, and so does a new schema", async () => {
    await save("lib/word.ts", 'export const word: string = "two";', { message: "seen", word: "two" });
    await save("lib/kind.ts", kind('color: z.string().default("red")'), { message: "seen", color: "red" });
  });

  test("a new module's webhooks are in force once it is loaded, hold up no save, and go with the module", async () => {
    await save(
      "controllers/limit.ts",
      `import { defineWebhook } from "oncrd";
      import { Apps } from "../lib/kind.js";
      export default [Apps, "customresourcedefinitions.apiextensions.k8s.io"].map((kind, index) =>
        defineWebhook({ name: "limit-" + index, for: kind, failurePolicy: "Fail", validate: () => "too many" }));`,
    );
    await expect(apply(app("b", 1))).rejects.toThrow("too many");
    await expect(apply(standInCRD("others.example.com"))).rejects.toThrow("too many");
    const gadgets = standInCRD("gadgets.example.com", { versions: ["v1", "v2"] });
    await save("crds/gadgets.yaml", stringify(gadgets), { message: "installed", crd: "gadgets.example.com" });
    await save("controllers/limit.ts", undefined);
    await apply(app("b", 1));
  });

  test("what cannot be run is shown with its line, and the last good version keeps running", async () => {
    const pid = await reconciler();
    const fails = (message, ...files) => {
      const line = nextLine({ level: "error", message });
      for (const [name, text] of files) write(name, text);
      return line;
    };
    for (const [name, text, message] of [
      ["controllers/bad.ts", "\n\nconst = 1;", /Unexpected token/],
      ["controllers/bad.ts", "interface A {}\n\nJSON.parse('{');", /JSON/],
      ["controllers/bad.ts", '\n\nimport "../far/absent.js";', /Cannot find module/],
      ["controllers/bad.ts", 'import { defineTask } from "oncrd";\n\ndefineTask({ name: "A" });', /name/],
      ["controllers/bad.js", "\n\nconst = 1;", /bad.js: Unexpected token/],
      ["controllers/bad.js", '\n\nimport { absent } from "oncrd";', /absent/],
    ]) {
      // What is beside a .ts file of its name is no module.
      const hider = name.endsWith("js") && existsSync(join(folder, "controllers/bad.ts"));
      const line = await fails(message, [name, text], ...(hider ? [["controllers/bad.ts"]] : []));
      expect(line).toMatchObject({ at: `${name}:3`, source: text.split("\n")[2] });
    }
    await fails(/ended \(3\)/, ["controllers/bad.js", "process.exit(3);"]);
    await fails(/Line 1 of crds.bad.yaml/, ["crds/bad.yaml", "a: ["], ["controllers/bad.js"]);
    await fails(
      /refuses apps.example.com.*immutable.*kubectl delete crd apps.example.com/,
      ["lib/kind.ts", kind("", 'scope: "Cluster",')],
      ["crds/bad.yaml"],
    );
    expect(await reconciler()).toBe(pid);
    await save("lib/kind.ts", kind());
    expect(await reconciler()).not.toBe(pid);
  });

  test("a debugger stops in a controller's source, holds up no save, and can attach again", async () => {
    for (const word of ["first", "second"]) {
      const session = await attachDebugger(inspectPort);
      await reconciler();
      const breakpoint = await session.breakAt("controllers/app.ts", 7);
      // A new object in the stored version, since the paused process answers no conversion.
      await apply({ ...app(word), apiVersion: "example.com/v2", spec: { replicas: ++size } });
      expect(await breakpoint.valueOf("spec.replicas")).toBe(size);
      await breakpoint.removeAndResume();
      await save("lib/word.ts", `export const word = "${word}";`);
      await session.closed;
    }
    expect(cli.stderr).not.toContain("Waiting for the debugger");
  });

  test("a second session is refused the debugger's port", async () => {
    const { stderr } = await runCli(["dev", "controllers", "--inspect-port", `${inspectPort}`], {
      cwd: folder,
    });
    expect(stderr).toContain(`port ${inspectPort}, which is in use`);
  });

  test("a module that never finishes loading does not hold up the next save", async () => {
    write("controllers/spin.js", `console.error('{"message":"spins"}'); for (;;);`);
    await cli.waitForLine({ message: "spins" });
    await save("controllers/spin.js", undefined);
  });

  test("an uncaught exception stops the modules in order, and the next save runs them again", async () => {
    const { pid } = await save(
      "controllers/emitter.js",
      `import { defineController } from "oncrd";
      export default defineController({ name: "emitter", for: "secrets", reconcile() {},
        onStart({ log }) {
          process.on("SIGUSR2", () => { throw new Error("the emitter broke"); });
          log.info("emitting", { pid: process.pid });
        },
        onStop: ({ log }) => log.info("in onStop"),
      });`,
      { message: "emitting" },
    );
    process.kill(pid, "SIGUSR2");
    await cli.waitForLine({ message: "in onStop" });
    await cli.waitForLine({ level: "error", message: "stopped by an uncaught exception: the emitter broke" });
    await save("controllers/emitter.js", undefined);
  });

  test("stored objects can be taken to a new version, and each refusal says how", async () => {
    const path = "controllers/rope.js";
    const v1 = `v1: { spec: z.object({ m: z.int() }),
      up: ({ spec }) => ({ spec: { metres: spec.m } }), down: ({ spec }) => ({ spec: { m: spec.metres } }) },`;
    const ropes = (storage, older) => `import { defineController, defineCRD } from "oncrd";
      import { z } from "zod";
      const Ropes = defineCRD({ group: "example.com", kind: "Rope", hub: "v2", storage: "${storage}",
        versions: { ${older} v2: { spec: z.object({ metres: z.int() }) } } });
      export default defineController({ name: "rope", requiresCRD: Ropes, reconcile() {} });`;
    const oncrd = (...args) => runCli(args, { cwd: folder, env: { KUBECONFIG: kubeconfig() } });
    async function migrate(...flags) {
      await oncrd("crds", path, "--out", "ropes", ...flags);
      return oncrd("migrate", "ropes");
    }

    await save(path, ropes("v1", v1));
    await apply({ apiVersion: "example.com/v2", kind: "Rope", metadata: { name: "a" }, spec: { metres: 7 } });
    expect((await oncrd("diff", path)).stdout).toContain("1 object checked. No change.");
    expect((await migrate("--webhook-service", "a/b")).stderr).toContain('"oncrd dev" installs this CRD');

    const refused = nextLine({ level: "error" });
    write(path, ropes("v2", ""));
    expect((await refused).message).toMatch(/storedVersions.*oncrd migrate -.*kubectl delete crd/);
    expect(await migrate()).toMatchObject({ code: 0 });
    await save(path, `${ropes("v2", "")}\n`);
    expect(await kubectl("get", "rope", "a", "-o", "jsonpath={.spec.metres}")).toBe("7");
  });

  test("a module sees only this cluster, and what it leaves running ends at the next save", async () => {
    const ports = await reservePorts();
    onTestFinished(ports.release);
    const module = (round) => `import { spawn } from "node:child_process";
      import { createServer } from "node:http";
      import { defineTask } from "oncrd";
      createServer((_, response) => response.end("${round}")).listen(${ports.numbers[0]}, "127.0.0.1");
      const { KUBECONFIG, KUBERNETES_SERVICE_HOST, ONCRD_KUBECONFIG } = process.env;
      export default defineTask({ name: "hangs", run({ log }) {
        const pids = [process.pid, spawn("sleep", ["600"]).pid];
        log.info("round ${round}", { pids, env: { KUBECONFIG, KUBERNETES_SERVICE_HOST, ONCRD_KUBECONFIG } });
        return new Promise(() => setInterval(() => {}, 1000));
      } });`;
    const first = await save("controllers/leaves.js", module(1), { message: "round 1" });
    expect(first.env).toEqual({ KUBECONFIG: kubeconfig() });
    await save("controllers/leaves.js", module(2), { message: "round 2" });
    expect(await (await fetch(`http://127.0.0.1:${ports.numbers[0]}`)).text()).toBe("2");
    await waitFor(() => !first.pids.some(lives));
    expect(cli.lines({ level: "warn", message: /cut short/ })).not.toEqual([]);
  });

  test.skipIf(!CONTROLLER_MANAGER)("what a deleted object owned is collected", async () => {
    const { apiVersion, metadata } = JSON.parse(await kubectl("get", "app", "b", "-o", "json"));
    const ownerReferences = [{ apiVersion, kind: "App", name: "b", uid: metadata.uid }];
    await apply({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "child", ownerReferences } });
    await kubectl("delete", "app", "b");
    await waitFor(async () => !(await kubectl("get", "configmap", "child", "--ignore-not-found")));
  });

  // e2e/package ends its own session with Ctrl-C.
  test("a kill leaves nothing behind, not even a module that spins", async () => {
    const running = await reconciler();
    const spins = nextLine({ message: "spins" });
    write(
      "controllers/spin.js",
      'console.error(JSON.stringify({ message: "spins", pid: process.pid })); for (;;);',
    );
    const { pid } = await spins;
    await cli.kill();
    await waitFor(() => leftOver().length === 0 && ![running, pid].some(lives));
  });
});

test("SIGTERM while the cluster starts leaves nothing behind", async () => {
  const { cli, leftOver } = startDev();
  await waitFor(() => leftOver().some((line) => line.includes("--secure-port")));
  expect((await cli.stop("SIGTERM")).code).toBe(0);
  await waitFor(() => leftOver().length === 0);
});

test.for([
  [["absent"], "absent does not exist"],
  [["controllers", "--crds", "absent"], "--crds: absent does not exist"],
  [["controllers", "--inspect-port", "x"], "--inspect-port must be a number from 1024 to 65535"],
  [["controllers", "--kubeconfig", "mine"], "unknown option '--kubeconfig'"],
])("%j is refused before anything starts", async ([args, message]) => {
  const { code, stderr } = await runCli(["dev", ...args], { cwd: project(FILES) });
  expect([code === 0, stderr.split("\n")[0]]).toEqual([false, `error: ${message}`]);
});
