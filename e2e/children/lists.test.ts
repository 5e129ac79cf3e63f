import { defineController, resource } from "oncrd";
import { ClusterRoles } from "oncrd/kinds";
import { expect } from "vitest";
import { eventually, startSuite } from "../authoring/support.js";
import { runCli } from "../support/cli.js";
import { faults } from "../support/proxy.js";
import { child, failing, map, namesOf, operatorIn } from "./support.js";

const { cluster, test } = await startSuite();
const OK = { ready: "ok" };
const setOk = (scope, kind, name, ok = true) =>
  cluster.request(
    "PATCH",
    `/apis/${scope.group}/v1/namespaces/${scope.namespace}/${kind.crd.spec.names.plural}/${name}/status`,
    { status: { ok } },
  );

test("a child of an absent kind is skipped, holds nothing back, and is made when the kind arrives", async ({
  scope,
}) => {
  const monitors = scope.kind("monitors");
  const operator = await operatorIn(scope, { owns: ["configmaps", monitors.name] });
  await operator.settle([map("old")]);
  await operator.settle([child(monitors, "m"), map("late", {}, { wave: 1 }), null, false]);
  expect(operator.states()).toEqual(["m skipped", "late ready"]);
  expect(operator.result()).toMatchObject({ ready: true, condition: { status: "True" } });
  expect(await namesOf(scope.configMaps)).toEqual(["late"]);

  await monitors.install();
  await eventually(() => expect(operator.states()).toEqual(["m ready", "late ready"]));
  await monitors.uninstall();
  await eventually(() => expect(operator.states()).toEqual(["m skipped", "late ready"]));
  await operator.settled();
  expect(operator.run.complaints()).toEqual([]);
});

test("an alternative gives way once its replacement is ready, and returns when that kind goes", async ({
  scope,
}) => {
  const routes = scope.kind("routes");
  const operator = await operatorIn(scope, { owns: ["configmaps", routes.name] });
  const list = (host) => [
    { anyOf: [child(routes, "route", { spec: { host } }, OK), map("ingress", { host })] },
  ];
  await operator.settle(list("one"));
  expect(operator.states()).toEqual(["ingress ready"]);

  await routes.install();
  await eventually(() => expect(operator.states()).toEqual(["route progressing"]));
  await operator.settle(list("two"));
  expect((await scope.configMaps.get("ingress")).data).toEqual({ host: "two" });
  expect(operator.explain().reconciles[0].children).toMatchObject([
    { name: "route", state: "progressing" },
    { name: "ingress", state: "ready", message: expect.stringContaining("being replaced") },
  ]);

  await setOk(scope, routes, "route");
  await operator.settled();
  expect(await namesOf(scope.configMaps)).toEqual([]);
  await setOk(scope, routes, "route", false);
  await operator.settled();
  expect(await namesOf(scope.configMaps)).toEqual([]);

  await routes.uninstall();
  await eventually(async () => expect(await namesOf(scope.configMaps)).toEqual(["ingress"]));
});

test("at a kind that cannot be read an anyOf waits, and nothing is pruned", async ({ scope }) => {
  const routes = await scope.installed("routes");
  const operator = await operatorIn(scope, { owns: ["configmaps", routes.name] });
  await operator.settle([map("old")]);
  await operator.run.stop();
  const denied = operator.proxy.inject(/v1\/namespaces\/\w+\/routes/, faults.status(403));
  await operator.list([{ anyOf: [child(routes, "route"), map("ingress")] }, map("other")]);
  await scope.run(operator.controller, { kubeconfig: operator.proxy.kubeconfig });
  await eventually(() => expect(operator.states()).toEqual(["route waiting", "other ready"]));
  expect(operator.result().condition.message).toMatch(/"route": cannot list routes.*403/);
  expect(await namesOf(scope.configMaps)).toEqual(["old", "other"]);

  denied.remove();
  await eventually(async () => expect(await namesOf(scope.configMaps)).toEqual(["other"]));
  expect(await namesOf(routes)).toEqual(["route"]);
});

