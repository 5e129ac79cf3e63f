import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, test } from "vitest";
import { startCli } from "../support/cli.js";
import { faults, startProxy } from "../support/proxy.js";
import { releases } from "./releases.js";
import { claimsOf, idsIn } from "./support.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());

const LIMIT = { timeout: 360_000 };
const OK = { code: 0, stderr: "" };
const RESTING = ["a", "b", "c"];

/** Two managers apply a field each to one object, and read it back in every version that they have been told of. */
function stream(ropes, { onTestFinished }) {
  const failures: string[] = [];
  const state = { versions: ["v1alpha1"], rounds: { sizer: 0, painter: 0 }, over: false };
  const lengthIn = (version: string): string => (version === "v1" ? "length" : "metres");
  // The server begins an apply again whenever another write comes first. On a slow machine, one that needs many
  // conversions could lose to the other manager until it times out, with or without a migration.
  let last: Promise<unknown> = Promise.resolve();
  const inTurn = (write: () => Promise<unknown>) => (last = last.then(write, write));
  async function work(
    manager: string,
    fieldIn: (version: string) => string,
    valueAt: (round: number) => unknown,
  ) {
    for (let round = 1; !state.over && round < 100_000; state.rounds[manager] = round++) {
      const { versions } = state;
      // Each stays in one version for a while, and half of the time they are in different ones.
      const version = versions[Math.floor(round / (manager === "sizer" ? 2 : 3)) % versions.length];
      try {
        await inTurn(() => ropes.apply(manager, version, "busy", { [fieldIn(version)]: valueAt(round) }));
        for (const each of versions) {
          const { spec } = await ropes.get(each, "busy");
          if (spec[fieldIn(each)] !== valueAt(round))
            throw new Error(`${each} reads ${JSON.stringify(spec)}`);
        }
        await ropes.all(version);
      } catch (error) {
        failures.push(`${manager}, round ${round}: ${error.message}`);
      }
      await new Promise((resolve) => setTimeout(resolve, 30));
    }
  }
  const working = [
    work("sizer", lengthIn, (round) => round),
    work(
      "painter",
      () => "colour",
      (round) => `hue-${round}`,
    ),
  ];
  onTestFinished(async () => {
    state.over = true;
    await Promise.all(working);
  });
  return {
    failures,
    /** Resolves once both have applied in these versions. */
    async use(...versions: string[]): Promise<void> {
      state.versions = versions;
      const goals = Object.entries(state.rounds).map(([manager, round]) => [manager, round + 7] as const);
      await waitFor(() => goals.every(([manager, goal]) => state.rounds[manager] >= goal), {
        timeoutMs: 60_000,
      });
    },
  };
}

