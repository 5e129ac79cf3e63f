import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { Source } from "../../src/input/yaml/source.js";
import { parseManifests } from "./manifests.js";

const HEAD = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: one}\n";
const JSON_OBJECT = '{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"one"}}';
const LIST = `apiVersion: v1\nkind: List\nitems: [${JSON_OBJECT}]\n`;

const parse = (content) => parseManifests(new Source("web/app.yaml", Buffer.from(content)));
const specOf = async (yaml) => (await parse(`${HEAD}spec: ${yaml}`))[0].object.spec;
const locations = async (content) => (await parse(content)).map(({ location }) => location);

describe("an unquoted scalar is read as kubectl reads it", () => {
  test.each([
    ["0644", 420],
    ["0o644", 420],
    ["089", 89],
    ["-0x1F", -31],
    ["0b11", 3],
    ["1_000", 1000],
    ["1e3", 1000],
    [".5", 0.5],
    ["1.10", 1.1],
    ["yes", true],
    ["N", false],
    ["off", false],
    ["yEs", "yEs"],
    ["~", null],
    ["1:30", "1:30"],
    ["2001-01-01", "2001-01-01"],
    ["1e999", "1e999"],
    [".", "."],
    ["=", "="],
    ["'0644'", "0644"],
    ["!!str yes", "yes"],
    ["!!int '3'", 3],
    ["!!binary aGk=", "hi"],
    ["{on: 1, 010: 2}", { true: 1, 8: 2 }],
  ])("%s is %j", async (yaml, value) => expect(await specOf(yaml)).toEqual(value));

  test("an integer beyond 2^53 keeps its digits", async () => {
    expect(await specOf("{id: 9007199254740993, maximum: 9223372036854775807}")).toEqual({
      id: 9007199254740993n,
      maximum: 2n ** 63n - 1n,
    });
  });
});

describe("a file as people save it", () => {
  const clean = `${HEAD}spec:\n  script: |\n    café\n    two\n`;
  test.each([
    ["a BOM", `\uFEFF${clean}`],
    ["CRLF", clean.replaceAll("\n", "\r\n")],
    ["no final newline", clean.trimEnd()],
    ["UTF-16", Buffer.from(`\uFEFF${clean}`, "utf16le")],
    ["big-endian UTF-16", Buffer.from(`\uFEFF${clean}`, "utf16le").swap16()],
    ["empty and comment-only documents", `---\n---\n# note\n--- # note\n${clean}---\nnull\n---\n`],
    ["a BOM from a joined file", `# first\n---\n\uFEFF${clean}`],
    ["Latin-1 in a comment", Buffer.concat([Buffer.from("# caf\xe9\n", "latin1"), Buffer.from(clean)])],
  ])("gives the same object with %s", async (_form, content) => {
    expect((await parse(content)).map(({ object }) => object.spec)).toEqual([{ script: "café\ntwo\n" }]);
  });

  test("may indent the further lines of a bracketed or quoted value anyhow", async () => {
    const yaml = `\n  args: [\n  "a",\n  b\n]\n  networks: '[\n    {"name": "it''s"}\n  ]'\n  next: |\n    [text\n`;
    expect(await specOf(yaml)).toEqual({
      args: ["a", "b"],
      networks: `[ {"name": "it's"} ]`,
      next: "[text\n",
    });
  });

  test("may hold JSON objects one after another", async () => {
    const found = await locations(`${JSON_OBJECT}\n${JSON_OBJECT}${JSON_OBJECT}`);
    expect(found).toEqual(["web/app.yaml:1", "web/app.yaml:2", "web/app.yaml:2"]);
  });

  test("may repeat a key, and the last wins", async () => {
    expect(await specOf("{a: 1, a: 2}")).toEqual({ a: 2 });
    expect(await specOf("{kind: a, items: 1, items: 2}")).toEqual({ kind: "a", items: 2 });
    expect(await parse(`${HEAD}metadata: {name: one, namespace: b}`)).toMatchObject([{ namespace: "b" }]);
  });

  test("loses the fields that the server added to an export", async () => {
    const exported =
      "apiVersion: v1\nkind: Secret\nmetadata: {name: a, uid: b, resourceVersion: '1', managedFields: []}";
    expect((await parse(exported))[0].object.metadata).toEqual({ name: "a" });
  });
});

test("merge keys apply in the order written, and the first of a list wins", async () => {
  const yaml = "[&a {x: 1, z: 1}, &b {x: 2, w: 2}, {<<: *a, x: 0}, {x: 0, <<: *a}, {<<: [*a, *b]}]";
  expect((await specOf(yaml)).slice(2)).toEqual([
    { x: 0, z: 1 },
    { x: 1, z: 1 },
    { x: 1, z: 1, w: 2 },
  ]);
});

test("a key called __proto__ is a key like any other", async () => {
  expect(JSON.stringify(await specOf("{__proto__: {a: 1}}"))).toBe('{"__proto__":{"a":1}}');
});

