import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { defineController, defineCRD, resource } from "oncrd";
import { startCluster } from "oncrd/testing";
import { afterAll, expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { z } from "zod";
import { readCrdFiles } from "../../src/cli/crd-files.js";
import { compareCrds } from "../../src/cli/crds/compare.js";
import { definitionOf } from "../../src/definitions/crd/definition.js";
import { crdManifest } from "../../src/definitions/crd/manifest.js";
import { project, ROOT, runCli } from "../support/cli.js";
import { standInCRD } from "../support/crds.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());

/** Text that YAML 1.1, or a careless writer, would take for something else. */
const WORDS = [
  "no",
  "on",
  "1e3",
  "0o17",
  "1_000",
  "1:30",
  "2030-01-02",
  "~",
  "=",
  "<<",
  "a: #b",
  "a\n---\n b\n",
];

const DESCRIPTION = `${WORDS.join(" ")}a\u0085b\u2028c`;

const apps = (image = "z.string()") => `
  import { defineCRD } from "oncrd";
  import { z } from "zod";
  const words = ${JSON.stringify(WORDS)};
  export const Apps = defineCRD({
    group: "example.com", kind: "App", shortNames: ["ap"], categories: ["shop"], storage: "v1",
    versions: {
      v1beta1: { spec: z.object({ image: z.string() }), deprecated: "Use v1." },
      v1: {
        spec: z.object({ image: ${image}, replicas: z.int().default(1), y: z.enum(words).describe(${JSON.stringify(DESCRIPTION)}).optional() }),
        status: z.object({ replicas: z.int().optional() }),
        columns: [{ name: "Replicas", jsonPath: ".spec.replicas" }],
        scale: { specReplicasPath: ".spec.replicas", statusReplicasPath: ".status.replicas" },
        rules: [{ rule: "self.spec.replicas < 5", message: "too many" }],
      },
    },
  });`;

const CONTROLLER = `
  import { defineController, defineCRD } from "oncrd";
  import { Apps } from "../apps.js";
  const version = { spec: { type: "object" } };
  const Parts = defineCRD({
    group: "example.com", kind: "Part", storage: "v2",
    versions: { v1: { ...version, up: (part) => part, down: (part) => part }, v2: version },
  });
  export default defineController({ name: "app", requiresCRD: Apps, owns: [Parts], reconcile() {} });`;

const lossy = (conversion = "") => `
  import { defineCRD } from "oncrd";
  const spec = (field) => ({ type: "object", properties: { [field]: { type: "string" } } });
  export const Apps = defineCRD({
    group: "example.com", kind: "App", storage: "v2",
    versions: { v1: { spec: spec("a"), ${conversion} }, v2: { spec: spec("b") } },
  });`;

function projectWith(files) {
  const cwd = project(files);
  symlinkSync(join(ROOT, "node_modules/zod"), join(cwd, "node_modules/zod"));
  return { cwd, crds: (...args) => runCli(["crds", ...args], { cwd }) };
}

test("it prints and writes the same CRDs, those that are exported and those that are used", async () => {
  const { cwd, crds } = projectWith({ "apps.js": apps(), "controllers/app.ts": CONTROLLER });
  const service = ["--webhook-service", "shop/hooks"];
  const printed = await crds("controllers", "apps.js", ...service);
  expect(await crds("controllers", "--out", "a/b", ...service)).toMatchObject({ code: 0, stdout: "" });
  const names = readdirSync(join(cwd, "a/b"));
  expect(names).toEqual(["apps.example.com.yaml", "parts.example.com.yaml"]);
  expect(names.map((name) => readFileSync(join(cwd, "a/b", name), "utf8")).join("---\n")).toBe(
    printed.stdout,
  );
  expect(parseAllDocuments(printed.stdout)[1].toJS().spec.conversion.webhook.clientConfig).toEqual({
    service: { namespace: "shop", name: "hooks", path: "/convert/parts.example.com" },
  });
  await cluster.kubectl("apply", "--dry-run=server", "-f", join(cwd, "a/b"));
  expect(await crds("controllers", "--check", "a")).toMatchObject({ code: 0 });
});

test("kubectl installs a CRD that does what was defined, and --check compares with the cluster's", async () => {
  const { cwd, crds } = projectWith({
    "apps.js": apps(),
    "next.js": apps("z.string().max(9), host: z.string()"),
  });
  await crds("apps.js", "--out", "crds");
  await cluster.kubectl("apply", "-f", join(cwd, "crds"));
  await cluster.kubectl("wait", "--for=condition=Established", "crd/apps.example.com");
  const app = (spec) =>
    cluster.apply({ apiVersion: "example.com/v1", kind: "App", metadata: { name: "web" }, spec });
  await expect(app(undefined)).rejects.toThrow("spec: Required value");
  await expect(app({ image: "a", replicas: 5 })).rejects.toThrow("too many");
  expect((await app({ image: "a" })).spec).toEqual({ image: "a", replicas: 1 });
  await cluster.kubectl("scale", "ap/web", "--replicas=3");
  expect(await cluster.kubectl("get", "shop")).toMatch(/^NAME +REPLICAS\nweb +3\n/);
  const { versions } = JSON.parse(await cluster.kubectl("get", "crd/apps.example.com", "-o", "json")).spec;
  expect(versions[0]).toMatchObject({ deprecated: true, deprecationWarning: "Use v1." });
  expect(versions[1].schema.openAPIV3Schema.properties.spec.properties.y).toEqual({
    type: "string",
    enum: WORDS,
    description: DESCRIPTION,
  });

  writeFileSync(join(cwd, "live.json"), await cluster.kubectl("get", "crd", "-o", "json"));
  writeFileSync(join(cwd, "live.yaml"), await cluster.kubectl("get", "crd", "-o", "yaml"));
  expect(await crds("apps.js", "--check", "live.json")).toMatchObject({ code: 0, stderr: "" });
  const { code, stderr } = await crds("next.js", "--check", "live.yaml", "--out", "next");
  expect(code).toBe(1);
  const [first, second] = stderr.match(/(?<=\[)\w{10}(?=\])/g);
  expect(stderr.split("\n")).toEqual([
    expect.stringContaining("2 changes would lose or refuse stored data"),
    `  [${first}] apps.example.com v1: spec.host: it becomes required`,
    `  [${second}] apps.example.com v1: spec.image: its maxLength changes from none to 9`,
    "To go ahead in spite of one, give its ID to --accept.",
    "",
  ]);
  expect(existsSync(join(cwd, "next"))).toBe(false);
  // The IDs are the same against the files as against the cluster.
  expect(await crds("next.js", "--check", "crds", "--accept", first, "--accept", second)).toMatchObject({
    code: 0,
    stdout: "No other change would lose or refuse stored data.\n",
    stderr: expect.stringContaining(`note: accepted ${first}: apps.example.com v1: spec.host`),
  });
});

test.for([
  [["empty.js"], 1, "empty.js has no CRD. Export the result of defineCRD"],
  [["controllers"], 1, "Give --webhook-service NAMESPACE/NAME"],
  [["apps.js", "--webhook-service", "hooks"], 2, "Write NAMESPACE/NAME"],
  [["lossy.js"], 1, 'v1 as v2, unconverted: spec.a: the field is removed. Add "up" and "down".'],
  [["apps.js", "--out", "empty.js"], 1, "cannot write to empty.js"],
  [["apps.js", "--check", "missing"], 1, "missing does not exist"],
])("crds %j is refused", async ([args, code, message]) => {
  const { crds } = projectWith({
    "empty.js": "",
    "lossy.js": lossy(),
    "apps.js": apps(),
    "controllers/app.ts": CONTROLLER,
  });
  expect(await crds(...args)).toMatchObject({ code, stdout: "", stderr: expect.stringContaining(message) });
});

test("--check converts objects there and back", async () => {
  const { crds } = projectWith({
    "apps.js": lossy("up: () => ({ spec: {} }), down: ({ spec }) => ({ spec: { a: spec.b } })"),
  });
  await crds("apps.js", "--out", "old", "--webhook-service", "shop/hooks");
  expect(await crds("apps.js", "--check", "old")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("apps.example.com v1 to v2 and back: spec.a is lost"),
  });
});

