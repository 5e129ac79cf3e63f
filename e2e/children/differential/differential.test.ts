// Whatever happened before, a child ends as a new one would, apart from what others have added without conflict.
//
// Each kind has a table:
// - `entries` are valid. The test creates each directly, and that object is what a child with the entry must equal.
// - `immutable` lists fields that may not change, or `refused` gives those for a pair of objects.
// - `onPurpose` has the ways in which a child differs from a new one. Each edits the expected object.
// - `edits` are made by kubectl to a child of the first entry, or of `from`. `adds` puts in what is to survive.
import { isDeepStrictEqual } from "node:util";
import { vi } from "vitest";
import { eventually, startSuite } from "../../authoring/support.js";
import { child, operatorIn } from "../support.js";
import { kubectlOn } from "./kubectl.js";
import { CUSTOM, OTHERS } from "./others.js";
import { WORKLOADS } from "./workloads.js";

const { cluster, test } = await startSuite();
// One kind's cases already keep the server busy, and more kinds at once would only make each wait longer.
vi.setConfig({ maxConcurrency: 2 });

const VERSIONS = { autoscaling: "v2" };
const TABLES = Object.entries({ ...WORKLOADS, ...OTHERS, custom: CUSTOM });

const at = (object, field) => field.split(".").reduce((value, key) => value?.[key], object);

/** Without what the server makes up for each object. */
function contentOf({ metadata: { name, uid, labels }, status: _, ...content }) {
  const isOurs = (key) => key.startsWith("child.oncrd.dev/");
  const isAllocated = (key, value) =>
    /^(clusterIPs?|nodePort|healthCheckNodePort)$/.test(key) && `${value}` !== "None";
  const text = JSON.stringify({ labels: { ...labels }, ...content }, (key, value) =>
    isOurs(key)
      ? undefined
      : isAllocated(key, value)
        ? "allocated"
        : value === name || value === uid
          ? "own"
          : value,
  );
  return JSON.parse(text);
}

/** Where another's item stands among ours depends on which came first. */
function inOrder(content) {
  const sorted = (items) => items.toSorted((a, b) => (a.name ?? a).localeCompare(b.name ?? b));
  return JSON.parse(JSON.stringify(content), (key, value) =>
    key === "env" || key === "tags" ? sorted(value) : value,
  );
}

function allocationsOf({ metadata, spec }) {
  const nodePorts = (spec?.ports ?? []).map(({ name, nodePort }) => [name, nodePort]);
  return { uid: metadata.uid, clusterIP: spec?.clusterIP, ...Object.fromEntries(nodePorts) };
}