test.concurrent("four releases and a rollback fail no request, and lose no value", LIMIT, async (context) => {
  const { expect } = context;
  const ropes = await releases(context, cluster, "stream");
  async function release(number: number, order: string, ...flags: string[]): Promise<void> {
    const { code, stdout, stderr } = await ropes.migrate(number, "--dry-run", ...flags);
    expect(code, stderr).toBe(0);
    expect(stdout).toContain(`Order: ${order}.`);
    if (order !== "migrate first") await ropes.rollOut(number);
    const exit = await ropes.migrate(number, ...flags);
    expect(exit.code, exit.stderr).toBe(0);
    if (order === "migrate first") await ropes.rollOut(number);
  }

  await release(1, "any");
  for (const name of [...RESTING, "busy"]) {
    await ropes.apply("sizer", "v1alpha1", name, { metres: 7 });
    await ropes.apply("painter", "v1alpha1", name, { colour: "red" });
  }
  const traffic = stream(ropes, context);
  await release(2, "pods first");
  await traffic.use("v1alpha1", "v1");

  await traffic.use("v1alpha1");
  await release(1, "migrate first");
  await traffic.use("v1alpha1");
  expect((await ropes.crd()).spec.conversion).toEqual({ strategy: "None" });

  await release(2, "pods first");
  await traffic.use("v1alpha1", "v1");
  expect((await ropes.stored()).a).toBe("v1alpha1");
  await release(3, "pods first");
  expect(await ropes.stored()).toEqual({ a: "v1", b: "v1", c: "v1", busy: "v1" });
  expect((await ropes.crd()).status.storedVersions).toEqual(["v1"]);

  await traffic.use("v1");
  await ropes.apply("sizer", "v1", "a", { length: 7 });
  const refused = await ropes.migrate(4);
  expect(refused.code).toBe(1);
  expect(refused.stderr).toMatch(
    /spec\.metres: the field manager "sizer" .* 2 objects: default\/b, default\/c\n/,
  );
  await release(4, "migrate first", "--accept", ...idsIn(refused.stderr));
  await traffic.use("v1");

  expect(traffic.failures).toEqual([]);
  expect((await ropes.crd()).spec.versions.map(({ name }) => name)).toEqual(["v1"]);
  const [a, b] = await Promise.all(RESTING.map((name) => ropes.get("v1", name)));
  expect(claimsOf(a)).toEqual(["painter v1 colour", "sizer v1 length"]);
  expect(claimsOf(b)).toEqual(["painter v1 colour"]);
  expect(b).toMatchObject({ metadata: { generation: 2 }, spec: { length: 7, colour: "red", twist: "S" } });
  expect((await ropes.apply("sizer", "v1", "b", { length: 8 })).spec.length).toBe(8);
});

test.concurrent(
  "it can be killed after each of its writes, and goes on from there",
  LIMIT,
  async (context) => {
    const { expect } = context;
    const ropes = await releases(context, cluster, "killed");
    const proxy = await startProxy(cluster);
    context.onTestFinished(() => proxy.stop());

    /** Runs it until it ends by itself. Returns the step that each killed run had reached. */
    async function despiteKills(release: number, check: () => Promise<unknown>): Promise<string[]> {
      const reached: string[] = [];
      const killedAt = new Set<string>();
      // A write to an object is repeated by the next run, and a write to the CRD is not.
      const isNewWrite = ({ method, query, url }) =>
        method !== "GET" && !query.has("dryRun") && !killedAt.has(url);
      while (reached.length < 30) {
        const last = proxy.inject(isNewWrite, faults.rewrite({}), { times: 1 });
        const others = proxy.inject(isNewWrite, faults.hold());
        const cli = startCli(["migrate", `${release}.json`], {
          ...ropes.options,
          kubeconfig: proxy.kubeconfig,
        });
        await waitFor(() => (last.hits[0]?.status && others.hits[0]) || cli.process.exitCode !== null, {
          timeoutMs: 60_000,
        });
        await cli.kill();
        for (const rule of [last, others]) rule.remove();
        if (others.hits.length === 0) {
          expect(await cli.exited).toMatchObject({ code: 0 });
          return [...new Set(reached)];
        }
        if (last.hits[0].url.includes("/namespaces/")) killedAt.add(last.hits[0].url);
        reached.push(cli.stdout.trim().split("\n").at(-1).replace(`${ropes.name}: `, ""));
        await check();
      }
      throw new Error(`it never ends: ${reached}`);
    }

    expect(await despiteKills(1, async () => {})).toEqual(["create the CRD"]);
    for (const name of ["a", "b"]) {
      await ropes.apply("sizer", "v1alpha1", name, { metres: 7 });
      await ropes.apply("painter", "v1alpha1", name, { colour: "red" });
    }
    await ropes.rollOut(2);
    const works = (version: string) => async () => {
      const field = version === "v1" ? "length" : "metres";
      for (const name of ["a", "b"]) {
        const rope = await ropes.apply("sizer", version, name, { [field]: 7 });
        expect(rope).toMatchObject({ metadata: { generation: 2 }, spec: { [field]: 7, colour: "red" } });
      }
    };
    expect(await despiteKills(2, works("v1alpha1"))).toEqual(
      expect.arrayContaining(["set up the conversion, and serve no new version yet", "apply the CRD"]),
    );
    // Straight to the fourth, which takes all the other steps.
    const reads = async () => expect((await ropes.all("v1")).map(({ spec }) => spec.length)).toEqual([7, 7]);
    for (const name of ["a", "b"]) await ropes.apply("sizer", "v1", name, { length: 7 });
    const { generation } = (await ropes.get("v1", "a")).metadata;
    expect(await despiteKills(4, reads)).toEqual(
      expect.arrayContaining([
        "apply the CRD",
        "store each object in v1, and take v1alpha1 out of storedVersions",
        "stop serving v1alpha1",
        "take v1alpha1 out of each object's managedFields",
        "remove v1alpha1 from the CRD",
      ]),
    );

    expect(await ropes.migrate(4)).toMatchObject({ ...OK, stdout: `${ropes.name} is up to date.\n` });
    expect(await ropes.stored()).toEqual({ a: "v1", b: "v1" });
    const { metadata, spec, status } = await ropes.crd();
    expect([spec.versions.length, spec.conversion, status.storedVersions]).toEqual([
      1,
      { strategy: "None" },
      ["v1"],
    ]);
    expect(metadata.managedFields.map(({ manager }) => manager)).toEqual(["kube-apiserver"]);
    for (const rope of await ropes.all("v1")) {
      expect(claimsOf(rope)).toEqual(["painter v1 colour", "sizer v1 length"]);
      expect(rope).toMatchObject({ metadata: { generation }, spec: { length: 7, colour: "red" } });
    }
  },
);

