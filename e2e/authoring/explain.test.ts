import { generationChanged, resource, TerminalError, watch } from "oncrd";
import { waitFor } from "oncrd/testing";
import { describe, expect } from "vitest";
import { define, start } from "./one-controller.js";
import { eventually, gate, outcome, startSuite } from "./support.js";

const { test } = await startSuite();

const NONE = { waiting: 0, failing: 0, stuck: 0, looping: 0 };
const of = (run, name) => run.manager.explain({ name }).objects[0];
/** An object's entry once it is at rest, after at least this many reconciles. */
const rested = (run, name, count = 1) =>
  waitFor(() => {
    const found = of(run, name);
    return found?.state === "idle" && found.reconciles.length >= count && found;
  });
const causesOf = ({ reconciles }) => reconciles.flatMap(({ causes }) => causes);

describe("the history of an object", () => {
  test("has each reconcile, the newest first, with its cause, its writes and their answers", async ({
    scope,
  }) => {
    const { configMaps, namespace } = scope;
    await configMaps.create("a", { data: { size: "1" } });
    const run = await start(scope, {
      async reconcile(object, { client, log }) {
        log.info("working");
        await client.get("secrets", scope.key("child"));
        await client.create("secrets", { metadata: scope.key("child") }).catch(() => {});
        await client.apply("secrets", { metadata: scope.key("child"), stringData: object.data });
      },
    });
    await rested(run, "a");
    await configMaps.patch("a", {
      metadata: { labels: { "example.com/tier": "gold" } },
      data: { size: "2" },
    });
    const explained = await rested(run, "a", 2);

    const child = { resource: "secrets", namespace, name: "child" };
    const [second, first] = run.logs.filter(({ message }) => message === "working").reverse();
    const common = {
      at: expect.any(String),
      durationMs: expect.any(Number),
      step: "reconcile",
      outcome: "success",
    };
    expect(explained).toEqual({
      controller: "c",
      resource: "configmaps",
      namespace,
      name: "a",
      state: "idle",
      message: "it is idle until a change or the next resync",
      reconciles: [
        {
          ...common,
          id: second.reconcileID,
          causes: [{ type: "changed", fields: ["metadata.labels", "data.size"], own: false }],
          writes: [
            { ...child, verb: "create", code: 409 },
            { ...child, verb: "apply", code: 200 },
          ],
        },
        {
          ...common,
          id: first.reconcileID,
          causes: [{ type: "listed" }],
          writes: [
            { ...child, verb: "create", code: 201 },
            { ...child, verb: "apply", code: 200 },
          ],
        },
      ],
    });
    expect(run.row("c").objects).toEqual({ total: 1, queued: 0, ...NONE });
  });

  test("names the owned or watched object that changed, tells its own writes, and holds no value", async ({
    scope,
  }) => {
    const { configMaps, secrets, namespace } = scope;
    const widgets = await scope.installed("widgets");
    const run = await start(scope, {
      for: widgets.name,
      owns: ["configmaps"],
      watches: [watch("secrets", () => [scope.key("a")])],
      async reconcile(owner, { client }) {
        await client.apply("configmaps", { metadata: scope.key("child"), data: { a: "1" } }, { owner });
      },
    });
    const saw = (cause) =>
      eventually(() => expect(causesOf(of(run, "a"))).toContainEqual({ namespace, ...cause }));
    const child = { type: "owned", resource: "configmaps", name: "child" };
    await widgets.create("a");
    await saw({ ...child, event: "created", own: true });
    await configMaps.patch("child", { data: { extra: "by-hand" } });
    await saw({ ...child, event: "changed", fields: ["data.extra"], own: false });
    await secrets.create("login", { stringData: { password: "hunter2" } });
    await secrets.patch("login", { stringData: { password: "hunter3" } });
    await saw({
      type: "watched",
      resource: "secrets",
      name: "login",
      event: "changed",
      fields: ["data.password"],
      own: false,
    });
    expect(JSON.stringify([of(run, "a"), run.logs])).not.toMatch(/by-hand|hunter|aHVudGVy/);
  });

  test("tells a requeue, an enqueue and a kind that came, and when the next is due", async ({ scope }) => {
    const gadgets = scope.kind("gadgets");
    await scope.configMaps.create("a");
    let calls = 0;
    const run = await start(scope, {
      owns: [gadgets.name],
      reconcile: () => ({ requeueAfterMs: ++calls === 1 ? 1 : 3_600_000 }),
    });
    const saw = (cause) => eventually(() => expect(causesOf(of(run, "a"))).toContainEqual(cause));
    await saw({ type: "requeue" });
    run.ctx.enqueue(scope.key("a"));
    await saw({ type: "enqueued" });
    await gadgets.install();
    await saw({ type: "kind", resource: gadgets.name });
    const { nextAt, nextCauses, reconciles } = await waitFor(
      () => of(run, "a").state === "delayed" && of(run, "a"),
    );
    expect([nextCauses, reconciles[0].outcome]).toEqual([[{ type: "requeue" }], "requeue"]);
    // The time comes from two clocks, each of which is cut to whole milliseconds.
    expect(Date.parse(nextAt) - Date.parse(reconciles[0].at)).toBeGreaterThanOrEqual(3_599_990);
  });

  test("has the finalizer's writes, and outlasts the object", async ({ scope }) => {
    const run = await start(scope, { finalizer: "example.com/ours", finalize() {} });
    await scope.configMaps.create("a");
    await rested(run, "a", 2);
    await scope.configMaps.delete("a");
    const { reconciles } = await waitFor(() => of(run, "a").state === "notCached" && of(run, "a"));
    const patched = [{ verb: "patch", resource: "configmaps", name: "a", code: 200 }];
    expect(reconciles).toMatchObject([
      {
        step: "finalize",
        causes: [{ fields: expect.arrayContaining(["metadata.deletionTimestamp"]) }],
        writes: patched,
      },
      { step: "reconcile", causes: [{ fields: ["metadata.finalizers"], own: true }], writes: [] },
      { step: "addFinalizer", causes: [{ type: "created", own: false }], writes: patched },
    ]);
  });

  test("is logged at debug level, one line for each reconcile", async ({ scope }) => {
    const run = await start(scope, {}, { logLevel: "debug" });
    await scope.configMaps.create("a", { data: { size: "1" } });
    await rested(run, "a");
    await scope.configMaps.patch("a", { data: { size: "2" } });
    await eventually(() =>
      expect(run.logs.filter(({ name }) => name === "a")).toMatchObject([
        { level: "debug", message: "reconciled", outcome: "success", causes: ["created"] },
        { level: "debug", message: "reconciled", outcome: "success", causes: ["changed: data.size"] },
      ]),
    );
  });
});

