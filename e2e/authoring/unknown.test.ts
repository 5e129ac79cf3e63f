import { defineTask, ResourceUnavailableError, resource } from "oncrd";
import { waitFor } from "oncrd/testing";
import { map, tap } from "rxjs";
import { describe, expect } from "vitest";
import { faults, isListOf } from "../support/proxy.js";
import { define, start } from "./one-controller.js";
import { eventually, gate, outcome, startSuite } from "./support.js";

const { test } = await startSuite();

const OURS = "example.com/ours";
const errorsOf = ({ logs }) => logs.filter(({ level }) => level === "error");
const hasFailedIn = ({ manager }, key, hook) =>
  manager
    .explain(key)
    .objects[0].reconciles.some(({ step, outcome }) => step === hook && outcome === "error");

describe.concurrent("`has`", () => {
  test("keeps finalize from releasing an object that is in use by a kind that cannot be listed", async ({
    scope,
  }) => {
    const databases = await scope.installed("databases");
    await databases.create("user");
    await scope.configMaps.create("server", { metadata: { finalizers: [OURS] } });
    await scope.configMaps.delete("server");
    const proxy = await scope.proxy();
    const failing = proxy.inject(isListOf("databases"), faults.status(500));
    const [thrown, uses] = [[], []];
    await start(
      scope,
      {
        watches: [{ resource: databases.name, map: () => [scope.key("server")] }],
        finalizer: OURS,
        finalize(_, { has, cache }) {
          uses.push(has(databases.name) && cache.list(databases.name).length);
          if (uses.at(-1)) return { requeueAfterMs: 3_600_000 };
        },
        onError: (_, error) => thrown.push(error),
      },
      { kubeconfig: proxy.kubeconfig },
    );
    await waitFor(() => thrown.length + uses.length > 0);
    expect(uses).toEqual([]);
    expect(thrown[0]).toBeInstanceOf(ResourceUnavailableError);
    expect(thrown[0].message).toMatch(/cannot list databases.*ctx\.availability/);

    failing.remove();
    await waitFor(() => uses.includes(1));
    expect(await scope.configMaps.get("server")).toBeDefined();
    await databases.delete("user");
    await waitFor(async () => !(await scope.configMaps.get("server")));
  });

  test("fails an onStart, which is called again once the kind can be listed", async ({ scope }) => {
    const routes = await scope.installed("routes");
    const proxy = await scope.proxy();
    const failing = proxy.inject(isListOf("routes"), faults.status(500));
    const answers = [];
    const onStart = ({ has }) => answers.push(has(routes.name));
    const run = await scope.run(define({ owns: [routes.name], onStart }), { kubeconfig: proxy.kubeconfig });
    await run.waitForState("c", "failed", { reason: "StartFailed" });
    failing.remove();
    await run.waitForState("c", "running");
    expect(answers).toEqual([true]);
  });

  test("logs no error during a first list, and every call is repeated after it, whatever maxRetries says", async ({
    scope,
  }) => {
    const { configMaps, secrets } = scope;
    const routes = scope.kind("routes");
    for (const name of ["living", "dying"])
      await configMaps.create(name, { metadata: { finalizers: [OURS] } });
    await configMaps.create("gone");
    const proxy = await scope.proxy();
    const list = proxy.inject(isListOf("routes"), faults.hold());
    const [answers, mapped] = [new Set(), []];
    const ask = (hook) => (object, ctx) =>
      void answers.add(`${hook} ${(object.metadata ?? object).name} ${ctx.has(routes.name)}`);
    function mapSecret(_, { availability, has }) {
      mapped.push(availability(routes.name));
      return has(routes.name) ? [scope.key("living")] : [];
    }
    const run = await start(
      scope,
      {
        watches: [{ resource: routes.name }, { resource: "secrets", map: mapSecret }],
        finalizer: OURS,
        reconcile: ask("reconcile"),
        finalize: ask("finalize"),
        deleted: ask("deleted"),
      },
      { kubeconfig: proxy.kubeconfig, maxRetries: 0 },
    );
    await waitFor(() => answers.has("reconcile gone false"));
    await routes.install();
    await waitFor(() => list.hits.length > 0);
    run.ctx.enqueue(scope.key("living"));
    await configMaps.delete("dying");
    await configMaps.delete("gone");
    await configMaps.patch("gone", { metadata: { finalizers: null } });
    await secrets.create("any");
    await waitFor(() => mapped.includes("unreadable"));
    for (const [name, hook] of Object.entries({ living: "reconcile", dying: "finalize", gone: "deleted" }))
      await waitFor(() => hasFailedIn(run, scope.key(name), hook));

    list.remove();
    const repeated = ["reconcile living true", "finalize dying true", "deleted gone true"];
    await eventually(() => expect([...answers]).toEqual(expect.arrayContaining(repeated)));
    expect(errorsOf(run)).toEqual([]);
  });
});

test("`observe` does not report an object as absent because its kind is served in another version", async ({
  scope,
}) => {
  const locks = await scope.installed("locks");
  await locks.create("lock");
  const seen = [];
  const when = ({ observe }) =>
    observe(resource(locks.name, { versions: ["v2"] }), scope.key("lock")).pipe(
      tap((lock) => seen.push(lock)),
      map((lock) => !lock),
    );
  const run = await scope.run(define({ when }));
  await waitFor(() => seen.length > 0 || run.row("c").message?.includes("serves v1, not v2"));
  expect(seen).toEqual([]);
  await locks.uninstall();
  await run.waitForState("c", "running");
});

describe.concurrent("a namespace outside --namespace", () => {
  test("makes the cache throw, however it is asked", async ({ scope }) => {
    const namespace = await scope.otherNamespace("other");
    const object = await scope.configMaps.in(namespace).create("a");
    await scope.configMaps.create("a");
    const { ctx } = await start(scope, {
      indexes: { name: ({ metadata }) => [metadata.name] },
      watches: [{ resource: "namespaces" }],
    });
    const { cache } = ctx;
    for (const read of [
      () => cache.get("configmaps", object),
      () => cache.list("configmaps", { namespace }),
      () => cache.list("configmaps", { namespace, index: ["name", "a"] }),
      () => cache.list("configmaps", { owner: object }),
    ])
      expect(outcome(read)?.message).toContain(`"${namespace}" from the cache: --namespace leaves it out`);

    expect(cache.get("configmaps", scope.key("absent"))).toBeUndefined();
    expect(cache.list("configmaps", { index: ["name", "a"] })).toMatchObject([{ metadata: scope.key("a") }]);
    expect(cache.get("namespaces", { namespace, name: namespace }).metadata.name).toBe(namespace);
    expect(cache.list("namespaces", { namespace, owner: object })).toEqual([]);
  });

  test("is read by every client, and by `observe`", async ({ scope }) => {
    const namespace = await scope.otherNamespace("other");
    const object = await scope.configMaps.in(namespace).create("a");
    const [hook, task] = [gate(), gate()];
    const when = ({ observe }) => observe("configmaps", object).pipe(map(Boolean));
    const { manager } = await scope.run([
      define({ when, onStart: hook.open }),
      defineTask({ name: "t", run: task.open }),
    ]);
    for (const { client } of [await hook.opened, await task.opened, manager]) {
      expect(await client.get("configmaps", object)).toEqual(object);
      expect(await client.list("configmaps", { namespace })).toEqual([object]);
    }
  });
});
