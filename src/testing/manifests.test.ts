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
  ["0o17", 15],
  ["089", 89],
  ["[&a {x: 1}, {x: 0, <<: *a}]", [{ x: 1 }, { x: 1 }]],
  ["!!binary aGk=", "hi"],
  ["{a: 1, a: 2}", { a: 2 }],
])("%s is %j, as it is to kubectl", (spec, value) => {
  expect(readManifests(`${yaml}spec: ${spec}`)[0].spec).toEqual(value);
});

test.each([
  ["infinity", ".inf", ".inf"],
  ["a control character", "a\u001bb", "a\u001bb"],
  ["a null key", "{~: 1}", { "": 1 }],
  ["deep nesting", "[".repeat(250) + "]".repeat(250), expect.any(Array)],
  ["a million tokens", `[${"1, ".repeat(260_000)}]`, expect.any(Array)],
  ["aliases of 5 MiB", `[&a ${"x".repeat(2 ** 20)}, *a, *a, *a, *a, *a]`, expect.any(Array)],
  ["10,001 documents", `1\n${"---\n".repeat(10_000)}`, 1],
])("%s, which a stack refuses, is read", (_, spec, value) => {
  expect(readManifests(`${yaml}spec: ${spec}`)[0].spec).toEqual(value);
});

test.each([
  ["9007199254740992", 2 ** 53],
  ["9007199254740993", 9007199254740993n],
  ["-9223372036854775808", -(2n ** 63n)],
  ["{maximum: 9223372036854775807}", { maximum: 2n ** 63n - 1n }],
  ["9223372036854775809", 2 ** 63],
  ["{[9007199254740993]: 1}", { "[9007199254740993]": 1 }],
])("%s keeps the digits that the server would", (spec, value) => {
  expect(readManifests(`${yaml}spec: ${spec}`)[0].spec).toEqual(value);
});

test("a directive applies to its document", () => {
  const tagged = `%YAML 1.1\n%TAG !k! tag:yaml.org,2002:\n---\n${yaml}spec: [!k!str 1, 0o17]`;
  expect(readManifests(tagged)[0].spec).toEqual(["1", 15]);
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
