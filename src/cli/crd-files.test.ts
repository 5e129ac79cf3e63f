import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { temporaryFolder } from "../testing/tether.js";
import { readCrdFiles } from "./crd-files.js";

const version = { name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } };
const crd = (plural, spec = {}) => ({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: `${plural}.example.com` },
  spec: {
    group: "example.com",
    scope: "Cluster",
    names: { kind: "A", plural },
    versions: [version],
    ...spec,
  },
});
const [a, b] = [crd("as"), crd("bs")];
const both = `${stringify(b)}---\n${stringify(a)}`;
const job = "apiVersion: batch/v1\nkind: Job\nmetadata: { generateName: x- }\n";

async function read(files, paths = ["."]) {
  const { path, remove } = temporaryFolder();
  onTestFinished(remove);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(path, name)), { recursive: true });
    writeFileSync(join(path, name), content);
  }
  return (await readCrdFiles(paths.map((each) => join(path, each)))).map((found) => found.crd);
}

test.each([
  ["several documents", { "all.yaml": both }],
  ["a List in JSON", { "all.json": JSON.stringify({ apiVersion: "v1", kind: "List", items: [a, b] }) }],
  [
    "the server's own list",
    {
      "all.json": JSON.stringify({
        apiVersion: a.apiVersion,
        kind: "CustomResourceDefinitionList",
        items: [a, b].map(({ metadata, spec }) => ({ metadata, spec })),
      }),
    },
  ],
  ["a release's manifest", { "all.YML": `---\n# Source: x\n---\n${job}---\n${both}---\n` }],
  ["UTF-16 with CRLF", { "all.yaml": Buffer.from(`\uFEFF${both.replaceAll("\n", "\r\n")}`, "utf16le") }],
  ["one CRD in two files", { "all.yaml": both, "a.yaml": stringify(a) }],
  [
    "folders with other files",
    {
      "a.yaml": stringify(a),
      "deep/er/b.yaml": stringify(b),
      "kustomization.yaml": "resources: [a.yaml]",
      "patch.yaml": "- op: add",
      "README.md": "{",
      "._a.yaml": "{",
      "node_modules/c.yaml": stringify(crd("cs")),
    },
  ],
])("%s gives each CRD once, by name", async (_, files) => {
  expect(await read(files)).toEqual([a, b]);
});

test("a file that is named needs no extension", async () => {
  expect(await read({ crds: both }, ["crds"])).toEqual([a, b]);
});

test.each([
  [job, /holds no CustomResourceDefinition/],
  ["{{- if .Values.crds }}\nkind: A\n{{- end }}", /a\.yaml: .*\nIf it is a Helm template/],
  ["a: b: c", /Line 1 of .*a\.yaml/],
  [
    `${both}---\n${stringify(crd("as", { scope: "Namespaced" }))}`,
    /as.example.com differs between document 2/,
  ],
  [{ ...a, apiVersion: "apiextensions.k8s.io/v1beta1" }, /apiVersion must be "apiextensions.k8s.io\/v1"/],
  [{ ...a, spec: { conversion: {} } }, /a\.yaml has no spec.names. If it is a patch/],
  [{ ...a, metadata: { name: "a" } }, /metadata.name must be "as.example.com"/],
  [crd("as", { names: { plural: "as", kind: "A;B" } }), /spec.names.kind must be/],
  [crd("as", { versions: [] }), /spec.versions must not be empty/],
  [crd("as", { versions: [version, version] }), /has v1 twice/],
  [crd("as", { versions: [{ name: "v1" }] }), /versions\[0\].schema.openAPIV3Schema must be a schema/],
])("bad file %# is refused with its cause", async (content, message) => {
  const text = typeof content === "string" ? content : stringify(content);
  await expect(read({ "a.yaml": text })).rejects.toThrow(message);
});

test("a path that is not there is named", async () => {
  await expect(read({}, ["nowhere"])).rejects.toThrow(/nowhere does not exist/);
  await expect(readCrdFiles(["https://example.com/a.yaml"])).rejects.toThrow("a URL is not fetched");
});
