import { execFile } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, describe, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { types } from "../src/cli/types/command.js";
import { renderTypes } from "../src/cli/types/render.js";
import { InputError } from "../src/input/validation.js";
import { startCluster } from "../src/testing/index.js";
import { project, ROOT, runCli } from "./support/cli.js";
import { REAL_CRDS, realCRD, standInCRD } from "./support/crds.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());

const string = { type: "string" };
const object = (properties, more) => ({ type: "object", properties, ...more });
const crdOf = (name, spec, options) => standInCRD(name, { schema: object({ spec }), ...options });
const render = (...crds) => renderTypes(crds.map((crd) => ({ crd, origin: "a.yaml" })));
const PRESERVED = { "x-kubernetes-preserve-unknown-fields": true };

/** What `tsc --strict` says of a project's `check.ts`, and of all that it imports. */
function complaintsOf(cwd) {
  const compilerOptions = {
    strict: true,
    noUnusedLocals: true,
    verbatimModuleSyntax: true,
    module: "nodenext",
    skipLibCheck: true,
    noEmit: true,
    types: [],
  };
  writeFileSync(join(cwd, "tsconfig.json"), JSON.stringify({ compilerOptions, files: ["check.ts"] }));
  return new Promise((resolve) => {
    const tsc = join(ROOT, "node_modules/typescript/bin/tsc");
    execFile(process.execPath, [tsc], { cwd }, (error, output) =>
      resolve(error ? output || error.message : ""),
    );
  });
}

const checkOf = (body) => `import type { Client } from "oncrd";
import * as types from "./types/index.js";
declare const client: Client;
const metadata = { name: "a" };
${body}`;
const refused = (line) => `// @ts-expect-error\n${line}`;

const widgetSpec = object(
  {
    size: { type: "integer", description: "How big it is." },
    mode: { type: "string", enum: ["Fast", "Slow"], default: "Fast" },
    note: { type: "string", nullable: true },
    port: { "x-kubernetes-int-or-string": true, anyOf: [{ type: "integer" }, string] },
    hosts: { type: "array", minItems: 1, maxItems: 3, items: { type: "string", enum: ["a", "b"] } },
    limits: { type: "object", additionalProperties: { type: "number" } },
    empty: { type: "object" },
    anything: PRESERVED,
    open: object({ max_size: { type: "integer" }, ref: string }, PRESERVED),
    template: { type: "object", "x-kubernetes-embedded-resource": true, ...PRESERVED },
    either: object({ a: string, b: string }, { oneOf: [{ required: ["a"] }, { required: ["b"] }] }),
    _default: { type: "boolean" },
  },
  { required: ["size", "mode"] },
);
const widgets = crdOf("widgets.example.com", widgetSpec, {
  versions: ["v1", "v2", { name: "v3", served: false }],
});
widgets.spec.versions[1].schema = { openAPIV3Schema: object({ spec: object({ size: string }) }) };

/** Each is also given to the server, which must agree. */
const GOOD = [
  { size: 1 },
  { size: 1, mode: "Slow", note: null, port: "http", hosts: ["a", "b"], limits: { cpu: 0.5 }, empty: {} },
  { size: 1, port: 80, anything: [1, { a: null }], open: { max_size: 1, other: [] }, either: { b: "" } },
  {
    size: 1,
    template: { apiVersion: "v1", kind: "Pod", metadata: { labels: {} }, spec: {} },
    _default: true,
  },
];
const BAD = [
  {},
  ...[
    { size: "1" },
    { size: null },
    { sise: 1 },
    { mode: "fast" },
    { port: true },
    { hosts: "a" },
    { hosts: ["c"] },
    { limits: { cpu: "1" } },
    { empty: { a: 1 } },
    { open: { max_size: "1" } },
    { template: { spec: {} } },
    { either: { a: "", c: "" } },
  ].map((fields) => ({ size: 1, ...fields })),
];