test.concurrent(
  "no new version is served before its webhook is trusted and answers",
  LIMIT,
  async (context) => {
    const { expect } = context;
    const ropes = await releases(context, cluster, "early");
    const served = async () =>
      (await ropes.crd()).spec.versions.filter((each) => each.served).map(({ name }) => name);
    expect(await ropes.migrate(1)).toMatchObject(OK);
    await ropes.apply("sizer", "v1alpha1", "a", { metres: 7 });

    const untrusted = await ropes.migrate(2, "--timeout=1s");
    expect(untrusted.code).toBe(1);
    expect(untrusted.stderr).toContain("nothing has set the CRD's caBundle for the Service default/early");

    await ropes.rollOut(2);
    await waitFor(async () => (await ropes.crd()).spec.conversion.webhook.clientConfig.caBundle);
    await ropes.rollOut(1);
    const unanswered = await ropes.migrate(2, "--timeout=1s");
    expect(unanswered.code).toBe(1);
    expect(unanswered.stderr).toContain("cannot convert to v1");
    expect(await served()).toEqual(["v1alpha1"]);
    expect(claimsOf(await ropes.apply("sizer", "v1alpha1", "a", { metres: 8 }))).toEqual([
      "sizer v1alpha1 metres",
    ]);

    await ropes.rollOut(2);
    expect(await ropes.migrate(2)).toMatchObject(OK);
    await ropes.apply("painter", "v1", "a", { colour: "red" });

    // A rollback in the wrong order. Its webhook has gone, and migrate still mends it.
    await ropes.rollOut(1);
    expect(await ropes.migrate(1)).toMatchObject(OK);
    expect(await served()).toEqual(["v1alpha1"]);
    const rope = await ropes.apply("sizer", "v1alpha1", "a", { metres: 9 });
    expect(claimsOf(rope)).toEqual(["painter v1alpha1 colour", "sizer v1alpha1 metres"]);
  },
);