test("--check against other people's CRDs does not claim to have compared", async () => {
  const { crds } = projectWith({
    "apps.js": apps(),
    "old.json": JSON.stringify(standInCRD("apps.example.org")),
  });
  expect(await crds("apps.js", "--check", "old.json")).toMatchObject({
    code: 0,
    stdout: "Nothing was compared: no CRD in old.json is of the same group as these.\n",
  });
});

test.for([
  ["Defined", (Kind) => Kind, [1, 2]],
  ["Named", ({ name }) => resource(name), [undefined, undefined]],
])("setStatus records the generation only for a kind from defineCRD: %s", async ([kind, refOf, expected]) => {
  const Kind = defineCRD({
    group: "status.example.com",
    kind,
    versions: { v1: { spec: z.object({ n: z.int() }) } },
  });
  await cluster.installCRD(crdManifest(definitionOf(Kind)));
  const reconcile = (_, { setStatus }) =>
    setStatus({ conditions: [{ type: "Ready", status: "True", reason: "Done" }] });
  await cluster.runManager({
    controllers: [defineController({ name: "c", requiresCRD: refOf(Kind), reconcile })],
  });
  for (const [n, generation] of expected.entries()) {
    const object = await cluster.apply({
      apiVersion: "status.example.com/v1",
      kind,
      metadata: { name: "a" },
      spec: { n },
    });
    expect((await cluster.waitForCondition(object, "Ready")).status.observedGeneration).toBe(generation);
  }
});

test.skipIf(!process.env.ONCRD_REAL_CRDS)(
  "a real CRD's schema passes through, and refuses nothing new",
  async () => {
    const crds = (await readCrdFiles([process.env.ONCRD_REAL_CRDS])).map(({ crd }) => crd);
    const outcomes = crds.flatMap((old) => {
      const { group, names, scope } = old.spec;
      const stored = old.spec.versions.find(({ storage }) => storage);
      const { spec } = stored.schema.openAPIV3Schema.properties;
      if (!spec) return [];
      const Kind = defineCRD({
        group,
        kind: names.kind,
        plural: names.plural,
        scope,
        versions: { [stored.name]: { spec } },
      });
      const manifest = crdManifest(definitionOf(Kind));
      const before = { ...old, spec: { ...old.spec, versions: [stored] } };
      return {
        manifest,
        breaking: compareCrds([before], [manifest]).breaking.filter(({ text }) => /: spec[.[]/.test(text)),
      };
    });
    expect(outcomes.length).toBeGreaterThan(0);
    expect(outcomes.flatMap(({ breaking }) => breaking)).toEqual([]);
    for (const { manifest } of outcomes) {
      const metadata = {
        ...manifest.metadata,
        annotations: { "api-approved.kubernetes.io": "unapproved, a test" },
      };
      await cluster.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions?dryRun=All", {
        ...manifest,
        metadata,
      });
    }
  },
);
