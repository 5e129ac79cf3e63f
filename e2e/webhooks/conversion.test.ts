import fc from "fast-check";
import { defineController, defineCRD, defineWebhook } from "oncrd";
import { startCluster } from "oncrd/testing";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";

const cluster = await startCluster();
afterAll(() => cluster.stop());

const TIER = "example.com/tier";
const v1 = {
  spec: z.object({
    image: z.string(),
    db: z.object({ host: z.string() }),
    size: z.int().default(1),
    note: z.string().optional(),
  }),
  status: z.object({ up: z.int().optional() }),
};
const v2 = {
  spec: z.object({
    image: z.string(),
    host: z.string(),
    replicas: z.int().default(1),
    remark: z.string().optional(),
    tier: z.string().default("web"),
  }),
  status: z.object({ ready: z.int().optional() }),
};

/** v2 renames each field but `image`, and has `tier` in addition. */
function define(kind, storage) {
  return defineCRD({
    group: "example.com",
    kind,
    storage,
    hub: "v2",
    versions: {
      v1: {
        ...v1,
        up({ metadata, spec, status }) {
          const { [TIER]: tier, ...annotations } = metadata.annotations ?? {};
          // The spread leaves v1's fields behind, which the types allow.
          const renamed = {
            ...spec,
            host: spec.db.host.trim(),
            replicas: spec.size.valueOf(),
            remark: spec.note,
          };
          return {
            metadata: { annotations },
            spec: { ...renamed, tier },
            status: status && { ready: status.up },
          };
        },
        down: ({ metadata, spec, status }) => ({
          metadata: { annotations: { ...metadata.annotations, [TIER]: spec.tier } },
          spec: { image: spec.image, db: { host: spec.host.trim() }, size: spec.replicas, note: spec.remark },
          status: status && { up: status.ready },
        }),
      },
      v2,
    },
  });
}

const pathOf = (kind, version, name) =>
  `/apis/example.com/${version}/namespaces/default/${kind.toLowerCase()}s/${name}`;

const applier =
  (kind, name, force = false) =>
  (manager, version, spec, labels?) =>
    cluster.request(
      "PATCH",
      `${pathOf(kind, version, name)}?fieldManager=${manager}&force=${force}`,
      { apiVersion: `example.com/${version}`, kind, metadata: { name, labels }, spec },
      "application/apply-patch+yaml",
    );

await cluster.installCRD(defineCRD({ group: "example.com", kind: "Single", versions: { v2 } }));

describe.for([
  ["Old", "v1"],
  ["New", "v2"],
])("server-side apply to %s, stored as %s", async ([kind, storage]) => {
  const Kind = define(kind, storage);
  await cluster.installCRD(Kind);
  await cluster.runManager({ controllers: [defineController({ name: "c", for: Kind, reconcile() {} })] });
  const db = { host: "h" };

  test.for([[undefined], [{ a: "b" }]])(
    "a manager moves between the versions, with the labels %j",
    async ([labels]) => {
      const apply = applier(kind, labels ? "labelled" : "bare");
      await apply("a", "v1", { image: "i", db, size: 3, note: "n" }, labels);
      const moved = await apply("a", "v2", { image: "i", host: "h", remark: "n" }, labels);
      expect(moved.spec).toEqual({ image: "i", host: "h", replicas: 1, remark: "n", tier: "web" });
      const back = await apply("a", "v1", { image: "j", db, size: 2 }, labels);
      expect(back.spec).toEqual({ image: "j", db, size: 2 });
    },
  );

  test("managers in two versions keep their fields, and each can remove its own", async () => {
    const apply = applier(kind, "shared");
    await apply("a", "v1", { image: "i", db, size: 3, note: "n" });
    await apply("b", "v2", { host: "h", tier: "gold" });
    await cluster.request("PATCH", `${pathOf(kind, "v2", "shared")}/status`, { status: { ready: 2 } });
    // Without `db`, which only b then has, `up` throws.
    const handedOver = await apply("a", "v1", { image: "i", size: 3, note: "n" });
    expect(handedOver).toMatchObject({ spec: { image: "i", db, size: 3, note: "n" }, status: { up: 2 } });
    expect((await apply("a", "v1", { image: "i", note: "n" })).spec).toEqual({
      image: "i",
      db,
      size: 1,
      note: "n",
    });
    expect((await apply("a", "v1", { image: "i" })).spec).toEqual({ image: "i", db, size: 1 });
    const { spec, status } = await apply("b", "v2", { host: "k", tier: "gold" });
    expect(spec).toEqual({ image: "i", host: "k", replicas: 1, tier: "gold" });
    expect(status).toEqual({ ready: 2 });
    await expect(apply("b", "v2", { host: "k", image: "other" })).rejects.toThrow('conflict with "a"');
  });

  test("random applies in both versions end as they do for a kind with one version", async () => {
    const optional = (...values) => fc.constantFrom(undefined, ...values);
    const step = fc.record({
      manager: fc.constantFrom("a", "b", "c"),
      version: fc.constantFrom("v1", "v2"),
      labels: optional({ a: "b" }),
      spec: fc.record({
        image: optional("i", "i", "j"),
        host: optional("h", "h", "k"),
        replicas: optional(1, 2),
        remark: optional("r", "s"),
      }),
    });
    const asV1 = ({ image, host, replicas, remark }) => ({
      image,
      db: host && { host },
      size: replicas,
      note: remark,
    });
    const outcome = (applied) =>
      applied.then(
        ({ metadata, spec }) => ({ labels: metadata.labels, spec }),
        ({ code }) => ({ refused: code }),
      );
    const plays = fc.sample(fc.array(step, { minLength: 8, maxLength: 8 }), { seed: 1, numRuns: 6 });
    for (const [index, steps] of plays.entries()) {
      const name = `${storage}-${index}`;
      for (const [count, { manager, version, labels, spec }] of steps.entries()) {
        const inVersion = version === "v1" ? asV1 : (same) => same;
        const expected = await outcome(applier("Single", name, true)(manager, "v2", spec, labels));
        const got = await outcome(applier(kind, name, true)(manager, version, inVersion(spec), labels));
        expect(got, JSON.stringify(steps.slice(0, count + 1))).toEqual({
          ...expected,
          spec: expected.spec && inVersion(expected.spec),
        });
      }
    }
  });

  test("a dropped field whose default only the hub has keeps its value, as the docs warn", async () => {
    const apply = applier(kind, "limit");
    await apply("a", "v1", { image: "i", db });
    await apply("b", "v2", { remark: "r", tier: "gold" });
    expect((await apply("b", "v2", { remark: "r" })).spec.tier).toBe("gold");
    expect((await apply("b", "v2", { remark: "r", tier: "web" })).spec.tier).toBe("web");
  });

  test("an object without a required field is refused, and gets no placeholder", async () => {
    const apply = applier(kind, "invalid");
    await apply("a", "v1", { image: "i", db });
    await expect(apply("a", "v2", { image: "i" })).rejects.toThrow("spec.host: Required value");
  });
});