test("a list gives its items, each with its own line", async () => {
  const list = `apiVersion: v1\nkind: List\nitems:\n- ${JSON_OBJECT}\n- ${JSON_OBJECT}\n`;
  expect(await locations(list)).toEqual(["web/app.yaml:4", "web/app.yaml:5"]);
  const typed = "apiVersion: apps/v1\nkind: DeploymentList\nitems: [{metadata: {name: a}}]";
  expect(await parse(typed)).toMatchObject([{ group: "apps", kind: "Deployment", name: "a" }]);
  expect(await parse(HEAD.replace("Widget", "AllowList"))).toMatchObject([{ kind: "AllowList" }]);
});

test("any JSON value comes back from JSON and from YAML", async () => {
  const isExact = (json) => !/\d{16}|\\u|[\x7f-\x9f]|-0\b|<</.test(json);
  const json = fc.jsonValue({ maxDepth: 4 }).map((value) => JSON.stringify(value));
  await fc.assert(
    fc.asyncProperty(json.filter(isExact), async (text) => {
      const spec = JSON.parse(text);
      expect(await specOf(text)).toEqual(spec);
      const yaml = stringify({ spec }, { defaultStringType: "QUOTE_SINGLE", lineWidth: 20 });
      expect((await parse(HEAD + yaml))[0].object.spec).toEqual(spec);
    }),
  );
});

describe("an error names the file, the line and the cause", () => {
  const laughs = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join("\n");
  test.each([
    [`${HEAD}spec:\n\ta: 1`, "5: Tabs are not allowed"],
    [`${HEAD}spec: {{ .Values.x }}`, "4: a mapping or list as a key. Is this a template?"],
    [`\`\`\`yaml\n${HEAD}\`\`\``, "1: a Markdown code fence"],
    [
      `// note\n${JSON.stringify(JSON.parse(JSON_OBJECT), null, 2)}`,
      "1: neither YAML nor JSON has such comments",
    ],
    [HEAD.replace("kind: ", "kind:\u00a0"), "2: a no-break space"],
    [HEAD + HEAD, '5: a second "kind" in one object. Is a "---" missing'],
    [LIST.replace("List", "list"), '1: it has items and no name, so its kind must be "List"'],
    [LIST + LIST, '6: a second "items" in one object'],
    [LIST + HEAD, '5: a second "kind" in one object'],
    [`${HEAD}metadata: {name: two}`, '4: a second "metadata" in one object'],
    [`${HEAD}---\nkind: Widget`, "5: apiVersion is missing"],
    [`${HEAD}---\napiVersion: v1\nkind: Secret\nmeta`, "7: Implicit map keys need"],
    ["apiVersion: v1\nkind: List", "1: metadata.name is missing"],
    [HEAD.replace("one", "123"), "1: metadata.name must be a string. Put it in quotes."],
    [HEAD.replace("one", "../x"), "1: metadata.name must be a name without"],
    [HEAD.replace("one", "a, namespace: 'b,c'"), "1: metadata.namespace must be a DNS label"],
    [HEAD.replace("one", "a, labels: {on-call: yes}"), '1: "on-call" in metadata.labels must be a string'],
    [HEAD.replace("one", "a, labels: {applyset.kubernetes.io/part-of: x}"), "1: the label applyset"],
    [`[${JSON_OBJECT}]`, "1: expected an object"],
    [JSON_OBJECT.slice(0, -5), "1: "],
    [`${HEAD}spec: .inf`, "4: JSON has no infinity"],
    [`${HEAD}\0\0\0`, "4: a control character"],
    [Buffer.from(`${HEAD}spec: caf\xe9`, "latin1"), "4: a value is not valid UTF-8"],
    [`${HEAD}a: &a 1\n---\n${HEAD}b: *a`, "9: an alias has no finished anchor"],
    [`${HEAD}spec: &a [*a]`, "4: an alias has no finished anchor"],
    [`${HEAD}a0: &a0 ha\n${laughs}`, "22: aliases expand to more than 4 MiB"],
    [HEAD.replace("one", "a".repeat(1025)), "1: metadata.name is longer than 1024 characters"],
    [`${HEAD}spec: |\n${" a\n".repeat(800_000)}`, "5: a document has more than 400000 tokens"],
    [`${HEAD}spec: "${"a".repeat(5 * 2 ** 20)}"`, "4: a document has more than 400000 tokens"],
    ["[".repeat(100_000), "1: nested more than 200 levels"],
    ["---\n".repeat(10_001), "10001: more than 10000 documents"],
    [`${HEAD}spec: [${"1,".repeat(200_000)}]`, "4: a document has more than 400000 tokens"],
  ])("case %#", async (content, message) => {
    await expect(parse(content)).rejects.toThrow(`web/app.yaml:${message}`);
  });

  test.each(["*hunter2", "|hunter2", "@hunter2", '"\\xhunter2"', "!a!hunter2 b", "]hunter2", "'a' hunter2"])(
    "but not the value %s",
    async (value) => {
      const error = await specOf(value).catch((thrown) => thrown);
      expect(error.message).toMatch(/^web\/app.yaml:4: /);
      expect(error.message).not.toMatch(/hu|@/);
    },
  );
});
