import { defineController, defineCRD, defineWebhook } from "oncrd";
import { ConfigMaps } from "oncrd/kinds";
import { z } from "zod";

/** The kind. This gives both its CRD and the type of its objects. */
export const Greetings = defineCRD({
  group: "example.com",
  kind: "Greeting",
  versions: {
    v1: {
      spec: z.object({ who: z.string().min(1), word: z.string().default("Hello") }),
      columns: [
        { name: "Ready", jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
        { name: "Age", jsonPath: ".metadata.creationTimestamp" },
      ],
    },
  },
});

/** Keeps a ConfigMap for each Greeting. It runs only while the Greeting CRD is installed. */
const controller = defineController({
  name: "greeting",
  requiresCRD: Greetings,
  // Only ConfigMaps with this label are watched and cached.
  owns: [{ ...ConfigMaps, labelSelector: "example.com/greeting" }],
  async reconcile({ metadata, spec }, { children, setStatus }) {
    const object = {
      metadata: { name: `${metadata.name}-greeting`, labels: { "example.com/greeting": "true" } },
      data: { message: `${spec.word}, ${spec.who}!` },
    };
    const { condition } = await children([{ resource: ConfigMaps, object }]);
    await setStatus({ conditions: [condition] });
  },
});

/** The API server asks this before it stores a Greeting. A string refuses the write. */
const webhook = defineWebhook({
  name: "greeting-rules",
  for: Greetings,
  validate: ({ spec }) => (spec.who === "nobody" ? "spec.who must be somebody" : undefined),
});

export default [controller, webhook];