test.concurrent(
  "a first install needs no pod, and an apply can later take the conversion away",
  LIMIT,
  async (context) => {
    const { expect } = context;
    const ropes = await releases(context, cluster, "fresh");
    expect(await ropes.migrate(3)).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("once the operator's pods run"),
    });
    const apply = (release: number) => cluster.kubectl("apply", "--server-side", "-f", ropes.file(release));
    await apply(3);
    await ropes.rollOut(3);
    await waitFor(() => ropes.apply("sizer", "v1alpha1", "a", { metres: 7 }));
    await waitFor(
      async () => !(await ropes.crd()).metadata.managedFields.some(({ manager }) => manager === "oncrd"),
    );

    // As a GitOps tool does. That leaves a claim in a version that is gone, and migrate does the rest.
    await apply(4);
    expect((await ropes.crd()).spec.conversion).toEqual({ strategy: "None" });
    const paint = () => ropes.apply("painter", "v1", "a", { colour: "red" });
    await waitFor(() =>
      ropes.get("v1alpha1", "a").then(
        () => false,
        ({ code }) => code === 404,
      ),
    );
    await expect(paint()).rejects.toThrow("v1alpha1");
    expect(await ropes.migrate(4)).toMatchObject(OK);
    expect((await paint()).spec).toMatchObject({ length: 7, colour: "red" });
  },
);

test.concurrent(
  "a conversion between versions that are in use is trusted from its first moment",
  LIMIT,
  async (context) => {
    const { expect } = context;
    const ropes = await releases(context, cluster, "exposed");
    const { conversion: _, ...unconverted } = ropes.crds[2].spec;
    await cluster.installCRD({ ...ropes.crds[2], spec: unconverted });
    await ropes.apply("sizer", "v1alpha1", "a", { metres: 7 });
    expect((await ropes.migrate(2)).stderr).toContain(
      "no certificate has been made for the Service default/exposed",
    );

    await ropes.rollOut(2);
    await ropes.rollOut(1);
    expect((await ropes.migrate(2, "--timeout=0")).stderr).toContain("the conversion webhook failed");
    expect((await ropes.crd()).spec.conversion).toEqual({ strategy: "None" });

    await ropes.rollOut(2);
    const reading = { failures: [], over: false };
    const reader = (async () => {
      for (let count = 0; !reading.over && count < 100_000; count++)
        await ropes.get("v1", "a").catch(({ message }) => reading.failures.push(message));
    })();
    const exit = await ropes.migrate(2);
    reading.over = true;
    await reader;
    expect([exit.code, reading.failures]).toEqual([0, []]);
    await ropes.apply("sizer", "v1alpha1", "b", { metres: 7 });
    expect((await ropes.get("v1", "b")).spec.length).toBe(7);
  },
);

test.concurrent(
  "an object that the conversion refuses is named, before and after the stored version changes",
  LIMIT,
  async (context) => {
    const { expect } = context;
    const ropes = await releases(context, cluster, "unconverted");
    expect(await ropes.migrate(2)).toMatchObject({ code: 0 });
    await ropes.rollOut(3);
    await ropes.apply("sizer", "v1alpha1", "bad", { metres: 7, colour: "cursed" });
    await waitFor(() => ropes.apply("sizer", "v1", "good", { length: 7 }));

    const refused = await ropes.migrate(3);
    expect(refused.stderr).toMatch(
      /v1alpha1 as v1: the conversion webhook failed .* That concerns default\/bad\n/,
    );
    expect((await ropes.crd()).status.storedVersions).toEqual(["v1alpha1"]);

    const accept = ["--accept", ...idsIn(refused.stderr)];
    await ropes.apply("sizer", "v1alpha1", "worse", { metres: 7, colour: "cursed" });
    expect((await ropes.migrate(3, ...accept)).stderr).toContain(
      "That concerns default/bad, default/worse\n",
    );
    expect((await ropes.crd()).status.storedVersions).toEqual(["v1alpha1"]);
    await ropes.apply("sizer", "v1alpha1", "worse", { metres: 7 });

    const forced = await ropes.migrate(3, ...accept);
    expect(forced.stderr).toMatch(/the conversion webhook failed .* 1 object: default\/bad\n/);
    expect(await ropes.stored()).toEqual({ bad: "v1alpha1", good: "v1", worse: "v1" });
    expect((await ropes.crd()).status.storedVersions).toEqual(["v1alpha1", "v1"]);
    expect(refused.stderr + forced.stderr).not.toContain("cursed");
  },
);