test("a wave waits for the lower ones, and meanwhile is left alone", async ({ scope }) => {
  const databases = await scope.installed("databases");
  const operator = await operatorIn(scope, { owns: ["configmaps", databases.name] });
  const list = (a) => [
    map("ten", { a }, { wave: 10 }),
    child(databases, "db", {}, { ...OK, wave: 2 }),
    map("first"),
  ];
  await operator.settle([map("old")]);
  await operator.settle(list("1"));
  expect(operator.states()).toEqual(["ten waiting", "db progressing", "first ready"]);
  expect(await namesOf(scope.configMaps)).toEqual(["first", "old"]);
  expect((await operator.apps.get("a")).status.conditions).toMatchObject([
    {
      type: "Ready",
      status: "False",
      reason: "ChildrenNotReady",
      message: `configmaps "ten": wave 2 is not ready; ${databases.name} "db": its "ready" function says no`,
    },
  ]);
  expect(operator.explain().reconciles[0].children).toEqual([
    { resource: "configmaps", name: "ten", state: "waiting", message: "wave 2 is not ready" },
    { resource: databases.name, name: "db", state: "progressing" },
    { resource: "configmaps", name: "first", state: "ready" },
  ]);

  await setOk(scope, databases, "db");
  await operator.settled();
  expect(await namesOf(scope.configMaps)).toEqual(["first", "ten"]);

  await setOk(scope, databases, "db", false);
  await operator.settled();
  await operator.settle(list("2"));
  expect(operator.result().children[0]).toMatchObject({ state: "waiting", object: { data: { a: "1" } } });
  expect((await scope.configMaps.get("ten")).data).toEqual({ a: "1" });
});

test("a child that fails holds back pruning but not its wave, and fails the reconcile", async ({ scope }) => {
  const errors = [];
  const onError = (_, error) => errors.push(error);
  const operator = await operatorIn(scope, { owns: ["configmaps", "secrets"], onError });
  await operator.settle([map("old")]);
  const badSecret = child("secrets", "worse", { metadata: { labels: { a: "hunter2 hunter2" } } });
  const badMap = child("configmaps", "bad", { metadata: { labels: { a: "sesame sesame" } } });
  await operator.list([badMap, map("good"), badSecret, map("next", {}, { wave: 1 })]);
  await failing(operator, 'cannot apply configmaps "bad"');
  expect(operator.states()).toEqual(["bad failed", "good ready", "worse failed", "next waiting"]);
  expect(errors[0].message).toMatch(/configmaps "bad".*; cannot apply secrets "worse"/s);
  expect(errors[0].errors).toMatchObject([{ code: 422 }, { code: 422 }]);
  const { status } = await operator.apps.get("a");
  expect(status.conditions).toMatchObject([{ status: "False", reason: "ChildFailed" }]);
  expect(JSON.stringify([status, operator.explain(), operator.run.logs])).not.toMatch(/hunter2|sesame/);
  expect(await namesOf(scope.configMaps)).toEqual(["good", "old"]);
});

test("a ready that is asynchronous fails its child, and its rejection does not end the process", async ({
  scope,
}) => {
  const operator = await operatorIn(scope, {
    owns: ["configmaps"],
    reconcile: (_, { children }) => children([map("one", {}, { ready: async ({ status }) => status.ok })]),
  });
  await operator.list([]);
  await failing(operator, '"ready" must answer at once');
});

test("a replaced alternative that gets keep at the last moment stays", async ({ scope }) => {
  const operator = await operatorIn(scope, { owns: ["configmaps"] });
  await operator.settle([map("old")]);
  await operator.settle([{ anyOf: [map("new"), map("old", {}, { keep: true })] }]);
  expect(await namesOf(scope.configMaps)).toEqual(["new", "old"]);
  expect((await scope.configMaps.get("old")).metadata.ownerReferences).toBeUndefined();
});

test("an alternative stays if its replacement's kind goes during the call", async ({ scope }) => {
  const routes = await scope.installed("routes");
  const started = {};
  const operator = await operatorIn(scope, {
    owns: ["configmaps", routes.name],
    onStart: (ctx) => void Object.assign(started, ctx),
  });
  await operator.settle([map("ingress"), child(routes, "route")]);
  await setOk(scope, routes, "route");
  await operator.settled();
  const { uid } = (await scope.configMaps.get("ingress")).metadata;
  const held = operator.proxy.inject("/configmaps/slow", faults.hold());
  await operator.list([{ anyOf: [child(routes, "route", {}, OK), map("ingress")] }, map("slow")]);
  await eventually(() => expect(held.hits).toHaveLength(1));
  await routes.uninstall();
  await eventually(() => expect(started.availability(routes.name)).toBe("absent"));
  held.remove();
  await operator.settled();
  expect((await scope.configMaps.get("ingress")).metadata.uid).toBe(uid);
});

