import { defineController, resource, type StatusCondition } from "oncrd";

export interface Greeting {
  spec: { who: string };
  status?: { conditions?: StatusCondition[] };
}

export const Greetings = resource<Greeting>("greetings.example.com", { versions: ["v1"] });

// Only ConfigMaps with this label are watched and cached.
const LABEL = "example.com/greeting";
const ConfigMaps = resource<{ data?: Record<string, string> }>("configmaps", { labelSelector: LABEL });

/** Keeps a ConfigMap for each Greeting. It runs only while the Greeting CRD is installed. */
export default defineController({
  name: "greeting",
  requiresCRD: Greetings,
  owns: [ConfigMaps],
  async reconcile(greeting, { client, setStatus, log }) {
    const { name } = greeting.metadata;
    const message = `Hello, ${greeting.spec.who}!`;
    await client.apply(
      ConfigMaps,
      { metadata: { name: `${name}-greeting`, labels: { [LABEL]: "true" } }, data: { message } },
      { owner: greeting },
    );
    await setStatus({ conditions: [{ type: "Ready", status: "True", reason: "Written" }] });
    log.info("greeted", { who: greeting.spec.who });
  },
});
