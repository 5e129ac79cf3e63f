import { defineController, defineCRD, defineWebhook } from "oncrd";
import { ConfigMaps } from "oncrd/kinds";
import { z } from "zod";

/** What `kubectl get greetings` shows. */
const columns = [
  { name: "Ready", jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
  { name: "Age", jsonPath: ".metadata.creationTimestamp" },
];

/** The kind. This gives both its CRD and the type of its objects. */
export const Greetings = defineCRD({
  group: "example.com",
  kind: "Greeting",
  versions: {
    v1alpha1: {
      spec: z.object({ who: z.string().min(1), word: z.string().default("Hello") }),
      columns,
    },
  },
});

/** Keeps a ConfigMap for each Greeting. It runs only while the Greeting CRD is installed. */
const controller = defineController({
  name: "greeting",
  requiresCRD: Greetings,
  // The kinds that it makes. It can read them too. List any other kind that it reads in `reads`.
  owns: [ConfigMaps],
  // Says on each Greeting whether it is done, waits or fails.
  condition: "Ready",
  async reconcile({ metadata, spec }, { get, children }) {
    // A read subscribes: the Greeting is reconciled again when this ConfigMap comes, changes or goes.
    const style = await get(ConfigMaps, "greeting-style");
    const object = {
      metadata: { name: `${metadata.name}-greeting` },
      data: { message: `${spec.word}, ${spec.who}${style?.data?.ending ?? "!"}` },
    };
    await children([{ resource: ConfigMaps, object }]);
  },
});

/** The API server asks this before it stores a Greeting. A string refuses the write. */
const webhook = defineWebhook({
  name: "greeting-rules",
  for: Greetings,
  validate: ({ spec }) => (spec.who === "nobody" ? "spec.who must be somebody" : undefined),
});

export default [controller, webhook];
