import { resource } from "oncrd";
import { waitFor } from "oncrd/testing";
import { expect } from "vitest";
import { complaintOf } from "../../src/cli/status/judge.js";
import { gistOf } from "../../src/cli/wording/story.js";
import { faults, isListOf } from "../support/proxy.js";
import { start } from "./one-controller.js";
import { eventually, gate, noting, startSuite } from "./support.js";

const { test } = await startSuite();

const OURS = "example.com/ours";
const inEnv = (env, ...finalizers) => ({ metadata: { labels: { env }, finalizers } });
const selecting = (env, finalize) => ({
  for: resource("configmaps", { labelSelector: `env=${env}` }),
  finalizer: OURS,
  finalize,
});
const deletionsOf = ({ manager }) => manager.status().informers.find(({ deletingOnly }) => deletingOnly);

test("a mistyped label finalizes nothing, and a deletion that then waits is shown until the label is back", async ({
  scope,
}) => {
  const { configMaps } = scope;
  await configMaps.create("db", inEnv("prod", OURS));
  const [finalized, left] = [[], []];
  const definition = { ...selecting("prod", noting(finalized)), deleted: noting(left) };
  const run = await start(scope, definition, { stuckAfterMs: 1 });
  await configMaps.patch("db", { metadata: { labels: { env: "prdo" } } });
  await waitFor(() => left.length > 0);
  expect([finalized, run.row("c").objects.stuck]).toEqual([[], 0]);

  await configMaps.delete("db");
  await waitFor(() => deletionsOf(run).objects === 1 && run.row("c").objects.stuck === 1);
  expect(complaintOf(run.manager.status())).toContain("c has 1 stuck");
  for (const query of [{}, { name: "db" }, scope.key("db")]) {
    const { objects } = run.manager.explain(query);
    expect(objects).toMatchObject([{ ...scope.key("db"), problem: "stuck", state: "leftBehind" }]);
    expect(gistOf(objects[0])).toMatch(
      /"example.com\/ours".*outside the selector env=prod.*finalizeOnLeave: true/,
    );
  }
  expect(finalized).toEqual([]);

  await configMaps.patch("db", { metadata: { labels: { env: "prod" } } });
  await waitFor(async () => !(await configMaps.get("db")));
  await waitFor(() => run.row("c").objects.stuck === 0);
  expect(finalized).toEqual(["db"]);
});

test("a staging copy holds none of its sibling's living objects, and their deletions are no trouble at first", async ({
  scope,
}) => {
  const { configMaps } = scope;
  for (const name of ["a", "b", "c"]) await configMaps.create(name, inEnv("prod", OURS));
  const finalized = [];
  const staging = await start(scope, selecting("staging", noting(finalized)), { stuckAfterMs: 3_600_000 });
  await configMaps.create("d", inEnv("prod", OURS));
  await configMaps.delete("a");
  await waitFor(() => deletionsOf(staging).objects > 0);
  await staging.settled();
  expect(
    staging.manager
      .status()
      .informers.map(({ objects }) => objects)
      .sort(),
  ).toEqual([0, 1]);
  expect([complaintOf(staging.manager.status()), finalized]).toEqual([undefined, []]);
});

test("a sibling's slow deletion is shown only while it lasts, and another finalizer's never", async ({
  scope,
}) => {
  const { configMaps } = scope;
  await configMaps.create("slow", inEnv("prod", OURS));
  await configMaps.create("foreign", inEnv("prod", "example.com/theirs"));
  for (const name of ["slow", "foreign"]) await configMaps.delete(name);
  const done = gate();
  await start(
    scope,
    selecting("prod", () => done.opened),
  );
  const staging = await start(
    scope,
    selecting("staging", () => {}),
    { stuckAfterMs: 1 },
  );
  await eventually(() => expect(staging.manager.explain({}).objects).toMatchObject([{ name: "slow" }]));
  done.open();
  await eventually(() => expect(complaintOf(staging.manager.status())).toBeUndefined());
  expect(deletionsOf(staging).objects).toBe(1);
});

test("a controller that may list only within its selector works, and warns once of what it cannot see", async ({
  scope,
}) => {
  const proxy = await scope.proxy();
  const refusal = proxy.inject(
    (request) => isListOf("configmaps")(request) && !request.query.has("labelSelector"),
    faults.status(403),
  );
  const run = await start(
    scope,
    selecting("prod", () => {}),
    { kubeconfig: proxy.kubeconfig },
  );
  await waitFor(() => refusal.hits.length > 2);
  expect(run.complaints()).toMatchObject([{ message: expect.stringContaining("outside the selector") }]);
  expect(run.row("c").reason).toBeUndefined();
});