/** An operator for one kind. A case is an owner and its child, which have the same name. */
async function rigFor({ scope, expect }, kind, table) {
  const resource =
    kind === "custom" ? (await scope.installed("widgets", { schema: table.schema })).name : kind;
  const [plural, ...rest] = resource.split(".");
  const group = rest.join(".");
  const path = `${group ? `/apis/${group}/${VERSIONS[group] ?? "v1"}` : "/api/v1"}/namespaces/${scope.namespace}/${plural}`;
  // A Manager with a failed child never settles, so each case's result is awaited.
  const results = new Map();
  const operator = await operatorIn(scope, {
    owns: [resource],
    options: { maxRetries: 0 },
    async reconcile({ metadata, spec }, { children }) {
      const result = await children(JSON.parse(spec.list));
      results.set(metadata.name, { list: spec.list, child: result.children[0] });
    },
  });
  const listOf = (name, entry) => [child(resource, name, table.entries[entry])];
  async function resultOf(name, entry) {
    const list = JSON.stringify(listOf(name, entry));
    await eventually(() => expect(results.get(name)?.list).toBe(list));
    return results.get(name).child;
  }
  const { apiVersion, kind: listKind } = await cluster.request("GET", path);
  const type = { apiVersion, kind: listKind.replace(/List$/, "") };
  const created = {};
  for (const [name, { metadata, ...fields }] of Object.entries(table.entries)) {
    // A Job that has no label gets those of its template.
    const labels = { ...metadata?.labels, "child.oncrd.dev/app": "owned" };
    const object = { ...type, ...fields, metadata: { labels, name: `new-${name.toLowerCase()}` } };
    const url = `${path}/${object.metadata.name}?fieldManager=test`;
    created[name] = contentOf(await cluster.request("PATCH", url, object, "application/apply-patch+yaml"));
  }
  const refused =
    table.refused ??
    ((a, b) => (table.immutable ?? []).filter((field) => !isDeepStrictEqual(at(a, field), at(b, field))));

  async function read(cases) {
    const { items } = await cluster.request("GET", path);
    return cases.map(({ name }) => ({ ...type, ...items.find(({ metadata }) => metadata.name === name) }));
  }

  /** Checks that each case has got to the entry that `pick` names, or has failed as it should. */
  async function check(cases, pick) {
    for (const each of cases) each.result = await resultOf(each.name, pick(each));
    for (const [index, object] of (await read(cases)).entries()) {
      const each = cases[index];
      const { result, entry: last, object: before } = each;
      const entry = pick(each);
      each.story += ` > ${entry}`;
      const fields = last ? refused(created[last], created[entry]) : [];
      if (fields.length > 0) {
        expect.soft([result.state, result.error?.code], each.story).toEqual(["failed", 422]);
        const named = result.message?.split(" cannot be changed")[0];
        expect
          .soft(
            fields.some((field) => named?.includes(field)),
            `${each.story}: ${result.message}`,
          )
          .toBe(true);
        expect.soft(object, each.story).toEqual(before);
        continue;
      }
      const expected = structuredClone(created[entry]);
      for (const differ of last ? Object.values(table.onPurpose ?? {}) : [])
        differ(expected, before, table.entries[entry], table.entries[last]);
      each.adds?.(expected);
      expect.soft(result.state, `${each.story}: ${result.message}`).not.toBe("failed");
      expect.soft(inOrder(contentOf(object)), each.story).toEqual(inOrder(expected));
      const [now, earlier] = [object, before ?? object].map(allocationsOf);
      for (const key in now) expect.soft(now[key] ?? earlier[key], each.story).toBe(earlier[key] ?? now[key]);
      const ours = object.metadata.managedFields.filter(({ manager }) => /^(app|oncrd)/.test(manager));
      expect
        .soft(
          ours.map(({ manager, operation }) => [manager, operation]),
          each.story,
        )
        .toEqual([["app", "Apply"]]);
      // Each change of the spec may restart pods. A Deployment's generation counts its annotations too.
      const { generation = 0 } = object.metadata;
      if (last && object.kind !== "Deployment")
        expect.soft(generation - each.generation, each.story).toBeLessThanOrEqual(1);
      Object.assign(each, { entry, object, generation });
    }
  }

  return {
    async whileStopped(work) {
      await operator.run.stop();
      await work();
      results.clear();
      await operator.start();
    },
    kubectl: kubectlOn(cluster, scope.namespace, resource),
    read,
    check,
    async list(cases, pick) {
      await Promise.all(cases.map((each) => operator.list(listOf(each.name, pick(each)), each.name)));
      await check(cases, pick);
    },
    async expectRest() {
      await operator.restart(() => operator.proxy.requests.splice(0));
      expect(operator.proxy.matching((request) => request.path.startsWith(`${path}/`))).toEqual([]);
    },
  };
}

test.for(TABLES)(
  "%s go from each entry to each other, and back",
  async ([kind, table], { scope, expect }) => {
    const rig = await rigFor({ scope, expect }, kind, table);
    const entries = Object.keys(table.entries);
    const cases = entries
      .flatMap((from) => entries.filter((to) => to !== from).map((to) => ({ from, to })))
      .map((pair, index) => ({ ...pair, name: `case-${index}`, story: "new" }));
    await rig.list(cases, ({ from }) => from);
    await rig.list(cases, ({ to }) => to);
    await rig.list(cases, ({ from }) => from);
    await rig.expectRest();
  },
);

test.for(TABLES)(
  "%s are repaired after each edit, and then go to each entry",
  async ([kind, table], { scope, expect }) => {
    const rig = await rigFor({ scope, expect }, kind, table);
    const entries = Object.keys(table.entries);
    const cases = Object.entries(table.edits)
      .flatMap(([edit, { from = entries[0] }]) =>
        entries.filter((to) => to !== from).map((to) => ({ edit, from, to })),
      )
      .map((each, index) => ({ ...each, name: `case-${index}`, story: each.edit }));
    await rig.list(cases, ({ from }) => from);
    // With the operator stopped, what each edit has made can be seen.
    await rig.whileStopped(async () => {
      for (const [edit, { run, adds }] of Object.entries(table.edits)) {
        const group = cases.filter((each) => each.edit === edit);
        await run(
          rig.kubectl,
          group.map(({ object }) => object),
        );
        for (const [index, edited] of (await rig.read(group)).entries()) {
          expect(contentOf(edited), edit).not.toEqual(contentOf(group[index].object));
          group[index].generation = edited.metadata.generation ?? 0;
          group[index].adds = (expected) => adds?.(expected, edited);
        }
      }
    });
    await rig.check(cases, ({ from }) => from);
    await rig.list(cases, ({ to }) => to);
    await rig.list(cases, ({ from }) => from);
    await rig.expectRest();
  },
);