describe.for([
  ["Parsed", "v1"],
  ["Joined", "v2"],
])("server-side apply to %s, stored as %s, whose conversion takes values apart", async ([kind, storage]) => {
  const SIZE = /^([1-9]\d{0,3})(Mi|Gi)$/;
  const source = z.discriminatedUnion("type", [
    z.object({ type: z.literal("git"), git: z.object({ url: z.string() }) }),
    z.object({ type: z.literal("oci"), oci: z.object({ image: z.string() }) }),
  ]);
  const Kind = defineCRD({
    group: "example.com",
    kind,
    plural: `${kind.toLowerCase()}s`,
    storage,
    hub: "v2",
    versions: {
      v1: {
        spec: z.object({ size: z.string().regex(SIZE), source, note: z.string().optional() }),
        up({ spec: { size, source, note } }) {
          const [, amount, unit] = SIZE.exec(size);
          const from = source.type === "git" ? { url: source.git.url } : { image: source.oci.image };
          return { spec: { amount: Number(amount), unit, ...from, remark: note } };
        },
        down({ spec: { amount, unit, url, image = "", remark } }) {
          const source = url ? { type: "git", git: { url } } : { type: "oci", oci: { image } };
          return { spec: { size: amount.toFixed() + unit, source, note: remark } };
        },
      },
      v2: {
        spec: z.object({
          amount: z.int().min(1).max(9999),
          unit: z.enum(["Mi", "Gi"]),
          url: z.string().optional(),
          image: z.string().optional(),
          remark: z.string().optional(),
        }),
      },
    },
  });
  await cluster.installCRD(Kind);
  await cluster.runManager({ controllers: [defineController({ name: "c", for: Kind, reconcile() {} })] });

  test.for([
    [{ type: "git", git: { url: "u" } }, { url: "w" }],
    [{ type: "oci", oci: { image: "i" } }, { image: "j" }],
  ])("a manager moves between the versions, with the source %j", async ([source, from]) => {
    const apply = applier(kind, source.type);
    await apply("a", "v1", { size: "10Mi", source });
    // Its field is all that the API server leaves in the spec.
    await apply("b", "v1", { note: "n" });
    const moved = await apply("a", "v2", { amount: 5, unit: "Gi", ...from });
    expect(moved.spec).toEqual({ amount: 5, unit: "Gi", ...from, remark: "n" });
    const back = await apply("a", "v1", { size: "7Mi", source });
    expect(back.spec).toEqual({ size: "7Mi", source, note: "n" });
  });
});

test("pods that come before their CRD review each write, and their controller is stalled until it comes", async () => {
  const kind = "Pioneer";
  await cluster.installCRD(defineCRD({ group: "example.com", kind, versions: { v1 } }));
  const Kind = define(kind, "v1");
  const seen = [];
  const operator = await cluster.runManager({
    stuckAfterMs: 50,
    controllers: [
      defineController({ name: "c", requiresCRD: Kind, reconcile: ({ spec }) => void seen.push(spec) }),
      defineWebhook({
        name: "w",
        for: Kind,
        validate: ({ spec }) => (spec.replicas > 5 ? "too many" : undefined),
        mutate: ({ spec }) => void Object.assign(spec, { remark: `${spec.tier} on ${spec.host}` }),
      }),
    ],
  });
  onTestFinished(operator.stop);
  const apply = (size) => applier(kind, "a")("a", "v1", { image: "i", db: { host: "h" }, size });
  await expect(apply(6)).rejects.toThrow("too many");
  expect((await apply(2)).spec.note).toBe("web on h");
  const row = () => operator.manager.status().controllers.find(({ name }) => name === "c");
  await expect.poll(row).toMatchObject({
    reason: "VersionNotServed",
    message: expect.stringContaining('serves v1, not v2. Install this release\'s CRD with "oncrd migrate"'),
    stalledSince: expect.any(String),
  });

  await cluster.installCRD(Kind);
  await expect
    .poll(() => seen[0])
    .toEqual({ image: "i", host: "h", replicas: 2, remark: "web on h", tier: "web" });
  expect(row().stalledSince).toBeUndefined();
});