test("a replacement whose deletion only the write's answer shows is not ready", async ({ scope }) => {
  const operator = await operatorIn(scope, { owns: ["configmaps"] });
  await operator.settle([map("old")]);
  await scope.configMaps.create("new", { metadata: { finalizers: ["example.com/hold"] } });
  await scope.configMaps.delete("new");
  await operator.settle([{ anyOf: [map("new", {}, { adopt: true }), map("old")] }]);
  expect(operator.states()).toEqual(["new waiting"]);
  expect(await namesOf(scope.configMaps)).toEqual(["new", "old"]);
});

test("oncrd explain shows each child's state", async ({ scope, onTestFinished }) => {
  const monitors = scope.kind("monitors");
  const options = { healthProbeBindAddress: "127.0.0.1:0" };
  const operator = await operatorIn(scope, { owns: ["configmaps", monitors.name], options });
  await scope.configMaps.create("taken");
  const slow = map("slow", {}, OK);
  await operator.list([map("good"), slow, child(monitors, "m"), map("taken"), map("late", {}, { wave: 1 })]);
  await failing(operator, "taken");
  const { address } = operator.run.logs.find(({ message }) => message === "listening");
  const args = ["explain", `${scope.namespace}/a`, `http://${address}`];
  const { stdout } = await runCli(args, { cleanUp: onTestFinished });
  expect(stdout.match(/(?<=^ *child +).*/gm).map((line) => line.trim())).toEqual([
    "configmaps slow is progressing",
    `${monitors.name} m is skipped: its kind is not installed`,
    "configmaps taken has failed",
    "configmaps late is waiting: wave 0 is not ready",
    "configmaps good is ready",
  ]);
});

test("a delete that fails is tried again", async ({ scope }) => {
  const operator = await operatorIn(scope, { owns: ["configmaps"] });
  await operator.settle([map("old")]);
  const rule = operator.proxy.inject(({ method }) => method === "DELETE", faults.status(403));
  await operator.list([]);
  await failing(operator, 'cannot delete configmaps "old"');
  rule.remove();
  await eventually(async () => expect(await namesOf(scope.configMaps)).toEqual([]));
});

test("a child that is being deleted is made again once it has gone", async ({ scope }) => {
  const operator = await operatorIn(scope, { owns: ["configmaps"] });
  await operator.settle([map("one")]);
  await scope.configMaps.patch("one", { metadata: { finalizers: ["example.com/hold"] } });
  await scope.configMaps.delete("one");
  await operator.settled();
  expect(operator.states()).toEqual(["one waiting"]);
  await scope.configMaps.patch("one", { metadata: { finalizers: null } });
  await operator.settled();
  expect(operator.states()).toEqual(["one ready"]);
});

