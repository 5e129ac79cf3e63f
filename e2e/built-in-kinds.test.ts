import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import * as kinds from "../src/kinds.js";
import { isBuiltInGroup } from "../src/kube/built-in.js";
import { CLUSTER_SCOPED, WITH_STATUS } from "../src/kube/built-in-kinds.js";
import { splitName } from "../src/kube/resource.js";
import { startCluster } from "../src/testing/index.js";

/** Their status subresource came after Kubernetes 1.34. A right to one that is not served does no harm. */
const LATER_STATUS = ["csinodes.storage.k8s.io", "devicetaintrules.resource.k8s.io"];

const cluster = await startCluster({
  apiServerArgs: ["--runtime-config=api/all=true", "--feature-gates=AllAlpha=true,AllBeta=true"],
});
afterAll(() => cluster.stop());
const { groups } = await cluster.request("GET", "/apis");

test("every group that the server can serve is known as built in", () => {
  const names = groups.map(({ name }) => name);
  expect(names).toContain("internal.apiserver.k8s.io");
  expect(names.filter((name) => !isBuiltInGroup(name))).toEqual([]);
});

test("the scope and the status of every kind, in every version, are as listed", async () => {
  const lists = groups.flatMap(({ name, versions }) =>
    versions.map(({ groupVersion }) => [`.${name}`, `/apis/${groupVersion}`]),
  );
  const [served, listed] = [{}, {}];
  for (const [suffix, path] of [["", "/api/v1"], ...lists]) {
    const { resources } = await cluster.request("GET", path);
    for (const { name: plural, namespaced } of resources.filter(({ name }) => !name.includes("/"))) {
      const name = plural + suffix;
      const status =
        LATER_STATUS.includes(name) || resources.some((other) => other.name === `${plural}/status`);
      served[`${path}/${plural}`] = { namespaced, status };
      listed[`${path}/${plural}`] = { namespaced: !CLUSTER_SCOPED.has(name), status: WITH_STATUS.has(name) };
    }
  }
  expect(served["/api/v1/nodes"]).toEqual({ namespaced: false, status: true });
  expect(listed).toEqual(served);
});

test.each(Object.entries(kinds))("%s has the server's name, version, scope and kind", async (name, kind) => {
  const { plural, group } = splitName(kind.name);
  const [version] = kind.versions;
  const { resources } = await cluster.request("GET", group ? `/apis/${group}/${version}` : `/api/${version}`);
  const served = resources.find((each) => each.name === plural);
  expect(name.toLowerCase()).toBe(plural);
  expect(kind.scope).toBe(served.namespaced ? "Namespaced" : "Cluster");
  const source = readFileSync(new URL("../src/kinds.ts", import.meta.url), "utf8");
  expect(source).toMatch(
    new RegExp(`const ${name} = \\w+<k8s.(Core)?${version.toUpperCase()}${served.kind}[>,]`),
  );
});

test("oncrd/kinds loads no package", () => {
  const hooks = `export function resolve(name, context, next) {
    if (!/^(node:|\\.)/.test(name)) throw new Error("it imports " + name);
    return next(name, context);
  }`;
  const load = (path) => {
    const script = `import { register } from "node:module";
      register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hooks)}`)});
      console.log((await import("${path}")).Deployments.name);`;
    const options = { cwd: new URL("..", import.meta.url), encoding: "utf8", stdio: "pipe" };
    return execFileSync(process.execPath, ["--input-type=module", "-e", script], options);
  };
  expect(load("./dist/src/kinds.js")).toBe("deployments.apps\n");
  expect(() => load("./dist/src/index.js")).toThrow("it imports");
});
