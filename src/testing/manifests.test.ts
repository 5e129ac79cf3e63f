import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { readManifests } from "./manifests.js";
import { temporaryFolder } from "./tether.js";

const yaml = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  text: |\n    één\n    twee\n";
const object = {
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name: "a" },
  data: { text: "één\ntwee\n" },
};

test.each([
  ["a byte order mark", `\uFEFF${yaml}`],
  ["CRLF line ends", yaml.replaceAll("\n", "\r\n")],
  ["empty documents, as Helm prints", `---\n# Source: a\n---\n${yaml}---\n`],
  ["UTF-16", Buffer.from(`\uFEFF${yaml}`, "utf16le")],
  ["JSON", JSON.stringify(object, null, "\t")],
  ["a List", JSON.stringify({ apiVersion: "v1", kind: "List", items: [object] })],
])("a file with %s reads as a clean one", (_, content) => {
  const { path, remove } = temporaryFolder();
  onTestFinished(remove);
  writeFileSync(join(path, "a file.yaml"), content);
  expect(readManifests(pathToFileURL(join(path, "a file.yaml")))).toEqual([object]);
  if (typeof content === "string") expect(readManifests(content)).toEqual([object]);
});

test("scalars mean what they do to kubectl", () => {
  const [{ spec }] = readManifests(
    `${yaml}spec: { mode: 0644, flag: yes, day: 2026-01-02, at: 12:30, op: =, dot: ., e: e1, n1: 1e3 }`,
  );
  expect(spec).toEqual({
    mode: 420,
    flag: true,
    day: "2026-01-02",
    at: "12:30",
    op: "=",
    dot: ".",
    e: "e1",
    n1: 1000,
  });
});

test.each([
  ["crds/widgets.yaml", "give a file as a URL"],
  ["# nothing", "holds no object"],
  [`${yaml}---\nkind: Pod\nmetadata: { name: b }`, "apiVersion in document 2 of the YAML must be a string"],
  [{ apiVersion: "v1", kind: "Pod" }, "metadata.name in the manifest must be a name"],
  [undefined, "must be a Kubernetes object"],
])("%j is refused with its cause", (input, message) => {
  expect(() => readManifests(input)).toThrow(message);
});

test("a syntax error gives its line but not that line's text", () => {
  const read = () => readManifests("kind: Secret\npassword: hunter2: x\n");
  expect(read).toThrow("Line 2 of the YAML");
  expect(read).not.toThrow("hunter2");
});
