import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { project, ROOT, runCli } from "../support/cli.js";

const IMPORTS = 'import { defineController, defineCRD, defineGroup, defineTask, resource } from "oncrd";';

/** Writes a module, and gives the commands on it. `finished` is a concurrent test's own `onTestFinished`. */
export function moduleWith(source, cluster, finished) {
  const cwd = project({ "operator.js": `${IMPORTS}\n${source}` }, finished);
  for (const name of ["zod", "pg", "@kubernetes"])
    symlinkSync(join(ROOT, "node_modules", name), join(cwd, "node_modules", name));
  const options = { cwd, kubeconfig: cluster.kubeconfig, cleanUp: finished };
  const diff = (flags = [], more = {}) => runCli(["diff", "operator.js", ...flags], { ...options, ...more });
  return {
    options,
    diff,
    report: async (flags = [], more = {}) => reportIn(await diff(["--json", ...flags], more)),
  };
}

export function reportIn({ code, stdout, stderr }) {
  expect(stdout, stderr).toMatch(/^\{/);
  return { ...JSON.parse(stdout), code, stdout, stderr };
}

/** Each as `action Kind name`, with its fields below it unless it is new. */
export function linesOf(changes) {
  return changes.flatMap(({ action, kind, name, fields }) => [
    `${action} ${kind} ${name}`,
    ...(action === "create" ? [] : fields).map(
      ({ path, from, to }) => `  ${path}: ${JSON.stringify(from)} > ${JSON.stringify(to)}`,
    ),
  ]);
}

/** Each as `type controller name: message`. */
export function findingsOf({ findings }) {
  return findings.map(
    ({ type, controller, object, message }) =>
      `${[type, controller, object?.split("/").at(-1)].filter(Boolean).join(" ")}: ${message}`,
  );
}

/** The resourceVersion of every object of every kind, but for those that the API server itself keeps renewing. */
export async function versionsIn(cluster) {
  const { groups } = await cluster.request("GET", "/apis");
  const roots = [
    "/api/v1",
    ...groups.map(({ preferredVersion }) => `/apis/${preferredVersion.groupVersion}`),
  ];
  const versions = {};
  for (const root of roots) {
    const { resources } = await cluster.request("GET", root);
    for (const { name } of resources.filter(({ verbs }) => verbs.includes("watch"))) {
      for (const { metadata } of (await cluster.request("GET", `${root}/${name}`)).items)
        if (!metadata.name.startsWith("apiserver-"))
          versions[`${root}/${name}/${metadata.namespace}/${metadata.name}`] = metadata.resourceVersion;
    }
  }
  return versions;
}
