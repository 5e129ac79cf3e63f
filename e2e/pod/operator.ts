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
    reconcile: (_, { setStatus }) =>
      setStatus({ conditions: [{ type: "Ready", status: "True", reason: "Measured" }] }),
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
