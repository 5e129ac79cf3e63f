// A module for `oncrd build`, written as a user would.
import { defineController, defineTask, generationChanged, resource } from "oncrd";
import {
  answerSignals,
  childrenOf,
  count,
  countTurn,
  GROUP,
  job,
  newStatus,
  report,
  WORKERS,
} from "./job.js";
import { replica } from "./replica.js";

const common = {
  name: "bench",
  requiresCRD: `${job.plural}.${GROUP}`,
  concurrency: WORKERS,
  onStart: () => report("running"),
  onStop: () => report("stopped"),
  reconcile: count,
};

const items = {
  count: () => defineController(common),
  write: () =>
    defineController({
      ...common,
      filter: generationChanged,
      async reconcile(object, { client, resource }) {
        await client.patchStatus(resource, object, newStatus());
        count(object);
      },
    }),
  // An always-on controller, and a neighbour that starts on SIGUSR2.
  stamp: () => [
    defineController({
      name: "always-on",
      for: resource("configmaps", { labelSelector: "bench=stamp" }),
      reconcile: ({ data }) => report("stamp", { serial: data.serial }),
    }),
    defineController({
      ...common,
      when: () => new Promise((resolve) => process.once("SIGUSR2", () => resolve(true))),
    }),
  ],
  children: () =>
    defineController({
      ...common,
      owns: ["deployments.apps", "configmaps", "secrets"],
      condition: "Ready",
      async reconcile(owner, { children }) {
        const { condition } = await children(childrenOf(owner));
        if (condition.reason !== "ChildFailed") countTurn(owner);
      },
    }),
  reads: () =>
    defineController({
      ...common,
      async reconcile(object, { get }) {
        const index = Number(object.metadata.name.split("-")[1]);
        for (let step = 1; step <= job.reads; step++) {
          const other = await get(common.requiresCRD, `object-${(index + step) % job.count}`);
          if (!other.spec.image) throw new Error("what it has read is not whole");
        }
        countTurn(object);
      },
    }),
  replica: () => defineController({ ...common, ...replica() }),
  many: () =>
    Array.from({ length: job.controllers }, (_, index) =>
      defineController({ ...common, name: `bench-${index}`, requiresCRD: `${job.plural}${index}.${GROUP}` }),
    ),
};

if (job.work === "children" || job.work === "reads") answerSignals();

export default [
  items[job.work ?? "count"](),
  defineTask({ name: "started", stage: "always", run: () => report("started") }),
];