describe("the types", () => {
  test("take the objects that the server takes, and no others", async () => {
    await cluster.installCRD(widgets);
    const path = "/apis/example.com/v1/namespaces/default/widgets?fieldValidation=Strict&dryRun=All";
    const widget = { apiVersion: "example.com/v1", kind: "Widget", metadata: { name: "a" } };
    const send = (spec) => cluster.request("POST", path, { ...widget, spec });
    for (const spec of GOOD) await send(spec);
    for (const spec of BAD) await expect(send(spec), JSON.stringify(spec)).rejects.toThrow();

    const create = (spec) =>
      `await client.create(types.Widgets, { metadata, spec: ${JSON.stringify(spec)} });`;
    const lines = [
      ...GOOD.map(create),
      ...BAD.map(create).map(refused),
      "const spec: types.WidgetSpec = { size: 1 };",
      "const widget: types.Widget = await client.apply(types.Widgets, { metadata, spec });",
      'await client.apply(types.Widgets, { metadata, spec: { mode: "Slow" } }, { owner: widget });',
      "await client.patch(types.WidgetsV1, widget, { spec: { limits: { cpu: null } } });",
      'await client.apply(types.WidgetsV2, { metadata, spec: { size: "large" } });',
      refused('await client.apply(types.Widgets, { metadata, spec: { size: "large" } });'),
      refused("await client.apply(types.Widgets, { metadata, spec: { sise: 1 } });"),
      refused("types.WidgetsV3;"),
    ];
    const code = await render(widgets);
    expect(code).toContain("  /**\n   * How big it is.\n   */\n  size: number;");
    expect(
      await complaintsOf(project({ "types/index.ts": code, "check.ts": checkOf(lines.join("\n")) })),
    ).toBe("");
  });

  test("keep a CRD's text as text, and read nothing that it refers to", async () => {
    const code = "export const injected = 1;";
    const texts = [
      `*/ ${code} /*`,
      `**// ${code}`,
      `\r*/\u2028${code}`,
      "\nexport interface Root {}",
      `"; ${code} "`,
      "` \\",
      "\u202e\u001b\0",
      "$& $1",
      "@ts-ignore @internal",
    ];
    const keywords =
      "$ref $id id $defs definitions properties items required type enum title description default const tsType tsEnumNames extends anyOf nullable additionalProperties patternProperties length __proto__ new";
    const odd = [...texts, ...keywords.split(" "), "", "a-b", "0", "[k: string]"];
    const folder = project({ "other.json": JSON.stringify(object({ fromAnotherFile: string })) });
    const extras = {
      $ref: join(folder, "other.json"),
      tsType: `1; ${code}`,
      title: "Titled",
      id: "a",
      $id: "b",
      tsEnumNames: [code],
      extends: [string],
      definitions: { Titled: string },
    };
    const each = (schema) => Object.fromEntries(odd.map((name) => [name, schema]));
    const description = texts.join("");
    const spec = object(
      {
        flat: object(each({ ...extras, ...string, description })),
        nested: object(each(object(each(string), { nullable: true })), { required: odd }),
        values: {
          type: "array",
          description,
          items: { type: "string", description, enum: [...texts, { $ref: extras.$ref }] },
        },
        bare: extras,
      },
      { ...extras, description },
    );
    const kinds = ["Resource", "ObjectMeta", "Record", "Root", "K8sGPT", "RootSpec"];
    const crds = kinds.map((kind, index) =>
      crdOf(`${kind.toLowerCase()}s.example.com`, index ? object({}) : spec, { kind }),
    );
    crds[0].spec.versions[0].schema.openAPIV3Schema.description = description;
    const output = await render(...crds);
    expect(output).not.toMatch(/fromAnotherFile|Titled|^ *\*.*@internal|[^\P{C}\n]/mu);

    const sample = { flat: each("a"), nested: each({ id: "a" }), values: texts, bare: 1 };
    const lines = [
      `await client.create(types.Resources, { metadata, spec: ${JSON.stringify(sample)} });`,
      ...odd.map((name) =>
        refused(`void ({ ${JSON.stringify(name)}: 1 } satisfies types.ResourceSpec["flat"]);`),
      ),
      "export const others: [types.K8sGPT, types.Root, types.RootSpec] = [{ metadata }, { metadata }, { metadata }];",
    ];
    const cwd = project({ "types/index.ts": output, "check.ts": checkOf(lines.join("\n")) });
    expect(await complaintsOf(cwd)).toBe("");
    const exported = Object.keys(await import(join(cwd, "types/index.ts")));
    expect(exported.sort()).toEqual(kinds.map((kind) => `${kind}s`).sort());
  });

  test.skipIf(!REAL_CRDS)("of real CRDs take their samples, and refuse a mistyped field", async () => {
    const lines = readdirSync(join(REAL_CRDS, "samples")).flatMap((file) => {
      const sample = parse(realCRD(`samples/${file}`));
      const constant = `types.${sample.kind}${sample.kind.endsWith("s") ? "es" : "s"}`;
      const [first] = Object.keys(sample.spec);
      const call = (method, fields) =>
        `await client.${method}(${constant}, ${JSON.stringify({ ...sample, spec: { ...sample.spec, ...fields } })});`;
      return ["create", "apply"].flatMap((method) => [
        call(method),
        refused(call(method, { [first]: true })),
        refused(call(method, { [`${first}z`]: 1 })),
      ]);
    });
    expect(lines.length).toBeGreaterThan(0);
    const cwd = project({ "check.ts": checkOf(`void metadata;\n${lines.join("\n")}`) });
    const { stdout } = await runCli(["types", REAL_CRDS]);
    expect(await runCli(["types", REAL_CRDS, "--out", "types/index.ts"], { cwd })).toMatchObject({
      code: 0,
      stderr: "",
    });
    expect(readFileSync(join(cwd, "types/index.ts"), "utf8") === stdout).toBe(true);
    expect(await complaintsOf(cwd)).toBe("");
  });

  const nest = (depth, wrap) => (depth ? wrap(nest(depth - 1, wrap)) : string);
  test.each([
    [
      object({ a: { type: "strnig" } }),
      /a.yaml: v1's openAPIV3Schema.properties.spec.properties.a.type must be "object" or/,
    ],
    [object({ a: "string" }), /properties.a must be a mapping/],
    [object({ a: string }, { required: true }), /spec.required must be an array/],
    [nest(100, (a) => object({ a })), /nested more than 100 deep/],
    [nest(40, (a) => object({ a, b: a })), /more than 100000 fields/],
  ])("of bad schema %# are refused with the cause", async (spec, message) => {
    await expect(render(crdOf("as.example.com", spec))).rejects.toThrow(message);
  });
});

