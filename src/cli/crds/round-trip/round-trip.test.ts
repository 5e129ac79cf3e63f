import { expect, test } from "vitest";
import { z } from "zod";
import { defineCRD } from "../../../definitions/crd/define.js";
import { definitionOf } from "../../../definitions/crd/definition.js";
import { objectSchema } from "../../../definitions/crd/object-schema.js";
import { finding } from "../findings.js";
import { refuseUnaccepted } from "../verdict.js";
import { hubTrips, spokeTrips, tryTrip } from "./round-trip.js";
import { samplesOf } from "./samples.js";

const same = (object) => object;
const text = z.string();
const define = (v1, v2, storage = "v1") =>
  definitionOf(
    defineCRD({
      group: "example.com",
      kind: "App",
      storage,
      hub: "v2",
      versions: {
        v1: { spec: z.object({}), up: same, down: same, ...v1 },
        v2: { spec: z.object({}), ...v2 },
      },
    }),
  );
const outcomeOf = (crd) => tryTrip(crd, hubTrips(crd)[0] ?? spokeTrips(crd)[0]);
const found = async (crd) => (await outcomeOf(crd)).findings.map(({ text }) => text.split(": ")[1]).sort();

const scaled = (number, factor) => ({
  spec: z.object({ m: number }),
  up: ({ spec }) => ({ spec: { cm: spec.m * factor } }),
  down: ({ spec }) => ({ spec: { m: spec.cm / factor } }),
});
const tier = { spec: z.object({ tier: z.enum(["web", "db"]).default("web") }) };
const inAnnotation = {
  up: ({ metadata }) => ({ spec: { tier: metadata.annotations?.tier } }),
  down: ({ spec }) => ({ metadata: { annotations: { tier: spec.tier } }, spec: {} }),
};
const nested = (fields) => ({ spec: z.object({ a: z.array(z.record(text, z.object(fields))).optional() }) });
const count = { spec: z.object({ n: z.int().min(0).optional() }) };

// biome-ignore format: one definition on each line
test.for([
  ["a field with no room", define({}, { spec: z.object({ a: text.optional() }) }), ["spec.a is lost"]],
  ["a status with no room", define({}, { status: z.object({ a: z.object({ b: text }).optional() }) }), ["status.a is lost"]],
  ["a field that falls back to its default", define({}, tier), ["spec.tier changes"]],
  ["a field in an annotation", define(inAnnotation, tier), []],
  ["a deep field", define(nested({ b: text }), nested({ b: text, c: z.boolean().optional() })), ["spec.a[*].*.c is lost"]],
  ["unknown fields", define({}, { spec: z.looseObject({}) }), ["spec.unnamed is lost"]],
  ["a zero", define({ ...count, down: ({ spec }) => ({ spec: { n: spec.n || undefined } }) }, count), ["spec.n is lost"]],
  ["a fraction's last digits", define(scaled(z.number(), 100), { spec: z.object({ cm: z.number() }) }), []],
  ["an integer's last digits", define(scaled(z.number(), 100), { spec: z.object({ cm: z.int() }) }), ["spec.cm changes"]],
  ["a throw", define({ ...count, down: ({ spec }) => ({ spec: { n: spec.n.valueOf() } }) }, count), ["it throws"]],
  ["an up that forgets an optional field", define({ ...count, up: () => ({ spec: {} }) }, count, "v2"), ["spec.n is lost"]],
  ["a field of a stored hub that the old version lacks", define({}, tier, "v2"), []],
])("a round trip with %s", async ([, crd, expected]) => {
  expect(await found(crd)).toEqual(expected);
});

test("a finding has an example, and keeps its ID when other fields change", async () => {
  const first = async (fields) =>
    (await outcomeOf(define({}, { spec: z.object(fields) }))).findings.find(({ text }) =>
      text.includes("spec.a"),
    );
  const alone = await first({ a: z.literal("x") });
  expect(alone.text).toBe('apps.example.com v2 to v1 and back: spec.a is lost: "x" does not come back');
  expect((await first({ b: text, a: text })).id).toBe(alone.id);
});

test("accepting the loss of one value does not accept that of another, or of all", async () => {
  const digit = { spec: z.object({ n: z.int().min(0).max(2).optional() }) };
  const idOf = async (...lost) => {
    const down = ({ spec: { n } }) => ({ spec: { n: lost.includes(n) ? undefined : n } });
    return (await outcomeOf(define({ ...digit, down }, digit))).findings.map(({ id }) => id).join();
  };
  expect(new Set([await idOf(0), await idOf(1), await idOf(0, 1), await idOf(0, 1, 2)]).size).toBe(4);
});

test("accepting one throw does not accept another", async () => {
  const idOf = async (...unlucky) => {
    const down = (app) => {
      if (unlucky.includes(app.spec.tier)) throw new Error(`no ${app.spec.tier}`);
      return app;
    };
    return (await outcomeOf(define({ ...tier, down }, tier))).findings.map(({ id }) => id).join();
  };
  expect(new Set([await idOf("web"), await idOf("db"), await idOf("web", "db")]).size).toBe(3);
});

test("a field for which no value is found is named, and does not pass for tried", async () => {
  const hard = text.regex(/^[a-z]+$/).regex(/^needle$/);
  const withField = (a) => define({ spec: z.object({ a }) }, { spec: z.object({ a }) });
  expect(await outcomeOf(withField(hard.optional()))).toEqual({
    findings: [],
    notes: [expect.stringContaining("spec.a was not tried")],
  });
  expect(await found(withField(hard))).toEqual(["nothing was tried"]);
  expect(await outcomeOf(withField(hard.meta({ example: "needle" })))).toEqual({ findings: [], notes: [] });
});

test("samples are valid, and the same each time", () => {
  const spec = z.strictObject({
    name: text.regex(/^[a-z]([-a-z0-9]*[a-z0-9])?$/).max(63),
    port: z.union([z.int().min(1).max(65535), text.regex(/^\d+%$/)]),
    file: text.regex(/^[.-\w]+\.txt$/),
    ratio: z.number().gt(0).lt(1),
    even: z.int().min(5000).multipleOf(2),
    negative: z.int().max(-5000),
    formats: z.object({ a: z.url(), b: z.email(), c: z.iso.datetime(), d: z.uuid(), e: z.ipv4() }),
    mode: z.enum(["a", "b"]).nullable(),
    hosts: z.array(text.min(20)).min(3),
    source: z.discriminatedUnion("type", [
      z.strictObject({ type: z.literal("git"), url: text }),
      z.strictObject({ type: z.literal("disk"), size: z.int().optional() }),
    ]),
  });
  const { contents, untried } = samplesOf(objectSchema({ spec }));
  expect(untried).toEqual([]);
  expect(contents.flatMap((each) => spec.safeParse(each.spec).error?.issues ?? [])).toEqual([]);
  expect(new Set(contents.map((each) => each.spec.source.type))).toEqual(new Set(["git", "disk"]));
  expect(samplesOf(objectSchema({ spec })).contents).toEqual(contents);
});

test("the error for a lost field asks for a better conversion, and not for another version", async () => {
  const outcome = await outcomeOf(define({}, { status: z.object({ a: text.optional() }) }));
  expect(() => refuseUnaccepted(outcome, [])).toThrow(/stored data\. Change "up" and "down" [^.]*\.\n/);

  const findings = [finding("a is removed"), finding("b is removed"), ...outcome.findings];
  expect(() => refuseUnaccepted({ findings, notes: [] }, [])).toThrow(/data\. Undo each[^.]*\. Change "up"/);
});
