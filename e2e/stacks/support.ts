import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, test as base, expect } from "vitest";
import { parse, stringify } from "yaml";
import { stacks } from "../../controllers/stacks/index.js";
import { eventually } from "../authoring/support.js";

export const PART_OF = "applyset.kubernetes.io/part-of";

export const object = (apiVersion, kind, name, { metadata, ...fields } = {}) => ({
  apiVersion,
  kind,
  metadata: { name, ...metadata },
  ...fields,
});
export const configMap = (name, fields) => object("v1", "ConfigMap", name, fields);
export const secret = (name, fields) => object("v1", "Secret", name, fields);
export const namespaceCalled = (name) => object("v1", "Namespace", name);

/** Starts one file's API server. Each test gets an operator's namespace, an API group and a directory of its own. */
export async function startSites() {
  const cluster = await startCluster();
  afterAll(() => cluster.stop());
  let count = 0;
  const test = base.extend({
    async site({ onTestFinished }, use) {
      const namespace = `site-${count++}`;
      const root = fs.mkdtempSync(join(tmpdir(), "oncrd-stacks-"));
      const directory = join(root, "stacks");
      const at = (path) => join(directory, path);
      const running = [];
      fs.mkdirSync(directory);
      await cluster.apply(namespaceCalled(namespace));
      onTestFinished(() => fs.rmSync(root, { recursive: true }));
      const here = (each) => ({ ...each, metadata: { namespace, ...each.metadata } });
      const get = (each) => cluster.get(here(each));

      async function start({ kubeconfig = cluster.kubeconfig, within = namespace, flags, ...options } = {}) {
        const config = parse(fs.readFileSync(kubeconfig, "utf8"));
        config.contexts[0].context.namespace = within;
        const path = join(root, `kubeconfig-${running.length}`);
        fs.writeFileSync(path, stringify(config));
        const controllers = [stacks({ directory, pruneDelayMs: 100, ...options })];
        const operator = await cluster.runManager({ kubeconfig: path, controllers, ...flags });
        running.push(operator);
        const row = (name) => operator.manager.status().controllers.find(({ instance }) => instance === name);
        const summary = (name) =>
          row(name) && [row(name).state, row(name).reason, row(name).message].filter(Boolean).join(" | ");
        return {
          ...operator,
          /** Waits until a stack's row, as `state | reason | message`, matches. */
          says: (name, pattern) => eventually(() => expect(summary(name)).toMatch(pattern)),
          /** Waits until a stack's loop has ended. */
          forgot: (name) =>
            eventually(() =>
              expect(operator.logs).toContainEqual(
                expect.objectContaining({ message: "stack stopped", instance: name, cause: "Removed" }),
              ),
            ),
        };
      }

      await use({
        namespace,
        group: `${namespace}.example.com`,
        directory,
        at,
        start,
        get,
        create: (each) => cluster.apply(here(each)),
        uidOf: async (each) => (await waitFor(() => get(each))).metadata.uid,
        gone: (each) =>
          waitFor(async () => !(await get(each)), { description: `${each.metadata.name} to go` }),
        remove: (path) => fs.rmSync(at(path), { recursive: true }),
        write(path, ...documents) {
          fs.mkdirSync(dirname(at(path)), { recursive: true });
          const texts = documents.map((each) => (typeof each === "string" ? each : stringify(each)));
          fs.writeFileSync(at(path), texts.join("---\n"));
        },
      });
      await Promise.all(running.map((operator) => operator.stop()));
    },
  });

  return { cluster, test };
}