describe("an object in trouble", () => {
  test("is failing, with the chain of its error, until a call succeeds", async ({ scope }) => {
    const { configMaps } = scope;
    for (const name of ["good", "bad"]) await configMaps.create(name, { data: { name } });
    const refused = new Error("connect ECONNREFUSED", { cause: "x".repeat(100_000) });
    const run = await start(scope, {
      reconcile({ data }) {
        if (data.name === "bad") throw new Error("the database is down", { cause: refused });
      },
    });
    let emitted = 0;
    run.manager.status$.subscribe(() => emitted++);
    const errors = {
      error: "the database is down",
      errorCauses: ["connect ECONNREFUSED", `${"x".repeat(497)}…`],
    };
    await eventually(() =>
      expect(run.manager.explain()).toMatchObject({
        objects: [
          { name: "bad", problem: "failing", state: "delayed", nextCauses: [{ type: "retry" }], ...errors },
        ],
      }),
    );
    await waitFor(() => of(run, "bad").failures >= 2);
    expect(of(run, "bad").reconciles.at(-1)).toMatchObject({ outcome: "error", ...errors });
    expect(run.row("c").objects).toMatchObject({ total: 2, ...NONE, failing: 1 });
    expect(await run.manager.metrics.metrics()).toContain(
      'oncrd_objects_in_trouble{controller="c",problem="failing"} 1',
    );

    await configMaps.patch("bad", { data: { name: "mended" } });
    await eventually(() => expect(run.row("c").objects).toMatchObject(NONE));
    expect([run.manager.explain(), emitted]).toEqual([{ objects: [] }, 1]);
  });

  test.for([
    ["secrets", "stringData", false],
    ["configmaps", "data", true],
  ])(
    "has the server's refusal of %s without the value that it quotes",
    async ([kind, field, isThrown], { scope }) => {
      await scope.configMaps.create("a");
      let thrown = new Error();
      const run = await start(scope, {
        async reconcile(_, { client }) {
          thrown = await client
            .apply(kind, { metadata: scope.key("b"), [field]: { pin: 48151623 } })
            .catch((error) => error);
          throw new TerminalError(`cannot apply: ${thrown.message}`, { cause: thrown });
        },
      });
      const explained = await rested(run, "a");
      expect(explained.error).toMatch(new RegExp(`^cannot apply: .*${field}.pin: expected string$`));
      expect(JSON.stringify(explained)).not.toContain("48151623");
      expect(JSON.stringify([thrown.message, thrown.stack, run.logs]).includes("48151623")).toBe(isThrown);
    },
  );

  test("is still failing once it is given up on, and no longer once it has gone", async ({ scope }) => {
    await scope.configMaps.create("a");
    const run = await start(scope, { reconcile: () => Promise.reject(new TerminalError("no")) });
    expect(await rested(run, "a")).toMatchObject({
      problem: "failing",
      message: expect.stringContaining("not retried"),
    });
    await scope.configMaps.delete("a");
    await eventually(() => expect(run.row("c").objects).toEqual({ total: 0, queued: 0, ...NONE }));
  });

  test("is stuck while a call outlasts stuckAfterMs, and those behind it are queued", async ({ scope }) => {
    for (const name of ["a", "b"]) await scope.configMaps.create(name);
    const { open, opened } = gate();
    const run = await start(scope, { concurrency: 1, reconcile: () => opened }, { stuckAfterMs: 20 });
    await eventually(() => expect(run.row("c").objects).toEqual({ total: 2, queued: 1, ...NONE, stuck: 1 }));
    expect([of(run, "a"), of(run, "b")]).toMatchObject([
      { problem: "stuck", state: "working", reconciles: [{ outcome: "running" }] },
      { state: "queued", nextCauses: [{ type: "listed" }], reconciles: [] },
    ]);
    open();
    await eventually(() => expect(run.row("c").objects).toEqual({ total: 2, queued: 0, ...NONE }));
  });

  test.for([
    ["its status", { verb: "patch", subresource: "status", name: "a" }, "status.serial"],
    ["a child", { verb: "apply", resource: "configmaps", name: "child" }, "data.serial"],
  ])("is looping while it keeps changing %s, which is named", async ([what, write, field], { scope }) => {
    const widgets = await scope.installed("widgets");
    await widgets.create("a");
    let serial = 0;
    const run = await start(scope, {
      for: widgets.name,
      owns: ["configmaps"],
      async reconcile(owner, { client, setStatus }) {
        if (owner.spec?.calm) return;
        const data = { serial: `${++serial}` };
        if (what === "its status") await setStatus(data);
        else await client.apply("configmaps", { metadata: scope.key("child"), data }, { owner });
      },
    });
    await waitFor(() => run.row("c").objects.looping === 1);
    expect(serial).toBeGreaterThan(50);
    expect(run.manager.explain().objects).toMatchObject([
      { name: "a", problem: "looping", loop: { write, fields: [field] } },
    ]);
    await widgets.patch("a", { spec: { calm: true } });
    await eventually(() => expect(run.row("c").objects).toMatchObject(NONE));
  });

  test("is listed with at most 100 others, of which each controller has its share", async ({ scope }) => {
    await Promise.all(Array.from({ length: 110 }, (_, n) => scope.configMaps.create(`o${n}`)));
    await scope.secrets.create("alone");
    const reconcile = () => Promise.reject(new TerminalError("no"));
    const run = await scope.run([define({ reconcile }), define({ name: "d", for: "secrets", reconcile })]);
    await waitFor(() => run.manager.explain().omitted === 11);
    const { objects } = run.manager.explain();
    expect([objects.length, objects[1].name]).toEqual([100, "alone"]);
    expect(run.manager.explain({ controller: "d" })).toMatchObject({ objects: [{ name: "alone" }] });
  });
});

