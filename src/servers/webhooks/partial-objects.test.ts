import { expect, test } from "vitest";
import { z } from "zod";
import { objectSchema } from "../../definitions/crd/object-schema.js";
import { convertPartial } from "./partial-objects.js";

/** What `up` makes of a spec that has only the `given` ones of its `fields`. */
async function converted(fields, up, given = {}) {
  const from = objectSchema({ spec: z.object(fields) });
  const convert = async ({ metadata, spec }) => ({ metadata, spec: up(spec) });
  return (await convertPartial({ metadata: {}, spec: given }, { from, to: {}, convert })).spec;
}

const text = z.string();
const name = text.regex(/^[a-z0-9-]+$/).min(3);
const count = z.int().min(0);
const git = z.object({ type: z.literal("git"), git: z.object({ url: text }) });
const oci = z.object({ type: z.literal("oci"), oci: z.object({ image: text }) });
const source = z.discriminatedUnion("type", [z.object({ type: z.literal("none") }), git, oci]);
const fromSource = ({ type, git, oci }) => ({ git: () => git.url, oci: () => oci.image })[type]?.();

test.for([/^(\d+)(Mi|Gi)$/, /^([a-z.]+):(80|443)$/, /^(\*|[0-5]?\d) (\*|1?\d) \* \* \*$/])(
  "nothing stays of a placeholder that is taken apart by %s",
  async (pattern) => {
    const up = ({ value }) => {
      const [, first, second] = pattern.exec(value);
      return { first, second };
    };
    expect(await converted({ value: text.regex(pattern) }, up)).toEqual({});
  },
);

// biome-ignore format: one conversion on each line
test.for([
  ["a pattern with a least length", { name }, (spec) => ({ id: spec.name.trim() })],
  ["a pattern that no sample matches", { sum: z.hex().length(40) }, (spec) => ({ id: spec.sum.trim() })],
  ["a default that no sample matches", { sum: z.hex().length(40).default("a".repeat(40)) }, (spec) => ({ id: spec.sum })],
  ["defaults behind a test for 0", { a: count.default(1), b: count.default(3) }, ({ a, b }) => (a > 0 ? { a, b } : {})],
  ["a value that goes into a list", { name }, (spec) => ({ ids: [spec.name.trim()] })],
  ["a difference of siblings", { min: count, max: count }, ({ min, max }) => ({ span: max.valueOf() - min })],
  ["a map that cannot be empty", { map: z.record(text, text).meta({ minProperties: 1 }) }, ({ map }) => ({ id: Object.entries(map)[0][0] })],
  ["a union", { source }, (spec) => ({ from: fromSource(spec.source) })],
])("nothing stays of the placeholder for %s", async ([, fields, up]) => {
  expect(await converted(fields, up)).toEqual({});
});

test("a pattern that no sample matches gets the field's example", async () => {
  const sum = z
    .hex()
    .length(40)
    .meta({ example: "a".repeat(40) });
  const up = ({ sum, note }) => ({ id: /^.{40}$/.exec(sum)[0], remark: note });
  expect(await converted({ sum, note: text }, up, { note: "n" })).toMatchObject({ remark: "n" });
});

test.for([
  [{ type: "git" }, {}],
  [{ type: "git", oci: { image: "i" } }, {}],
  [{ git: { url: "u" } }, { url: "u" }],
])("the rest %j of a union gives %j", async ([given, expected]) => {
  const up = ({ name, source }) => ({
    id: name.trim(),
    url: source.type === "git" ? source.git.url : undefined,
  });
  expect(await converted({ name, source }, up, { source: given })).toEqual(expected);
});

test("a given field stays although a placeholder decides whether it is copied", async () => {
  const up = ({ name, isOn, note }) => ({ id: name.trim(), tls: isOn ? { note } : undefined });
  expect(await converted({ name, isOn: z.boolean(), note: text }, up, { note: "n" })).toEqual({
    tls: { note: "n" },
  });
});

test("a throw on a whole object is not hidden by the fields of a union's other choice", async () => {
  const whole = { source: { type: "git", git: { url: "u" } } };
  await expect(converted({ source }, (spec) => spec.source.oci.image, whole)).rejects.toThrow(TypeError);
});