describe("oncrd types", () => {
  const gadgets = crdOf("gadgets.example.com", widgetSpec, { scope: "Cluster" });
  const things = crdOf("things.example.com", object({ b: string, a: string }));

  test("writes the same for files, standard input and installed CRDs, in any order, and its constants work", async () => {
    await cluster.installCRD([gadgets, things]);
    const cwd = project({ "crds/things.yaml": stringify(things) });
    const args = [join(ROOT, "dist/src/cli/main.js"), "types", "crds", "-", "--out", "types/index.ts"];
    const piped = promisify(execFile)(process.execPath, args, { cwd });
    piped.child.stdin.end(stringify(gadgets));
    expect(await piped).toEqual({ stdout: "", stderr: "" });
    const names = [gadgets, things].map(({ metadata }) => metadata.name);
    const installed = await runCli(["types", ...names, "--kubeconfig", cluster.kubeconfig], { cwd });
    expect(installed).toMatchObject({ code: 0, stdout: readFileSync(join(cwd, "types/index.ts"), "utf8") });

    const { Gadgets } = await import(join(cwd, "types/index.ts"));
    expect(Gadgets).toEqual({ name: "gadgets.example.com", versions: ["v1"], scope: "Cluster" });
    const { manager, stop } = await cluster.runManager({});
    const made = await manager.client
      .apply(Gadgets, { metadata: { name: "a" }, spec: { size: 1 } })
      .finally(stop);
    expect(made).toMatchObject({ kind: "Gadget", spec: { size: 1, mode: "Fast" } });
  });

  test("writes nothing after an error", async () => {
    const unserved = crdOf("as.example.com", string, { versions: [{ name: "v1", served: false }] });
    const cwd = project({ "a.yaml": stringify(things), "unserved.yaml": stringify(unserved) });
    const at = (name) => join(cwd, name);
    for (const [sources, message, kubeconfig = cluster.kubeconfig] of [
      [["deployments.apps"], 'is built in, and has no CRD. See "oncrd/kinds"'],
      [["a.example.com"], "is no file, and cannot be read as an installed CRD: no kubeconfig", at("nowhere")],
      [["absent.example.com"], "absent.example.com is neither a file nor an installed CRD"],
      [[at("a.yaml"), at("absent.yaml")], "absent.yaml does not exist"],
    ]) {
      const error = await types(sources, { out: at("out.ts"), kubeconfig }).catch((thrown) => thrown);
      expect(error.constructor).toBe(InputError);
      expect(error.message).toContain(message);
    }
    expect(await runCli(["types", "unserved.yaml", "--out", "out.ts"], { cwd })).toMatchObject({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining('none of its versions has "served: true"'),
    });
    expect(await runCli(["types", "a.yaml", "--out", "a.yaml"], { cwd })).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining("--out must name a module"),
    });
    expect(existsSync(at("out.ts"))).toBe(false);
    expect(readFileSync(at("a.yaml"), "utf8")).toBe(stringify(things));
  });
});
