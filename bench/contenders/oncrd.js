// A module for `oncrd run`, written as a user would.
import { defineController, defineTask, generationChanged, resource } from "oncrd";
import { count, GROUP, job, newStatus, report, WORKERS } from "./job.js";

const common = {
  name: "bench",
  requiresCRD: `${job.plural}.${GROUP}`,
  concurrency: WORKERS,
  onStart: () => report("running"),
  onStop: () => report("stopped"),
  reconcile: count,
};

/** How often each owner has been reconciled, and how many owners have been so that often. */
const turns = new Map();
const passes = [];

function countPass({ metadata: { name } }) {
  const turn = (turns.get(name) ?? 0) + 1;
  turns.set(name, turn);
  passes[turn] = (passes[turn] ?? 0) + 1;
  if (passes[turn] === job.owners) report("pass");
}

function childrenOf({ metadata: { name, labels }, spec: { image, replicas, ports, env, resources } }) {
  const metadata = { name, labels };
  const containers = [{ name: "app", image, env, resources: { requests: resources } }];
  const template = { metadata: { labels }, spec: { containers } };
  return [
    {
      resource: "deployments.apps",
      object: { metadata, spec: { replicas, selector: { matchLabels: labels }, template } },
    },
    { resource: "services", object: { metadata, spec: { selector: labels, ports } } },
    { resource: "configmaps", object: { metadata, data: { settings: JSON.stringify(env) } } },
  ];
}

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
      owns: ["deployments.apps", "services", "configmaps"],
      async reconcile(owner, { children, setStatus }) {
        const { condition } = await children(childrenOf(owner));
        await setStatus({ conditions: [condition] });
        if (condition.reason !== "ChildFailed") countPass(owner);
      },
    }),
  many: () =>
    Array.from({ length: job.controllers }, (_, index) =>
      defineController({ ...common, name: `bench-${index}`, requiresCRD: `${job.plural}${index}.${GROUP}` }),
    ),
};

export default [
  items[job.work ?? "count"](),
  defineTask({ name: "started", stage: "always", run: () => report("started") }),
];