test.for([
  ["a duplicate", map("new"), "children[1] is configmaps NS/new, as children[0] is"],
  ["a duplicate in an anyOf", { anyOf: [map("x"), map("new")] }, "children[1].anyOf[1] is configmaps NS/new"],
  [
    "a kind that is only watched",
    child("services", "x"),
    `children[1]: services is not in the controller's "owns"`,
  ],
  [
    "no name",
    { resource: "configmaps", object: { metadata: {} } },
    "children[1].object needs a metadata.name",
  ],
  ["a name that is a path", map("../x"), "children[1].object needs a metadata.name"],
  ["a typo", map("x", {}, { kep: true }), 'Did you mean "keep"?'],
  ["a wave on an anyOf", { anyOf: [map("x")], wave: 1 }, 'children[1]: unknown field "wave"'],
  ["a nested list", [map("x")], "children[1] is a list. Spread it"],
  [
    "another kind",
    child("configmaps", "x", { kind: "Secret" }),
    'has the kind "Secret", but its resource is configmaps',
  ],
  [
    "another namespace",
    child("configmaps", "x", { metadata: { namespace: "default" } }),
    'is in the namespace "default", so it cannot have an owner in "NS". Write it with client.apply',
  ],
  [
    "another controlling owner",
    child("configmaps", "x", { metadata: { ownerReferences: [{ uid: "1", controller: true }] } }),
    "children[1] names another controlling owner",
  ],
  ["a cluster-scoped child", child(ClusterRoles, "x"), "is cluster-scoped, so it cannot have an owner"],
  [
    "a child outside the selector",
    child("secrets", "x"),
    'lacks the labels that "owns" selects its kind by, a=b',
  ],
])("a list with %s fails before any write", async ([, mistake, message], { scope }) => {
  const operator = await operatorIn(scope, {
    owns: ["configmaps", ClusterRoles, resource("secrets", { labelSelector: "a=b" })],
    watches: [{ resource: "services" }],
    reconcile: (app, { children }) => children(JSON.parse(app.spec.list)),
  });
  await operator.settle([map("old")]);
  operator.requests();
  await operator.list([map("new"), mistake]);
  await failing(operator, message.replace("NS", scope.namespace));
  expect(operator.requests()).toEqual([]);
});

test("a reconcile that throws before the call, or makes none, prunes nothing", async ({ scope }) => {
  const operator = await operatorIn(scope, {
    owns: ["configmaps"],
    async reconcile({ spec }, { children }) {
      const list = JSON.parse(spec.list);
      if (list === "throw") throw new Error("early");
      if (list) await children(list);
    },
  });
  await operator.settle([map("one")]);
  await operator.list("throw");
  await failing(operator, "early");
  await operator.settle(null);
  expect(await namesOf(scope.configMaps)).toEqual(["one"]);
});

test("it is refused a second time, after the reconcile, and in every other hook", async ({ scope }) => {
  const refusals = new Map();
  const attempt = (where, { children }) =>
    children([]).then(
      () => refusals.set(where, "allowed"),
      ({ message }) => refusals.set(where, message),
    );
  let earlier = null;
  await scope.secrets.create("a");
  await scope.run(
    defineController({
      name: "app",
      for: "secrets",
      owns: ["configmaps"],
      finalizer: "example.com/app",
      onStart: (ctx) => attempt("onStart", ctx),
      async reconcile(_, ctx) {
        if (!earlier) {
          earlier = ctx;
          throw new Error("once");
        }
        await attempt("late", earlier);
        await ctx.children([map("one")]);
        await attempt("twice", ctx);
      },
      onError: (_, __, ctx) => attempt("onError", ctx),
      finalize: (_, ctx) => attempt("finalize", ctx).then(() => undefined),
    }),
  );
  await eventually(() => expect(refusals.has("twice")).toBe(true));
  await scope.secrets.delete("a");
  await eventually(() => expect(refusals.size).toBe(5));
  for (const message of refusals.values()) expect(message).toContain("only during reconcile, and only once");
  expect(await namesOf(scope.configMaps)).toEqual(["one"]);
});

test("a call that is not awaited still ends within its reconcile, and fails it", async ({ scope }) => {
  const operator = await operatorIn(scope, {
    owns: ["configmaps"],
    reconcile: (app, { children }) => void children(JSON.parse(app.spec.list)),
  });
  await operator.list([map("Bad")]);
  await failing(operator, 'cannot apply configmaps "Bad"');
});

test("a cluster-scoped owner has children of both scopes", async ({ scope }) => {
  const owners = await scope.installed("apps", { scope: "Cluster" });
  const operator = await operatorIn(scope, { owners, owns: ["configmaps", ClusterRoles] });
  const placed = (namespace) => child("configmaps", "one", { metadata: { namespace } });
  await operator.settle([placed(scope.namespace), child(ClusterRoles, scope.namespace)]);
  expect(operator.result().ready).toBe(true);
  await operator.list([placed(undefined)]);
  await failing(operator, "needs a metadata.namespace");
  await operator.list([placed("default")]);
  await failing(operator, "which is not cached");
  await operator.settle([]);
  expect(await namesOf(scope.configMaps)).toEqual([]);
  expect(await cluster.get(ClusterRoles, { name: scope.namespace })).toBeUndefined();
});