describe("an object that was not reconciled", () => {
  test("has its controller's reason for waiting", async ({ scope }) => {
    const { name } = scope.kind("widgets");
    const run = await scope.run(define({ for: undefined, requiresCRD: name }));
    await run.waitForState("c", "waiting", { reason: "CRDNotFound" });
    const message = `the controller is waiting: ${name} is not installed`;
    expect(of(run, "a")).toEqual({
      controller: "c",
      resource: name,
      name: "a",
      state: "notRunning",
      message,
      reconciles: [],
    });
  });

  test("has that another replica leads", async ({ scope }) => {
    const election = {
      leaderElect: true,
      leaderElectionId: "lease",
      leaderElectionNamespace: scope.namespace,
    };
    await start(scope, {}, election);
    const standby = await scope.run(define(), election);
    await standby.waitForState("c", "standby");
    expect(of(standby, "a").message).toBe("the controller is on standby: another replica leads");
    expect(standby.row("c").objects).toBeUndefined();
    expect(standby.manager.explain()).toEqual({ objects: [], standby: true });
  });

  test("has the changes that the filter dropped, but for the controller's own", async ({ scope }) => {
    const widgets = await scope.installed("widgets");
    await widgets.create("a");
    const reconcile = (_, { setStatus }) => setStatus({ ready: true });
    const run = await start(scope, { for: widgets.name, filter: generationChanged, reconcile });
    await rested(run, "a");
    await widgets.patch("a", { metadata: { labels: { a: "b" } } });
    await eventually(() => expect(of(run, "a").filtered).toMatchObject([{ fields: ["metadata.labels"] }]));
    expect(of(run, "a").reconciles).toHaveLength(1);
  });

  test("has what the cache is confined to", async ({ scope }) => {
    await scope.configMaps.create("a");
    const run = await start(scope, { for: resource("configmaps", { labelSelector: "tier=gold" }) });
    expect(of(run, "a")).toMatchObject({
      state: "notCached",
      message: `it is not in the cache, which holds only configmaps in the namespace ${scope.namespace} and with the labels tier=gold`,
    });
  });
});

