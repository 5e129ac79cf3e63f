import { setTimeout } from "node:timers/promises";
import { defineController, defineCRD, defineWebhook } from "oncrd";
import { Deployments, EndpointSlices, Leases, Pods, Secrets } from "oncrd/kinds";
import { z } from "zod";

// What ./run gives to `oncrd build`, for built.test.ts.

const Rulers = defineCRD({
  group: "example.com",
  kind: "Ruler",
  storage: "v2",
  versions: {
    v1: {
      spec: z.object({ metres: z.int() }),
      up: ({ spec }) => ({ spec: { cm: spec.metres * 100 } }),
      down: ({ spec }) => ({ spec: { metres: Math.round(spec.cm / 100) } }),
    },
    v2: { spec: z.object({ cm: z.int() }) },
  },
});

export default [
  defineController({
    name: "ruler",
    requiresCRD: Rulers,
    sharded: true,
    concurrency: 32,
    async reconcile({ metadata: { name, generation } }, { setStatus, log }) {
      const began = Date.now();
      try {
        await setStatus({ conditions: [{ type: "Ready", status: "True", reason: "Measured" }] });
        // The next change comes meanwhile, so a ruler is at work whenever its shard moves.
        await setTimeout(500);
      } finally {
        log.info("measured", { ruler: name, generation, began, ended: Date.now() });
      }
    },
  }),
  defineWebhook({
    name: "rulers",
    for: Rulers,
    mutate(ruler) {
      ruler.metadata.labels = { ...ruler.metadata.labels, length: `cm${ruler.spec.cm}` };
    },
    validate: ({ spec }) => (spec.cm < 0 ? "a length cannot be negative" : undefined),
  }),
  // With the defaults, on every kind that the operator needs in order to come back.
  ...Object.entries({ Deployments, EndpointSlices, Leases, Pods, Secrets }).map(([name, resource]) =>
    defineWebhook({ name: name.toLowerCase(), for: resource, validate() {} }),
  ),
];
