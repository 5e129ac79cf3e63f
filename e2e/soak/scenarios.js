import { readFileSync } from "node:fs";
import { forEachOf, named, put, rowOf, standInCRD } from "./objects.js";
import { reads } from "./reads.js";
import { shards } from "./shards.js";

const ITEMS = standInCRD("items.example.com");
const GADGETS = standInCRD("gadgets.example.com");

const count = (number) => number.toLocaleString("en");

/** Growth is measured from the round `baseline`, by when all the code has run, to the last. */
export const SCENARIOS = {
  restarts: {
    full: { rounds: 300, baseline: 30, objects: 5000 },
    short: { rounds: 30, baseline: 10, objects: 300 },
    title: ({ objects, rounds }) => `${count(objects)} objects through ${rounds} soft restarts`,
    async prepare(cluster, { objects }) {
      await cluster.installCRD(ITEMS);
      await forEachOf(named("item", objects), (name, index) =>
        put(cluster, ITEMS, name, { shard: `${index >> 2}`, text: "x".repeat(500) }),
      );
    },
    async round({ subject, size, round }) {
      const reconciledAll = (starts) =>
        subject.until(
          `start ${starts} to reconcile every object`,
          (seen) => rowOf(seen, "items")?.starts === starts && seen.tallies.items === starts * size.objects,
        );
      await reconciledAll(round);
      await subject.call("restart");
      await reconciledAll(round + 1);
    },
  },

  crds: {
    full: { rounds: 300, baseline: 30 },
    short: { rounds: 20, baseline: 6 },
    title: ({ rounds }) => `${rounds} CRD installs and uninstalls beside a busy controller`,
    prepare: (cluster) =>
      cluster.apply({
        apiVersion: "v1",
        kind: "ConfigMap",
        metadata: { name: "counter", labels: { soak: "busy" } },
        data: { count: "0" },
      }),
    async round({ cluster, subject, round }) {
      // One name comes back again and again, and the others are never seen twice.
      const returns = round % 2 === 1;
      const crd = standInCRD(`${returns ? "widgets" : `kind${round}s`}.churn.example.com`);
      const before = (await subject.until("the busy controller", (seen) => seen.tallies.busy)).tallies;
      const advanced = ({ tallies }, name) => tallies[name] > (before[name] ?? 0);
      await cluster.installCRD(crd);
      await put(cluster, crd, "one", { round });
      await subject.until(
        "the object to be reconciled",
        (seen) => advanced(seen, "each") && (!returns || advanced(seen, "widgets")),
      );
      await cluster.uninstallCRD(crd.metadata.name);
      await subject.until(
        "all but the busy controller to stop",
        (seen) =>
          ["widgets", "each"].every((name) => rowOf(seen, name)?.state === "waiting") &&
          seen.informers.length === 1 &&
          seen.tallies.deleted === round &&
          advanced(seen, "busy") &&
          rowOf(seen, "busy").starts === 1,
      );
    },
  },

  members: {
    full: { rounds: 100, baseline: 30, few: 5, many: 100 },
    short: { rounds: 20, baseline: 6, few: 2, many: 10 },
    title: ({ rounds, few, many }) =>
      `member clusters join and leave ${rounds} times: ${few} at once, and ${many} in every tenth round`,
    async prepare(cluster) {
      await cluster.installCRD(GADGETS);
      await put(cluster, GADGETS, "one", {});
    },
    async round({ cluster, subject, size, round }) {
      const length = round % 10 === 0 ? size.many : size.few;
      const kubeconfig = readFileSync(cluster.kubeconfig, "utf8");
      const before = (await subject.call("progress")).tallies.fleet ?? 0;
      await subject.call(
        "setMembers",
        Array.from({ length }, (_, index) => [`member-${round}-${index}`, kubeconfig]),
      );
      await subject.until("every member to be reconciled", (seen) => seen.tallies.fleet === before + length);
      await subject.call("setMembers", []);
      await subject.until(
        "every member to leave",
        (seen) => seen.informers.length === 0 && seen.controllers.every((row) => !row.cluster),
      );
    },
  },

  shards,
  reads,
};