describe("explain", () => {
  test("takes a key or an object, looks in every namespace without one, and passes over other kinds", async ({
    scope,
  }) => {
    const other = await scope.otherNamespace("b");
    const object = await scope.configMaps.create("a");
    await scope.configMaps.in(other).create("a");
    const run = await scope.run([define(), define({ name: "d", for: "secrets" })], {
      namespace: [scope.namespace, other],
    });
    for (const name of ["c", "d"]) await run.waitForState(name, "running");
    const found = (key) =>
      run.manager.explain(key).objects.map(({ controller, namespace }) => `${controller} ${namespace}`);
    expect(found({ name: "a" }).sort()).toEqual([`c ${scope.namespace}`, `c ${other}`]);
    expect(found(object)).toEqual([`c ${scope.namespace}`]);
    expect(found(scope.key("none"))).toEqual([`c ${scope.namespace}`, `d ${scope.namespace}`]);
  });

  test.for([
    [{ name: "shop/web" }, /name must be .* no slash/],
    [{ name: "" }, /name must be/],
    [{ nmae: "a" }, /unknown field "nmae"/],
    [{ name: "a", controller: "cc" }, /nothing is called "cc"/],
    ["web", /must be an object/],
  ])("refuses %j", async ([key, message], { scope }) => {
    const run = await scope.run(define());
    expect(outcome(() => run.manager.explain(key)).message).toMatch(message);
  });
});

describe("onError", () => {
  test("can put the error in the status, which does not cut the backoff short", async ({ scope }) => {
    const widgets = await scope.installed("widgets");
    await widgets.create("a");
    let serial = 0;
    const run = await start(scope, {
      for: widgets.name,
      reconcile(object) {
        object.metadata.name = "spoiled";
        throw new Error(`failure ${++serial}`);
      },
      onError: ({ metadata }, error, { setStatus }) =>
        setStatus({ message: `${metadata.name}: ${error.message}` }),
    });
    await waitFor(() => serial > 4);
    expect((await widgets.get("a")).status.message).toMatch(/^a: failure \d+$/);
    const explained = of(run, "a");
    expect(causesOf(explained).map(({ type }) => type)).not.toContain("changed");
    expect(explained.reconciles.at(-1).writes).toMatchObject([{ subresource: "status", code: 200 }]);
  });

  test("has a working client after a timeout", async ({ scope }) => {
    await scope.configMaps.create("a");
    const run = await start(scope, {
      timeoutMs: 300,
      reconcile: () => new Promise(() => {}),
      onError: (object, error, { client }) =>
        client.patch("configmaps", object, { data: { error: error.message } }),
    });
    await eventually(async () =>
      expect((await scope.configMaps.get("a")).data.error).toBe("it took longer than timeoutMs"),
    );
    await eventually(() => expect(of(run, "a").reconciles.at(-1).outcome).toBe("timeout"));
  });

  test("follows finalize too, but not deleted, and its own failure is only logged", async ({ scope }) => {
    const told = [];
    const failOnce = (hook) => () => {
      if (!told.includes(hook)) throw new TerminalError(hook);
    };
    const run = await start(scope, {
      finalizer: "example.com/ours",
      finalize: failOnce("finalize"),
      deleted: failOnce("deleted"),
      onError(_, { message }) {
        told.push(message);
        throw new Error("nor this");
      },
    });
    await scope.configMaps.create("a");
    await rested(run, "a", 2);
    await scope.configMaps.delete("a");
    await eventually(() =>
      expect(run.complaints().map(({ message }) => message)).toEqual([
        "finalize failed",
        "onError failed",
        "deleted failed, and will not be retried",
      ]),
    );
    await run.stop();
    expect(told).toEqual(["finalize"]);
  });
});
